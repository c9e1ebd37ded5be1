-- What groups a gap with others, so that each question is embedded once.
CREATE TABLE gap_vectors (
    turn_id text PRIMARY KEY REFERENCES inbox ON DELETE CASCADE,
    embedder text NOT NULL,
    vector bytea NOT NULL
);
