"""Whether a server that turned Vouch away wants each person to sign in."""

from mcp.client.oauth import Challenge, InMemoryOAuthStore, OAuthApp, OAuthError


async def offers_sign_in(challenge: Challenge) -> bool:
    if challenge.resource_metadata_url:
        return True
    nobody = OAuthApp("Vouch", store=InMemoryOAuthStore()).auth(challenge.server_url, user_id="-")
    try:
        await nobody.discover()
    except OAuthError:
        return False
    return True
