-- The documents that a post draws on, and what to show in its place should any be lost.
ALTER TABLE outbox ADD guard jsonb;
-- Earlier posts name no documents, but those that cite one are for members only.
UPDATE outbox SET guard = jsonb_build_object(
    'asker', inbox.author,
    'documents', '["members"]'::jsonb,
    'instead', '{"text": "This answer is no longer for this conversation.", "blocks": []}'::jsonb)
FROM inbox
WHERE outbox.state IN ('pending', 'refused') AND starts_with(key, 'reply:' || inbox.id)
  AND inbox.thread_id = outbox.thread_id
  AND EXISTS (SELECT FROM outbox page WHERE page.thread_id = inbox.thread_id
                AND starts_with(page.key, 'reply:' || inbox.id)
                AND page.message::text LIKE '%] Document · %');

-- A partial answer offers a hand-off, which nobody sees until the asker takes it up.
ALTER TABLE handoffs
    ADD documents text[] NOT NULL DEFAULT '{}',
    DROP CONSTRAINT handoffs_state_check,
    ADD CHECK (state IN ('offered', 'confirming', 'open', 'answered', 'closed'));
