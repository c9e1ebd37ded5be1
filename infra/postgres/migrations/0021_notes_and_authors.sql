ALTER TABLE preferences ADD COLUMN notes text NOT NULL DEFAULT '';

-- Who wrote a document. `authors` is something else: the people in a chat, for erasure.
ALTER TABLE knowledge_documents ADD COLUMN author text;
