ALTER TABLE inbox
    ADD forwards jsonb NOT NULL DEFAULT '[]',
    ADD mentions text[] NOT NULL DEFAULT '{}',
    ADD asks boolean NOT NULL DEFAULT false,
    ADD addressed_at timestamptz;

-- What was made of each file in a thread. Its bytes are in `files`, where something can use them.
CREATE TABLE attachments (
    thread_id text NOT NULL REFERENCES threads ON DELETE CASCADE,
    id text NOT NULL,
    turn_id text NOT NULL,
    message_id text NOT NULL,
    owner text NOT NULL,
    name text NOT NULL,
    link text,
    size bigint NOT NULL,
    file jsonb,
    parts jsonb NOT NULL,
    length integer NOT NULL,
    picture_type text NOT NULL,
    problem text NOT NULL,
    added_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (thread_id, id)
);
CREATE INDEX ON attachments (owner);
CREATE INDEX ON attachments (message_id);
