"""The browser page's server side. Only the page may use it, and only with the token."""

import base64
import ipaddress
import re
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from infra.localslack.api.chat import POSTED_TEXT_LENGTH
from infra.localslack.blocks.markup import to_wire
from infra.localslack.browser.screen import screen
from infra.localslack.delivery import Ack
from infra.localslack.directory import MEMBER, Json
from infra.localslack.errors import ApiError, Impossible
from infra.localslack.surfaces import Message, View, forwarded, pasted
from infra.localslack.user import User
from infra.localslack.workspace import Workspace

POLL_SECONDS = 20
_STATIC = Path(__file__).with_name("static")
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Page:
    def __init__(self, workspace: Workspace, suggestions: Sequence[str]) -> None:
        self._workspace = workspace
        self._suggestions = list(suggestions)
        self.token = secrets.token_urlsafe(24)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._guarded(_asset)),
            web.get("/archives/{channel}/{message}", self._guarded(_asset)),
            web.get(r"/static/{name:\w+\.\w+}", self._guarded(_asset)),
            web.get("/page/screen", self._guarded(self._screen)),
            web.get("/page/files/{id}", self._guarded(self._file)),
            web.post("/page/actions", self._guarded(self._action)),
        ]

    def _guarded(self, handler: Handler) -> Handler:
        """Refuses other origins, and host names, which another site could point at this address.

        Other accounts on the machine reach loopback too, but do not have the token.
        """

        async def guard(request: web.Request) -> web.StreamResponse:
            own = f"{request.scheme}://{request.host}"
            if request.headers.get("Origin", own) != own or not _is_address(request.url.host):
                raise web.HTTPForbidden(text="Open the local Slack at localhost or its IP address.")
            # A browser sends a host's cookies to all its ports.
            cookie = f"vouch-{request.url.port}"
            given = (request.query.get("token", ""), request.cookies.get(cookie, ""))
            if not any(
                each.isascii() and secrets.compare_digest(each, self.token) for each in given
            ):
                raise web.HTTPForbidden(text="Open the whole address that `vouch demo` printed.")
            response = await handler(request)
            response.headers.update(_HEADERS)
            response.set_cookie(cookie, self.token, httponly=True, samesite="Strict")
            return response

        return guard

    async def _screen(self, request: web.Request) -> web.Response:
        """A page that is up to date is answered at the next change."""
        query = request.query
        if query.get("after") == str(self._workspace.version):
            await self._workspace.next_change(POLL_SECONDS)
        person = self._workspace.people.get(query.get("user", ""))
        user = User(self._workspace, person.id if person and person.can_be_played else MEMBER)
        shown = screen(self._workspace, user, query.get("channel", ""), query.get("thread", ""))
        return web.json_response(shown | {"suggestions": self._suggestions})

    async def _file(self, request: web.Request) -> web.Response:
        file = self._workspace.files.get(request.match_info["id"])
        if file is None:
            raise web.HTTPNotFound
        if file.mimetype in _IMAGES:
            return web.Response(body=file.content, content_type=file.mimetype)
        # Shown here, an uploaded HTML or SVG file would run as this page.
        disposition = f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"
        return web.Response(body=file.content, headers={"Content-Disposition": disposition})

    async def _action(self, request: web.Request) -> web.Response:
        if request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType
        try:
            action = await request.json()
            return web.json_response(await self._act(User(self._workspace, action["user"]), action))
        except Impossible as error:
            problem = str(error)
        except ApiError as error:
            problem = f"Slack would refuse the app's answer: {', '.join(error.args)}"
        except (KeyError, TypeError, ValueError):
            problem = "The page is out of date. Reload it."
        return web.json_response({"error": problem}, status=400)

    async def _act(self, user: User, action: Json) -> Json:
        match action["type"]:
            case "say":
                return await self._say(user, action)
            case "edit":
                message = self._workspace.messages[action["channel"], action["ts"]]
                await user.edit(message, to_wire(action["text"], self._workspace))
            case "delete":
                await user.delete(self._workspace.messages[action["channel"], action["ts"]])
            case "click":
                _require(await user.press(self._surface(user, action), action["button"]))
            case "submit":
                _require(await user.submit({k: _entry(v) for k, v in action["entries"].items()}))
            case "close":
                await user.close_modal()
            case "home":
                await user.open_home()
            case other:
                raise KeyError(other)
        return {}

    async def _say(self, user: User, action: Json) -> Json:
        text, channel, thread = action["text"], action["channel"], action.get("thread")
        if len(text) > POSTED_TEXT_LENGTH:
            raise Impossible(f"A message holds at most {POSTED_TEXT_LENGTH:,} characters.")
        if re.match(r"/[\w-]+(\s|$)", text):
            if thread:
                raise Impossible("Slash commands do not work in threads. Use the channel.")
            _require(await user.command(to_wire(text, self._workspace), channel))
            return {}
        to = self._workspace.messages[channel, thread] if thread else channel
        files = _entry(action.get("files", {}))
        attachments = [pasted(rows) for rows in action.get("tables", ())]
        if forward := action.get("forward"):
            original = self._workspace.messages[forward["channel"], forward["ts"]]
            attachments.append(forwarded(original))
        wire = to_wire(text, self._workspace)
        message = await user.say(wire, to, files=files, attachments=attachments)
        return {"ts": message.ts}

    def _surface(self, user: User, action: Json) -> Message | View:
        if "view" in action:
            return self._workspace.views[action["view"]]
        private = next((m for m in user.ephemerals if m.ts == action["ts"]), None)
        return private or self._workspace.messages[action["channel"], action["ts"]]


def _entry(value: Any) -> Any:
    """Files come as an object from names to base64."""
    if isinstance(value, dict):
        return {name: base64.b64decode(content) for name, content in value.items()}
    return value


def _require(ack: Ack) -> None:
    if not ack.acknowledged:
        raise Impossible("The app did not respond in time.")


async def _asset(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_STATIC / request.match_info.get("name", "index.html"))


def _is_address(host: str | None) -> bool:
    try:
        ipaddress.ip_address(host or "")
    except ValueError:
        return host == "localhost"
    return True
