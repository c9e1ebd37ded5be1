CREATE TABLE channel_settings (
    channel text PRIMARY KEY,
    is_help boolean NOT NULL DEFAULT false,
    -- The channel has been told that Vouch reads it.
    is_told boolean NOT NULL DEFAULT false,
    instructions text NOT NULL DEFAULT '',
    experts text[] NOT NULL DEFAULT '{}',
    preferred_sources bigint[] NOT NULL DEFAULT '{}'
);

-- A message in a help channel that did not call Vouch.
ALTER TABLE inbox DROP CONSTRAINT inbox_kind_check, ADD CONSTRAINT inbox_kind_check
    CHECK (kind IN ('question', 'rewind', 'expert', 'search', 'uncalled'));
CREATE INDEX ON inbox (received_at) WHERE kind = 'uncalled';

CREATE TABLE rehearsals (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    channel text NOT NULL,
    admin text NOT NULL,
    state text NOT NULL DEFAULT 'reading'
        CHECK (state IN ('reading', 'estimating', 'ready', 'running', 'stopped', 'done')),
    -- Why Vouch stopped it, if Vouch did.
    problem text NOT NULL DEFAULT '',
    is_cut boolean NOT NULL DEFAULT false,
    tokens bigint NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- The admin's direct message that shows its progress.
    status_channel text,
    status_ts text,
    shown_state text,
    shown_at timestamptz
);

CREATE TABLE rehearsed_messages (
    rehearsal_id bigint NOT NULL REFERENCES rehearsals ON DELETE CASCADE,
    thread_id text NOT NULL,
    author text NOT NULL,
    text text NOT NULL,
    files text[] NOT NULL,
    has_replies boolean NOT NULL,
    likely_tokens integer,
    verdict text,
    reply jsonb,
    replies jsonb NOT NULL DEFAULT '[]',
    PRIMARY KEY (rehearsal_id, thread_id)
);
CREATE INDEX ON rehearsed_messages (thread_id);
