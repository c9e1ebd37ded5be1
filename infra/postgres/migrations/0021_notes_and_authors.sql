ALTER TABLE preferences ADD COLUMN notes text NOT NULL DEFAULT '';

-- Who wrote a document. `authors` is something else: the people in a chat, for erasure.
ALTER TABLE knowledge_documents ADD COLUMN author text;

ALTER TABLE knowledge_documents
    -- Of its bytes alone, so that a new release's reader changes nothing here.
    ADD COLUMN checksum text,
    -- When a sync last found it new or different. Null for what a source's first sync found.
    ADD COLUMN changed_on date;
