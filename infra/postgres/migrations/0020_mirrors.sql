ALTER TABLE knowledge_sources
    -- Each document has the readers that its service names. The source's `channels` are then empty.
    ADD mirror boolean NOT NULL DEFAULT false,
    ADD rights_due_at timestamptz,
    -- When its rights lapse, unless a sync confirms them first.
    ADD rights_until timestamptz;
ALTER TABLE knowledge_index ADD people_listed_at timestamptz;

-- Slack's accounts. They are stored only while some source is mirrored.
CREATE TABLE knowledge_people (
    id text PRIMARY KEY,
    -- An active person of this company, and no guest.
    is_member boolean NOT NULL,
    email text,
    -- Slack's own time of the account's last change, which puts events and listings in order.
    updated bigint NOT NULL,
    seen_at timestamptz NOT NULL DEFAULT now()
);

-- The names in other services that an admin has given to a person.
CREATE TABLE knowledge_matches (person text, name text, PRIMARY KEY (person, name));

-- The services' groups and accounts. See sources/rights.py.
CREATE TABLE knowledge_groups (
    principal text PRIMARY KEY,
    label text NOT NULL,
    kind text NOT NULL,
    -- False if the service does not tell its members.
    is_known boolean NOT NULL,
    expires timestamptz,
    synced_at timestamptz NOT NULL,
    -- Newcomers join it unasked, and it holds every member of Slack.
    is_company boolean NOT NULL DEFAULT false
);
CREATE INDEX ON knowledge_groups (principal) WHERE is_company;
CREATE TABLE knowledge_members (
    principal text REFERENCES knowledge_groups ON DELETE CASCADE,
    member text,
    PRIMARY KEY (principal, member)
);
CREATE INDEX ON knowledge_members (member, principal);

-- Any one of its principals admits a person.
CREATE TABLE knowledge_reader_sets (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    digest text NOT NULL UNIQUE,
    principals text[] NOT NULL
);
CREATE INDEX ON knowledge_reader_sets USING gin (principals) WITH (fastupdate = off);

-- A mirror's audience has sets in place of channels, and each of them must admit a person.
ALTER TABLE knowledge_audiences
    ADD reader_sets integer[] UNIQUE,
    -- The one of them that the fewest audiences share, by which a person's are looked up.
    ADD rarest_set integer;
CREATE INDEX ON knowledge_audiences (rarest_set);
-- Nobody.
INSERT INTO knowledge_audiences (id, reader_sets) VALUES (-1, '{}');

-- A page or file that has rights. Its documents may come later, and there may be several.
CREATE TABLE knowledge_items (
    source_id bigint REFERENCES knowledge_sources ON DELETE CASCADE,
    item text,
    audience_id integer NOT NULL REFERENCES knowledge_audiences,
    PRIMARY KEY (source_id, item)
);
CREATE INDEX ON knowledge_items (audience_id);

CREATE FUNCTION mirrored_audience(source_id bigint, key text) RETURNS integer LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT audience_id FROM knowledge_items i
                     WHERE i.source_id = $1 AND item = substring($2 FROM '^[^/:]*')), -1)
$$;

-- What stands for each member before any group does.
CREATE VIEW own_principals AS
SELECT id AS person, principal FROM knowledge_people,
LATERAL (VALUES ('anyone'), ('slack:' || id), ('name:' || email),
                ('domain:' || split_part(email, '@', 2))
         UNION ALL SELECT 'name:' || name FROM knowledge_matches WHERE person = id) own (principal)
WHERE is_member AND principal IS NOT NULL;

-- A group that no sync has confirmed for a day holds nobody. Syncs note the time once an hour.
CREATE VIEW live_groups AS
SELECT * FROM knowledge_groups
WHERE synced_at > now() - interval '26 hours' AND coalesce(expires > now(), true);

-- All that stands for a person in a conversation, or with no person, for the whole company.
-- Planning it anew for each call would take longer than running it.
CREATE FUNCTION principals_of(channel text, person text) RETURNS text[]
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE held (principal) AS (
            SELECT 'channel:' || $1 WHERE $1 IS NOT NULL
            UNION SELECT principal FROM own_principals own WHERE own.person = $2
            UNION SELECT 'anyone' WHERE $2 IS NULL
            UNION SELECT principal FROM live_groups WHERE is_company AND $2 IS NULL
            UNION SELECT unnest(ARRAY(SELECT m.principal FROM knowledge_members m
                                      WHERE m.member = held.principal
                                        AND (SELECT true FROM live_groups g
                                             WHERE g.principal = m.principal)))
                  FROM held)
        SELECT principal FROM held);
END $$;

CREATE FUNCTION admitting_sets(channel text, person text) RETURNS SETOF integer
LANGUAGE plpgsql STABLE ROWS 50
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    held text[] := principals_of(channel, person);
BEGIN
    RETURN QUERY SELECT id FROM knowledge_reader_sets WHERE principals && held;
END $$;

-- The sets are worked out once for each use, and only where a mirror's audience comes up.
CREATE OR REPLACE FUNCTION visible_audiences(members boolean, channel text, person text)
RETURNS SETOF knowledge_audiences LANGUAGE sql STABLE AS $$
    SELECT * FROM knowledge_audiences a
    WHERE $1 AND (id = 0 OR channels @> ARRAY[$2]
                  OR rarest_set IS NOT NULL
                     AND rarest_set = ANY(ARRAY(SELECT admitting_sets($2, $3))))
      AND (rarest_set IS NULL OR NOT EXISTS (
          SELECT FROM unnest(reader_sets) needed
          WHERE needed NOT IN (SELECT admitting_sets($2, $3))))
$$;

CREATE OR REPLACE VIEW withheld_sources AS
SELECT id, coalesce(nullif(doubt, 'upgraded'), 'unverified') AS reason FROM knowledge_sources
WHERE doubt <> 'upgraded' OR withheld_from <= now() OR rights_until <= now()
   OR verified_at + every * interval '1 s' + interval '1 day' <= now();
