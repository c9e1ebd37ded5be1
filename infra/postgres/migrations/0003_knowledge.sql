-- One row. Every change to what a search may return raises the version.
CREATE TABLE knowledge_index (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- Keeps apart the collections of databases that share a Chroma server.
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    version bigint NOT NULL DEFAULT 0,
    embedder text,
    indexed_at timestamptz
);
INSERT INTO knowledge_index DEFAULT VALUES;

CREATE TABLE knowledge_sources (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- NULL for a saved answer, which is a source of its own.
    location text UNIQUE,
    -- NULL means all members.
    channels text[],
    base_url text,
    guarded boolean NOT NULL DEFAULT false,
    synced_at timestamptz,
    report jsonb
);

CREATE TABLE knowledge_documents (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source_id bigint NOT NULL REFERENCES knowledge_sources ON DELETE CASCADE,
    name text NOT NULL,
    digest text NOT NULL,
    title text NOT NULL,
    -- Why the file cannot be read. Kept so that it is not read again until it changes.
    problem text,
    -- What could not be read of a file that is indexed all the same.
    warning text,
    -- False until the reindex that wrote it is whole.
    live boolean NOT NULL DEFAULT false
);
CREATE INDEX ON knowledge_documents (source_id);

CREATE TABLE knowledge_passages (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    document_id bigint NOT NULL REFERENCES knowledge_documents ON DELETE CASCADE,
    -- Of all that is embedded: the title, the place and the text.
    digest text NOT NULL,
    place text NOT NULL,
    link text,
    text text NOT NULL
);
CREATE INDEX ON knowledge_passages (document_id);

-- Keyed by content, so that no passage is embedded twice, even across a killed reindex.
CREATE TABLE knowledge_vectors (
    digest text NOT NULL,
    embedder text NOT NULL,
    -- The three parts of infra.knowledge.encoding.Views.
    vectors bytea NOT NULL,
    token_counts integer[] NOT NULL,
    token_signs bytea NOT NULL,
    PRIMARY KEY (digest, embedder)
);
-- They do not compress.
ALTER TABLE knowledge_vectors
    ALTER vectors SET STORAGE EXTERNAL, ALTER token_signs SET STORAGE EXTERNAL;

CREATE TABLE saved_answers (
    id bigint PRIMARY KEY REFERENCES knowledge_sources ON DELETE CASCADE,
    question text NOT NULL,
    answer text NOT NULL,
    author_id text NOT NULL,
    author_name text NOT NULL,
    saved_at timestamptz NOT NULL DEFAULT now()
);
