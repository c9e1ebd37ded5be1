-- The email address of whoever looks after a document, where its source names one.
ALTER TABLE knowledge_documents ADD owner text;

-- The passages that a turn's reply cited. They may be gone by now.
ALTER TABLE inbox ADD cited bigint[];
CREATE INDEX ON inbox USING gin (cited) WHERE cited IS NOT NULL;

ALTER TABLE handoffs
    -- A dispute that comes from a down-vote ends no turn.
    DROP CONSTRAINT handoffs_id_fkey,
    -- Makes it a dispute of that passage.
    ADD passage_id bigint,
    -- The inbox row of an expert's latest message in the thread, and its author.
    ADD last_reply text,
    ADD replied_by text;
CREATE INDEX ON handoffs (passage_id) WHERE passage_id IS NOT NULL AND state = 'open';
-- Only a narrower audience hides a hand-off, so it refers to documents and not to their passages.
UPDATE handoffs SET documents = ARRAY(SELECT r FROM unnest(documents) r WHERE r !~ '^p[0-9]+$');

CREATE TABLE corrections (
    passage_id bigint PRIMARY KEY REFERENCES knowledge_passages ON DELETE CASCADE,
    text text NOT NULL,
    author_id text NOT NULL,
    author_name text NOT NULL,
    written_at timestamptz NOT NULL DEFAULT now()
);

-- Two passages that an answer found to disagree.
CREATE TABLE conflicts (
    first bigint REFERENCES knowledge_passages ON DELETE CASCADE,
    second bigint REFERENCES knowledge_passages ON DELETE CASCADE,
    met_at timestamptz NOT NULL DEFAULT now(),
    is_dismissed boolean NOT NULL DEFAULT false,
    PRIMARY KEY (first, second),
    CHECK (first < second)
);
CREATE INDEX ON conflicts (second);
