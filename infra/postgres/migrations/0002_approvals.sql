CREATE TABLE approvals (
    id text PRIMARY KEY,
    thread_id text NOT NULL REFERENCES threads ON DELETE CASCADE,
    interrupt_id text NOT NULL,
    asker text NOT NULL,
    request jsonb NOT NULL,
    spec jsonb NOT NULL,
    warnings text[] NOT NULL,
    approvers text[] NOT NULL,
    copies text[] NOT NULL,
    private boolean NOT NULL,
    confirmed boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    remind_at timestamptz NOT NULL,
    reminded boolean NOT NULL DEFAULT false,
    holds_messages boolean NOT NULL DEFAULT false,
    stale boolean NOT NULL DEFAULT true,
    decision text CHECK (
        decision IN ('approve', 'edit', 'reject', 'respond', 'expired', 'withdrawn')
    ),
    decided_by text NOT NULL DEFAULT '',
    decider_name text NOT NULL DEFAULT '',
    decided_at timestamptz,
    -- The edited text, the reason for a rejection, or the text that stands in for a result.
    note text NOT NULL DEFAULT '',
    run text NOT NULL DEFAULT 'not run' CHECK (
        run IN ('not run', 'started', 'finished', 'failed', 'interrupted')
    ),
    result jsonb,
    UNIQUE (thread_id, interrupt_id),
    CONSTRAINT only_approved_actions_run CHECK (
        run = 'not run' OR coalesce(decision IN ('approve', 'edit'), false)
    )
);
CREATE INDEX ON approvals (expires_at) WHERE decision IS NULL;
CREATE INDEX ON approvals (remind_at) WHERE decision IS NULL AND confirmed AND NOT reminded;
CREATE INDEX ON approvals (asker) WHERE decision IS NULL;

CREATE TABLE audit (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    event text NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL,
    thread_id text NOT NULL,
    text text NOT NULL
);
CREATE INDEX ON audit (at);

CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'the audit record is append-only';
END
$$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_audit_change();
