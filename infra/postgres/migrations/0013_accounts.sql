CREATE TABLE connections (
    member text NOT NULL,
    server text NOT NULL,
    PRIMARY KEY (member, server)
);

-- Tokens and sign-ins under way, encrypted with VOUCH_TOKEN_KEY.
CREATE TABLE vault (
    name text PRIMARY KEY,
    member text NOT NULL,
    sealed bytea NOT NULL,
    expires_at timestamptz
);
CREATE INDEX ON vault (member);
CREATE INDEX ON vault (expires_at) WHERE expires_at IS NOT NULL;
