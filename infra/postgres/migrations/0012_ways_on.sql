-- Other wordings of its question, which a saved answer settles too.
ALTER TABLE saved_answers ADD wordings text[] NOT NULL DEFAULT '{}';

-- A click on Search the web is a turn of its own.
ALTER TABLE inbox DROP CONSTRAINT inbox_kind_check,
    ADD CONSTRAINT inbox_kind_check CHECK (kind IN ('question', 'rewind', 'expert', 'search'));
