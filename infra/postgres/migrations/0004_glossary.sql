CREATE TABLE glossary_terms (
    term text PRIMARY KEY,
    meaning text NOT NULL,
    aliases text[] NOT NULL,
    internal boolean NOT NULL
);

-- One row. Writers take turns by updating it, and readers reload when it has moved.
CREATE TABLE glossary_version (version bigint NOT NULL);
INSERT INTO glossary_version VALUES (0);

-- Words that wait for an admin. The key is the word without case, spaces or punctuation.
CREATE TABLE glossary_pending (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key text NOT NULL UNIQUE,
    word text NOT NULL,
    candidates jsonb NOT NULL,
    times_asked integer NOT NULL DEFAULT 1,
    asked_at timestamptz NOT NULL DEFAULT now()
);
