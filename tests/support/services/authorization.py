"""A notes service that each person signs in to: the SDK's own MCP and authorization servers."""

import re
import secrets
import time
from contextlib import asynccontextmanager
from urllib.parse import urljoin

import aiohttp
from mcp import types
from mcp.server import Server
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    ProviderTokenVerifier,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthToken
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from tests.support.desk import serving, tool

KEY = "k" * 32
# Never visited: a test stops there, or goes to the listener that it stands for.
PUBLIC = "https://vouch.example"


class Notes:
    def __init__(self):
        self.tools = [
            tool("read", "Read my notes."),
            tool("write", "Add a note.", {"text": {"type": "string"}}, ["text"]),
        ]
        self.calls = []
        """Each as (whose account, tool)."""
        self.clients, self.consents, self.codes, self.access, self.refresh = {}, {}, {}, {}, {}
        self.issued = []
        self.server = Server("notes", on_list_tools=self._list, on_call_tool=self._call)

    async def _list(self, context, params):
        return types.ListToolsResult(tools=self.tools)

    async def _call(self, context, params):
        self.calls.append((owner := get_access_token().subject, params.name))
        return types.CallToolResult(content=[types.TextContent(text=f"The diary of {owner}.")])

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client.model_copy(update={"scope": "read write"})

    async def authorize(self, client, params):
        self.consents[id := secrets.token_hex()] = client, params
        return f"/consent?id={id}"

    async def consent(self, request):
        """The browser's cookies say who is signed in here, and whether they agree."""
        client, asked = self.consents.pop(request.query_params["id"])
        answer = {"error": "access_denied"}
        if owner := request.cookies.get("owner"):
            answer = {"code": (code := secrets.token_hex())}
            self.codes[code] = AuthorizationCode(
                **asked.model_dump(exclude={"state"}),
                code=code,
                expires_at=time.time() + 600,
                client_id=client.client_id,
                subject=owner,
            )
        back = construct_redirect_uri(str(asked.redirect_uri), state=asked.state, **answer)
        return RedirectResponse(back)

    async def load_authorization_code(self, client, code):
        return self.codes.get(code)

    async def exchange_authorization_code(self, client, code):
        return self._issue(self.codes.pop(code.code))

    async def load_refresh_token(self, client, token):
        return self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        return self._issue(self.refresh.pop(token.token))

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.revoke(token.subject)

    def revoke(self, owner):
        self.access = {key: each for key, each in self.access.items() if each.subject != owner}
        self.refresh = {key: each for key, each in self.refresh.items() if each.subject != owner}

    def _issue(self, grant):
        access, refresh = secrets.token_hex(), secrets.token_hex()
        terms = grant.model_dump(include={"client_id", "scopes", "resource", "subject"})
        self.access[access] = AccessToken(token=access, **terms)
        self.refresh[refresh] = RefreshToken(token=refresh, **terms)
        self.issued += [access, refresh]
        scope = " ".join(grant.scopes)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600, scope=scope)

    def app(self, origin):
        app = self.server.streamable_http_app(
            auth=AuthSettings(
                issuer_url=origin,
                resource_server_url=f"{origin}/mcp",
                validate_token_resource=True,
                required_scopes=["read"],
                client_registration_options=ClientRegistrationOptions(enabled=True),
                revocation_options=RevocationOptions(enabled=True),
            ),
            auth_server_provider=self,
            token_verifier=ProviderTokenVerifier(self),
            custom_starlette_routes=[Route("/consent", self.consent)],
        )

        async def with_a_scope_for_writing(scope, receive, send):
            headers = dict(scope.get("headers", ()))
            token = self.access.get(headers.get(b"authorization", b"").decode()[7:])
            if token and headers.get(b"mcp-name") == b"write" and "write" not in token.scopes:
                challenge = {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="write"'}
                return await Response(status_code=403, headers=challenge)(scope, receive, send)
            return await app(scope, receive, send)

        return with_a_scope_for_writing


@asynccontextmanager
async def open_notes():
    notes = Notes()
    async with serving(notes.app) as origin:
        notes.url = f"{origin}/mcp"
        yield notes


async def browse(url, owner, stop_at=None):
    """Follow a link as `owner`, who with None refuses. Gives the last address and its page."""
    async with aiohttp.ClientSession(headers={"Cookie": f"owner={owner or ''}"}) as browser:
        while not (stop_at and url.startswith(stop_at)):
            async with browser.get(url, allow_redirects=False) as response:
                if "Location" not in response.headers:
                    return url, await response.text()
                url = urljoin(url, response.headers["Location"])
    return url, ""


async def sign_in_page(modal, owner, port):
    """Follow the link in Connect's form. Vouch's public address is the listener at that port."""
    return await come_back(await consent(modal, owner, port), port)


async def consent(modal, owner, port):
    """The address to which the service sends the browser back."""
    [path] = re.findall(rf"<{PUBLIC}([^|]+)\|", str(modal.blocks))
    back, _ = await browse(f"http://127.0.0.1:{port}{path}", owner, stop_at=PUBLIC)
    return back


async def come_back(url, port):
    return (await browse(url.replace(PUBLIC, f"http://127.0.0.1:{port}"), None))[1]


def code_on(page):
    return re.findall("<code>(.*)</code>", page)[0]
