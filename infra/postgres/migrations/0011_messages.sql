-- Vouch's own sentences are stored with their message id and values. Earlier ones stay English.
ALTER TABLE approvals ALTER warnings TYPE jsonb USING to_jsonb(warnings);
ALTER TABLE attachments ALTER problem TYPE jsonb USING to_jsonb(problem);
ALTER TABLE knowledge_documents
    ALTER problem TYPE jsonb USING to_jsonb(problem),
    ALTER warning TYPE jsonb USING to_jsonb(warning);
