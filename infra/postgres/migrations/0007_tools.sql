-- jsonb would reorder a schema's properties, and with them the fields of its form.
ALTER TABLE approvals ALTER spec TYPE json;

ALTER TABLE approvals
    ADD quorum int NOT NULL DEFAULT 1,
    ADD voters text[] NOT NULL DEFAULT '{}',
    ADD revision int NOT NULL DEFAULT 0,
    ADD edited_text text NOT NULL DEFAULT '',
    ADD editor_name text NOT NULL DEFAULT '',
    -- The slots of which an approved action waits for one.
    ADD waits_for text,
    ADD CONSTRAINT a_quorum_is_met CHECK (
        quorum <= 1 OR decision IS NULL OR decision IN ('reject', 'expired', 'withdrawn')
        OR (decision IN ('approve', 'edit') AND cardinality(voters) >= quorum)
    ),
    ADD CONSTRAINT only_a_servers_tool_goes_without_a_card CHECK (
        quorum > 0 OR spec ->> 'name' LIKE '%.%'
    );
CREATE INDEX ON approvals (waits_for, decided_at) WHERE waits_for IS NOT NULL;
