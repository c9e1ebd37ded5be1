ALTER TABLE knowledge_sources
    -- Seconds between its own syncs. NULL means that it has no schedule.
    ADD every integer,
    ADD due_at timestamptz,
    -- Syncs in a row that have failed, and when the first of them did.
    ADD failures integer NOT NULL DEFAULT 0,
    ADD failing_since timestamptz,
    ADD admins_told boolean NOT NULL DEFAULT false;

-- For chat, the time of each author's first message in it, by their id. NULL for all else.
ALTER TABLE knowledge_documents ADD authors jsonb;

-- The threads and the people that an admin has erased, so that no sync brings them back.
CREATE TABLE knowledge_erasures (
    subject text PRIMARY KEY,
    -- In seconds since 1970, as Slack counts.
    erased_at double precision NOT NULL DEFAULT extract(epoch FROM clock_timestamp())
);
