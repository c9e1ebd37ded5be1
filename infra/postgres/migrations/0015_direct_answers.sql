-- For a thread that Vouch opened in a direct message: the thread in which the question was asked.
ALTER TABLE threads ADD origin text;
CREATE INDEX ON threads (origin) WHERE origin IS NOT NULL;

-- The question is to be asked again there, once that thread exists.
ALTER TABLE inbox ADD awaits_direct boolean NOT NULL DEFAULT false;
