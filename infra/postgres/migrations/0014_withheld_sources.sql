ALTER TABLE knowledge_sources
    -- Somebody chose its audience. Sources of earlier releases keep theirs.
    ADD audience_stated boolean NOT NULL DEFAULT true,
    -- Why its audience waits to be confirmed, and since when. See store/withholding.py.
    ADD doubt text,
    ADD doubted_at timestamptz,
    -- Who could read the source itself at its last sync, in its service's ids.
    ADD own_readers text[],
    -- Its last good sync, if it is read with a credential.
    ADD verified_at timestamptz,
    -- When its failures begin to withhold it.
    ADD withheld_from timestamptz,
    -- Somebody chose how often it syncs. Otherwise `every` follows the settings.
    ADD every_stated boolean NOT NULL DEFAULT false,
    -- VOUCH_SOURCES has added it, and nobody else.
    ADD by_setting boolean NOT NULL DEFAULT false,
    -- The matters that the admins have heard of, for as long as each lasts.
    ADD told text[] NOT NULL DEFAULT '{}';

UPDATE knowledge_sources s
SET told = CASE WHEN admins_told THEN '{failing}' ELSE told END,
    every_stated = every IS DISTINCT FROM CASE WHEN location ~ '^(/|https?://)' THEN NULL ELSE 900 END,
    by_setting = NOT EXISTS (SELECT FROM audit WHERE action = 'source' AND event = 'added'
                               AND starts_with(text, s.location || ' for '))
WHERE location IS NOT NULL;
UPDATE knowledge_sources
SET verified_at = now(), withheld_from = failing_since + interval '1 day'
WHERE location !~ '^(/|https?://|git\+file:)';
UPDATE knowledge_sources SET doubt = 'upgraded', doubted_at = now()
WHERE location !~ '^(/|https?://|git\+file:|slack:)';
ALTER TABLE knowledge_sources DROP admins_told;

-- A file's time only shows when it was copied. The next sync finds the dates that documents state.
UPDATE knowledge_documents SET date = NULL, version = NULL, digest = ''
WHERE date IS NOT NULL
  AND source_id IN (SELECT id FROM knowledge_sources WHERE location ~ '^(/|https?://)');

-- The entries of VOUCH_SOURCES that have been acted on. A row outlives its source's removal.
CREATE TABLE configured_sources (location text PRIMARY KEY, entry text NOT NULL);
-- What an admin has removed must not come back with the upgrade's first start.
INSERT INTO configured_sources
SELECT DISTINCT text, text FROM audit
WHERE action = 'source' AND event = 'removed'
  AND text NOT IN (SELECT location FROM knowledge_sources WHERE location IS NOT NULL);

DROP TABLE schedule;

-- Sources that nobody sees for now. Their documents stay. Time alone can put one here.
CREATE VIEW withheld_sources AS
SELECT id, coalesce(nullif(doubt, 'upgraded'), 'unverified') AS reason FROM knowledge_sources
WHERE doubt <> 'upgraded' OR withheld_from <= now()
   OR verified_at + every * interval '1 s' + interval '1 day' <= now();

CREATE OR REPLACE FUNCTION visible_documents(members boolean, channel text)
RETURNS SETOF knowledge_documents LANGUAGE sql STABLE AS $$
    SELECT d.* FROM knowledge_documents d JOIN knowledge_audiences a ON a.id = d.audience_id
    WHERE $1 AND d.problem IS NULL AND (a.channels IS NULL OR $2 = ANY(a.channels))
      AND NOT EXISTS (SELECT FROM withheld_sources w WHERE w.id = d.source_id)
$$;
