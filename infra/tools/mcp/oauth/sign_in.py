"""A sign-in, from its link to its tokens. Any process can take any step.

Vouch cannot tell whose browser has followed a link, and a link can be forwarded. So the browser
that comes back is only shown a code. No token is asked for until the person for whom the link was
made enters that code in Slack, which does know who they are.
"""

import secrets

import structlog
from mcp.client.oauth import OAuthError, PreRegistrationRequiredError
from pydantic import BaseModel

from infra.errors import VouchError
from infra.tools.mcp.connection import innermost
from infra.tools.mcp.oauth.accounts import Accounts
from infra.tools.mcp.server import Server

log = structlog.get_logger()

START_PATH = "/oauth/start"
SIGN_IN_SECONDS = 900
# Without the letters and digits that pass for one another.
_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
_CODE_LENGTH = 10


class Attempt(BaseModel, frozen=True):
    member: str
    server: str
    ticket: str
    callback_url: str = ""


class WrongCode(VouchError):
    """Nothing was used up, so they can type it again."""


class SignIns:
    def __init__(self, accounts: Accounts) -> None:
        self.accounts = accounts

    async def link(self, server: str, member: str) -> str:
        """An address at Vouch. Asking the service for its own could outlast a click."""
        attempt = Attempt(member=member, server=server, ticket=secrets.token_urlsafe(32))
        await self._put(f"ticket:{attempt.ticket}", attempt)
        return f"{self.accounts.public_url}{START_PATH}?ticket={attempt.ticket}"

    async def by_ticket(self, ticket: str) -> Attempt | None:
        return await self._get(f"ticket:{ticket}")

    async def by_state(self, state: str) -> Attempt | None:
        return await self._get(f"state:{state}")

    async def start(self, attempt: Attempt) -> str:
        """The address of the service's own page."""
        server = self._server(attempt.server)
        account = await self.accounts.get(server.name, attempt.member)
        asked = account.challenge if account and account.url == server.config.url else None
        try:
            request = await self.accounts.auth(server, attempt.member).start_authorization(
                asked or server.challenge, session_id=attempt.ticket
            )
        except PreRegistrationRequiredError as error:
            raise VouchError(
                "Vouch's operator must first register it at {issuer}, with the redirect address "
                "{address}.",
                issuer=error.issuer,
                address=error.redirect_uri,
            ) from None
        except OAuthError as error:
            raise self.failure(server.name, error) from None
        await self._put(f"state:{request.state}", attempt)
        return request.url

    async def code_for(self, attempt: Attempt, path: str) -> str:
        """Each visit gets a code of its own, so knowing the link does not reveal another's code."""
        code = "".join(secrets.choice(_ALPHABET) for _ in range(_CODE_LENGTH))
        returned = attempt.model_copy(update={"callback_url": self.accounts.public_url + path})
        await self._put(_code_key(attempt.server, attempt.member, code), returned)
        return f"{code[:5]}-{code[5:]}"

    async def finish(self, server_name: str, member: str, code: str) -> None:
        """`member` is who Slack says has typed the code. After a crash it can be typed again."""
        server, key = self._server(server_name), _code_key(server_name, member, code)
        if not (attempt := await self._get(key)):
            raise WrongCode("That is not the code from your own sign-in, or it has expired.")
        try:
            await self.accounts.app.finish_authorization(
                attempt.callback_url, user_id=member, session_id=attempt.ticket
            )
            await self.accounts.adopt(server, member)
        except Exception as error:
            raise self.failure(server_name, innermost(error)) from None

    @staticmethod
    def failure(server: str, error: BaseException | None = None) -> VouchError:
        """The error's own words could hold a token, so none is passed on or logged."""
        reason = error.reason if isinstance(error, OAuthError) else type(error).__name__
        log.warning("sign_in_failed", server=server, reason=reason)
        return VouchError("The sign-in to {server} did not work. Please try again.", server=server)

    def _server(self, name: str) -> Server:
        server = self.accounts.servers.get(name)
        if not server or not server.is_personal:
            raise VouchError(
                "The server {server} is down, or no longer offers this here.", server=name
            )
        return server

    async def _put(self, key: str, attempt: Attempt) -> None:
        stored = attempt.model_dump_json()
        await self.accounts.vault.put(key, stored, attempt.member, SIGN_IN_SECONDS)

    async def _get(self, key: str) -> Attempt | None:
        stored = await self.accounts.vault.get(key)
        return Attempt.model_validate_json(stored) if stored else None


def _code_key(server: str, member: str, code: str) -> str:
    return f"code:{member}:{server}:{''.join(filter(str.isalnum, code.upper()))}"
