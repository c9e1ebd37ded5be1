-- A passage no longer carries its document's audience, so a change of rights rewrites none.
DROP FUNCTION log_passages CASCADE;
ALTER TABLE knowledge_passages
    DROP audience_id,
    ADD FOREIGN KEY (document_id) REFERENCES knowledge_documents ON DELETE CASCADE;
CREATE INDEX ON knowledge_passages (digest);

-- The log now holds the latest change to each text, or to who may see it.
DELETE FROM knowledge_log old USING knowledge_log new
WHERE old.digest = new.digest AND (old.present, old.position) < (new.present, new.position);
ALTER TABLE knowledge_log
    DROP audience_id, ADD PRIMARY KEY (digest), ADD changed_at timestamptz NOT NULL DEFAULT now();
CREATE INDEX ON knowledge_log (changed_at) WHERE NOT present;

-- Triggers keep these counts, by which a search chooses how to find the nearest vectors.
ALTER TABLE knowledge_documents ADD passages integer NOT NULL DEFAULT 0;
ALTER TABLE knowledge_audiences
    ADD passages integer NOT NULL DEFAULT 0,
    -- Rises whenever a passage joins or leaves it.
    ADD version bigint NOT NULL DEFAULT 0;
ALTER TABLE knowledge_index
    ADD passages integer NOT NULL DEFAULT 0,
    -- The end of the log at the latest erasure. An index that was begun earlier may hold its words.
    ADD erased_through bigint NOT NULL DEFAULT 0;
CREATE INDEX ON knowledge_audiences USING gin (channels) WITH (fastupdate = off);

-- A plan that was made while the tables were small must not scan them once they are large.
CREATE FUNCTION log_passages() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    sign integer := CASE TG_OP WHEN 'INSERT' THEN 1 ELSE -1 END;
BEGIN
    -- The row's lock makes positions rise in the order of commits, so a follower misses none.
    UPDATE knowledge_index SET passages = passages + sign * (SELECT count(*) FROM changed);
    INSERT INTO knowledge_log (digest, present, document_id)
    SELECT digest,
           (SELECT true FROM knowledge_passages p WHERE p.digest = c.digest LIMIT 1) IS NOT NULL,
           min(document_id)
    FROM changed c GROUP BY digest
    ON CONFLICT (digest) DO UPDATE
    SET (position, present, document_id, changed_at)
      = (excluded.position, excluded.present, excluded.document_id, now());
    UPDATE knowledge_documents d SET passages = passages + sign * c.count
    FROM (SELECT document_id, count(*) FROM changed GROUP BY document_id) c
    WHERE d.id = c.document_id;
    RETURN NULL;
END $$;
CREATE TRIGGER added AFTER INSERT ON knowledge_passages
    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION log_passages();
CREATE TRIGGER removed AFTER DELETE ON knowledge_passages
    REFERENCING OLD TABLE AS changed EXECUTE FUNCTION log_passages();

CREATE FUNCTION count_changed_documents() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    moved bigint[] := ARRAY(
        SELECT id FROM (SELECT id, audience_id FROM after WHERE passages > 0
                        EXCEPT SELECT id, audience_id FROM before) moves);
BEGIN
    IF moved <> '{}' THEN
        PERFORM FROM knowledge_index FOR UPDATE;
        UPDATE knowledge_log SET position = DEFAULT
        WHERE digest IN (SELECT digest FROM knowledge_passages WHERE document_id = ANY(moved));
    END IF;
    UPDATE knowledge_audiences a SET passages = a.passages + c.passages, version = version + 1
    FROM (SELECT audience_id, sum(passages) AS passages
          FROM (SELECT audience_id, sum(passages) AS passages
                FROM (SELECT id, audience_id, passages FROM after
                      UNION ALL SELECT id, audience_id, -passages FROM before) sides
                GROUP BY id, audience_id HAVING sum(passages) <> 0) documents
          GROUP BY audience_id) c
    WHERE a.id = c.audience_id;
    RETURN NULL;
END $$;
CREATE TRIGGER changed AFTER UPDATE ON knowledge_documents
    REFERENCING OLD TABLE AS before NEW TABLE AS after EXECUTE FUNCTION count_changed_documents();

CREATE FUNCTION count_removed_documents() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE knowledge_audiences a SET passages = a.passages - c.passages, version = version + 1
    FROM (SELECT audience_id, sum(passages) AS passages FROM before GROUP BY audience_id) c
    WHERE a.id = c.audience_id;
    RETURN NULL;
END $$;
CREATE TRIGGER removed AFTER DELETE ON knowledge_documents
    REFERENCING OLD TABLE AS before EXECUTE FUNCTION count_removed_documents();

UPDATE knowledge_index SET passages = (SELECT count(*) FROM knowledge_passages);
UPDATE knowledge_documents d
SET passages = (SELECT count(*) FROM knowledge_passages WHERE document_id = d.id);

CREATE FUNCTION note_erasure() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE knowledge_index SET erased_through = (SELECT coalesce(max(position), 0) FROM knowledge_log);
    RETURN NULL;
END $$;
-- Deferred, so that the log has the deletions by then.
CREATE CONSTRAINT TRIGGER noted AFTER INSERT OR UPDATE ON knowledge_erasures
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note_erasure();

-- An embedder's collections in Chroma. The oldest serves, and a second is filled to replace it.
CREATE TABLE knowledge_collections (
    embedder text REFERENCES knowledge_embedders ON DELETE CASCADE,
    label text DEFAULT left(md5(gen_random_uuid()::text), 12),
    -- How far it has followed the log, and whether it has reached the end since it last started over.
    position bigint NOT NULL DEFAULT 0,
    filled boolean NOT NULL DEFAULT false,
    -- Chroma only marks a vector as deleted.
    deleted bigint NOT NULL DEFAULT 0,
    -- The end of the log, and the time, when it was begun.
    begun bigint NOT NULL,
    begun_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (embedder, label)
);
-- The collection for all members serves until it is replaced, which is due at once.
INSERT INTO knowledge_collections (embedder, label, filled, begun, begun_at)
SELECT name, '0', true, -1, 'epoch' FROM knowledge_embedders WHERE filled;
ALTER TABLE knowledge_embedders DROP position, DROP filled;

-- The audiences that a conversation belongs to now. `person` is set in a direct message only.
CREATE FUNCTION visible_audiences(members boolean, channel text, person text)
RETURNS SETOF knowledge_audiences LANGUAGE sql STABLE AS $$
    SELECT * FROM knowledge_audiences WHERE $1 AND (id = 0 OR channels @> ARRAY[$2])
$$;

-- The documents that a conversation may see now. Whatever reads their text goes through this.
DROP FUNCTION visible_documents;
CREATE FUNCTION visible_documents(members boolean, channel text, person text)
RETURNS SETOF knowledge_documents LANGUAGE sql STABLE AS $$
    SELECT d.* FROM knowledge_documents d JOIN visible_audiences($1, $2, $3) a ON a.id = d.audience_id
    WHERE d.problem IS NULL
      AND NOT EXISTS (SELECT FROM withheld_sources w WHERE w.id = d.source_id)
$$;
