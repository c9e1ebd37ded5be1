-- Everything said in a conversation hangs off its thread, so that erasing the thread erases it all.
CREATE TABLE threads (
    id text PRIMARY KEY,
    active_at timestamptz NOT NULL DEFAULT now(),
    -- When people last talked to each other here, rather than to the bot.
    aside_at timestamptz
);
CREATE INDEX ON threads (active_at);

CREATE TABLE inbox (
    id text PRIMARY KEY,
    thread_id text NOT NULL REFERENCES threads ON DELETE CASCADE,
    author text NOT NULL,
    text text NOT NULL,
    attachments jsonb NOT NULL,
    kind text NOT NULL CHECK (kind IN ('question', 'rewind', 'expert')),
    shared boolean NOT NULL,
    sent_at timestamptz NOT NULL,
    received_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    state text NOT NULL CHECK (state IN ('overheard', 'waiting', 'running', 'done')),
    attempts integer NOT NULL DEFAULT 0,
    base_checkpoint text,
    checkpoint text,
    outcome text,
    question text,
    finished_at timestamptz,
    calls integer NOT NULL DEFAULT 0,
    tokens bigint NOT NULL DEFAULT 0,
    seconds double precision NOT NULL DEFAULT 0
);
CREATE INDEX ON inbox (thread_id, finished_at);
CREATE INDEX ON inbox (author, received_at);
CREATE INDEX ON inbox (split_part(thread_id, ':', 1)) WHERE state IN ('waiting', 'running');
CREATE INDEX ON inbox (received_at) WHERE state = 'overheard';

CREATE TABLE files (
    id text PRIMARY KEY,
    thread_id text NOT NULL REFERENCES threads ON DELETE CASCADE,
    name text NOT NULL,
    content bytea NOT NULL
);
CREATE INDEX ON files (thread_id);

-- A row is what one Slack message should be: a message, a file, or with neither, gone.
CREATE TABLE outbox (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    key text NOT NULL UNIQUE,
    thread_id text NOT NULL REFERENCES threads ON DELETE CASCADE,
    recipient text,
    message jsonb,
    file_id text,
    state text NOT NULL DEFAULT 'pending' CHECK (state IN ('draft', 'pending', 'sent', 'refused')),
    was_draft boolean NOT NULL DEFAULT false,
    attempted_at timestamptz,
    failures integer NOT NULL DEFAULT 0,
    channel text,
    slack_id text
);
CREATE INDEX ON outbox (thread_id, state);
CREATE INDEX ON outbox (id) WHERE state = 'pending';
CREATE INDEX ON outbox (slack_id) WHERE recipient IS NOT NULL;

CREATE TABLE handoffs (
    id text PRIMARY KEY REFERENCES inbox ON DELETE CASCADE,
    thread_id text NOT NULL REFERENCES threads ON DELETE CASCADE,
    asker text NOT NULL,
    question text NOT NULL,
    explanation text NOT NULL,
    tried text[] NOT NULL,
    experts text[] NOT NULL,
    copies text[] NOT NULL,
    state text NOT NULL CHECK (state IN ('confirming', 'open', 'answered', 'closed')),
    private boolean NOT NULL,
    shared boolean NOT NULL DEFAULT false,
    answer text,
    settled_by text,
    created_at timestamptz NOT NULL DEFAULT now(),
    stale boolean NOT NULL DEFAULT true
);
CREATE INDEX ON handoffs (thread_id);

CREATE TABLE feedback (
    turn_id text NOT NULL REFERENCES inbox ON DELETE CASCADE,
    author text NOT NULL,
    helpful boolean NOT NULL,
    comment text NOT NULL DEFAULT '',
    given_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (turn_id, author)
);

CREATE TABLE preferences (
    member text PRIMARY KEY,
    language text,
    length text NOT NULL,
    model text
);

-- Kept apart from the inbox, so that erasing a thread refunds nothing.
CREATE TABLE daily_usage (
    day date PRIMARY KEY,
    tokens bigint NOT NULL
);

CREATE TABLE admin_lists (
    list text NOT NULL,
    entry text NOT NULL,
    PRIMARY KEY (list, entry)
);

CREATE TABLE schedule (
    chore text PRIMARY KEY,
    last_at timestamptz NOT NULL DEFAULT now()
);
