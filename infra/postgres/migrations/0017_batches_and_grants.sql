-- The calls of one interrupt share a card, which has the id of the first.
ALTER TABLE approvals
    ADD card_id text,
    ADD position int NOT NULL DEFAULT 0,
    ADD struck boolean NOT NULL DEFAULT false,
    ADD editor text NOT NULL DEFAULT '',
    ADD revised_by text NOT NULL DEFAULT '',
    ADD grant_terms json,
    ADD grant_id text,
    DROP CONSTRAINT approvals_thread_id_interrupt_id_key,
    ADD UNIQUE (thread_id, interrupt_id, position),
    DROP CONSTRAINT approvals_run_check,
    ADD CONSTRAINT approvals_run_check CHECK (
        run IN ('not run', 'started', 'finished', 'failed', 'interrupted', 'skipped')
    );
UPDATE approvals SET card_id = id;
UPDATE approvals SET editor = voters[1], revised_by = voters[1]
WHERE edited_text <> '' AND voters <> '{}';
ALTER TABLE approvals ALTER card_id SET NOT NULL;
CREATE INDEX ON approvals (card_id);

CREATE TABLE grants (
    id text PRIMARY KEY,
    thread_id text NOT NULL REFERENCES threads ON DELETE CASCADE,
    asker text NOT NULL,
    private boolean NOT NULL,
    spec json NOT NULL,
    terms json NOT NULL,
    granters text[] NOT NULL,
    quorum int NOT NULL,
    documents text[] NOT NULL,
    expires_at timestamptz NOT NULL,
    CONSTRAINT a_quorum_gave_it CHECK (quorum > 0 AND cardinality(granters) >= quorum),
    CONSTRAINT only_a_servers_tool_is_granted CHECK (spec ->> 'name' LIKE '%.%')
);
CREATE INDEX ON grants (thread_id);
