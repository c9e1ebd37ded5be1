CREATE FUNCTION audit_digest(text) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN 'sha256:' || encode(sha256(convert_to($1, 'UTF8')), 'hex');
CREATE INDEX ON audit (subject);

-- The entries that hold people's words about a request that never ran, with who asked it.
CREATE VIEW audit_of_unrun_requests AS
SELECT entry.id, entry.subject, entry.thread_id, request.actor AS asker
FROM audit entry JOIN audit request USING (subject)
WHERE request.event = 'requested' AND subject <> ''
  AND entry.event NOT IN ('refused', 'withdrawn') AND entry.text !~ '^(sha256:[0-9a-f]{64})?$'
  AND NOT EXISTS (SELECT FROM audit run
                  WHERE run.subject = entry.subject AND run.event = 'run started');

-- The one change that the record allows: such an entry's text gives way to its digest.
CREATE FUNCTION allow_only_a_digest() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF to_jsonb(NEW) = to_jsonb(OLD) || jsonb_build_object('text', audit_digest(OLD.text))
       AND EXISTS (SELECT FROM audit_of_unrun_requests WHERE id = OLD.id) THEN
        RETURN NEW;
    END IF;
    RAISE 'the audit record is append-only';
END
$$;
DROP TRIGGER append_only ON audit;
CREATE TRIGGER append_only BEFORE DELETE OR TRUNCATE ON audit
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_audit_change();
CREATE TRIGGER only_a_digest BEFORE UPDATE ON audit
    FOR EACH ROW EXECUTE FUNCTION allow_only_a_digest();

-- Earlier releases kept the text of requests that were never sent, and of those who were erased.
UPDATE audit SET text = audit_digest(text) WHERE id IN (
    SELECT id FROM audit_of_unrun_requests unrun
    WHERE EXISTS (SELECT FROM audit later WHERE later.event = 'erased' AND later.id > unrun.id
                    AND (later.subject = unrun.asker OR later.thread_id = unrun.thread_id))
       OR (starts_with(thread_id, 'D') OR subject IN (SELECT id FROM approvals WHERE NOT confirmed))
          AND NOT EXISTS (SELECT FROM audit sent
                          WHERE sent.subject = unrun.subject AND sent.event = 'confirmed'));

-- It was open in a backup, so it may have run between that and the restore.
ALTER TABLE approvals ADD restored boolean NOT NULL DEFAULT false;
ALTER TABLE inbox ADD restored boolean NOT NULL DEFAULT false;

-- Loading a dump makes this table and its row anew, so that these no longer describe them.
CREATE TABLE restore_mark (table_id oid NOT NULL, written_by xid NOT NULL);
INSERT INTO restore_mark VALUES ('restore_mark'::regclass, pg_current_xact_id()::xid);

-- Earlier releases kept the bytes of a deleted attachment.
UPDATE attachments SET file = file - 'preview' WHERE problem = '"it was deleted"';
DELETE FROM files WHERE id IN (
    SELECT file ->> 'id' FROM attachments GROUP BY 1 HAVING every(problem = '"it was deleted"'));

-- Each connector lists all its documents once more, so that their credentials are masked.
UPDATE knowledge_sources SET cursor = NULL;
