-- A hand-off that is open at the upgrade gets its whole time from then.
ALTER TABLE handoffs
    ADD waiting_since timestamptz NOT NULL DEFAULT now(),
    ADD reminded boolean NOT NULL DEFAULT false,
    ADD in_thread boolean NOT NULL DEFAULT false,
    ADD saved boolean NOT NULL DEFAULT false,
    DROP CONSTRAINT handoffs_state_check,
    ADD CHECK (state IN ('offered', 'confirming', 'open', 'answered', 'closed', 'expired'));
CREATE INDEX ON handoffs (waiting_since) WHERE state IN ('confirming', 'open');
UPDATE handoffs h SET saved = true
WHERE EXISTS (SELECT FROM saved_answers s
              WHERE s.author_id = h.settled_by AND s.answer = h.answer);

ALTER TABLE inbox ADD deleted boolean NOT NULL DEFAULT false;

-- When a turn was last held against the documents, and whether it has stopped being a gap.
CREATE TABLE gap_checks (
    turn_id text PRIMARY KEY REFERENCES inbox ON DELETE CASCADE,
    checked_at timestamptz NOT NULL DEFAULT now(),
    closed boolean NOT NULL
);
-- Only a passage that came after a question can have filled its gap.
ALTER TABLE knowledge_passages ADD added_at timestamptz NOT NULL DEFAULT 'epoch';
ALTER TABLE knowledge_passages ALTER added_at SET DEFAULT now();

-- The Home tabs that show the list of requests, and so follow it.
CREATE TABLE home_views (
    member text PRIMARY KEY,
    page text NOT NULL,
    opened_at timestamptz NOT NULL DEFAULT now(),
    drawn_at timestamptz NOT NULL DEFAULT now(),
    -- A digest of the requests that it was drawn from.
    shown text NOT NULL,
    -- Slack's own, which stops a redraw from replacing a newer view.
    hash text
);

-- The messages that ask admins about a word. They lose their buttons once it stops waiting.
CREATE TABLE glossary_notices (
    word_id bigint REFERENCES glossary_pending ON DELETE SET NULL,
    channel text NOT NULL,
    ts text NOT NULL
);

-- Topics that were stored as typed, with commas or quotes, and matched nothing.
WITH typed AS (
    DELETE FROM admin_lists WHERE list = 'sensitive_topics' AND entry ~ '[,;"“”`]|^[''‘]'
    RETURNING entry)
INSERT INTO admin_lists
SELECT 'sensitive_topics', topic
FROM typed, regexp_split_to_table(entry, '[,;"“”`]') part, btrim(part, ' ''‘’') topic
WHERE topic <> '' ON CONFLICT DO NOTHING;
