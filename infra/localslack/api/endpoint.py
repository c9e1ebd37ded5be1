"""The HTTP side of the Web API: tokens, the log of calls, faults, and file transfer."""

import secrets
from collections import defaultdict
from collections.abc import Callable

from aiohttp import web

from infra.localslack.api import chat, files, lookups, streams, views
from infra.localslack.api.arguments import Arguments
from infra.localslack.directory import BOT, BOT_ID, TEAM, Json
from infra.localslack.errors import ApiError
from infra.localslack.faults import Call, Faults
from infra.localslack.workspace import Workspace

SCOPES = (
    "app_mentions:read",
    "assistant:write",
    "chat:write",
    "commands",
    "files:read",
    "files:write",
    "usergroups:read",
    "users:read",
    "users:read.email",
    "im:write",
    *(f"{k}:{use}" for k in ("channels", "groups", "im", "mpim") for use in ("history", "read")),
)


def _identify(workspace: Workspace, args: Arguments) -> Json:
    team = {"url": f"{workspace.url}/", "team": "Local Slack", "team_id": TEAM}
    return team | {"user": "vouch", "user_id": BOT, "bot_id": BOT_ID}


def _open_connection(workspace: Workspace, args: Arguments) -> Json:
    workspace.delivery.tickets.add(ticket := secrets.token_hex(16))
    return {"url": f"ws{workspace.url.removeprefix('http')}/socket?ticket={ticket}"}


_METHODS: dict[str, Callable[[Workspace, Arguments], Json]] = {
    "apps.connections.open": _open_connection,
    "assistant.threads.setStatus": chat.set_status,
    "auth.test": _identify,
    "chat.appendStream": streams.append,
    "chat.delete": chat.delete,
    "chat.getPermalink": chat.get_permalink,
    "chat.postEphemeral": chat.post_ephemeral,
    "chat.postMessage": chat.post_message,
    "chat.startStream": streams.start,
    "chat.stopStream": streams.stop,
    "chat.update": chat.update,
    "conversations.history": lookups.history,
    "conversations.info": lookups.conversation_info,
    "conversations.members": lookups.members,
    "conversations.open": lookups.open_conversation,
    "conversations.replies": lookups.replies,
    "files.completeUploadExternal": files.complete_upload,
    "files.getUploadURLExternal": files.get_upload_url,
    "files.info": files.info,
    "usergroups.users.list": lookups.group_members,
    "users.conversations": lookups.user_conversations,
    "users.info": lookups.user_info,
    "users.list": lookups.users,
    "users.lookupByEmail": lookups.user_by_email,
    "views.open": views.open,
    "views.publish": views.publish,
    "views.push": views.push,
    "views.update": views.update,
}


class WebApi:
    def __init__(self, workspace: Workspace, faults: Faults) -> None:
        self.bot_token = f"xoxb-local-{secrets.token_hex(12)}"
        self.app_token = f"xapp-local-{secrets.token_hex(12)}"
        self.scopes = workspace.scopes = list(SCOPES)
        self.calls: list[Call] = []
        self.calls_by_method: defaultdict[str, list[Call]] = defaultdict(list)
        self._workspace = workspace
        self._faults = faults

    def routes(self) -> list[web.RouteDef]:
        return [
            web.route("*", "/api/{method}", self._method),
            web.post("/respond/{id}", self._response_url),
            web.post("/upload/{id}", self._upload),
            web.get("/files/{id}/{name}", self._download),
        ]

    async def _method(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]

        def carry_out(args: Arguments) -> Json:
            if method not in _METHODS:
                raise ApiError("unknown_method")
            self._check_token(method, _bearer(request) or args.get("token"))
            return _METHODS[method](self._workspace, args)

        response = await self._serve(request, method, carry_out, refusal_status=200)
        response.headers["x-oauth-scopes"] = ",".join(self.scopes)
        return response

    async def _response_url(self, request: web.Request) -> web.Response:
        def carry_out(args: Arguments) -> Json:
            return chat.use_response_url(self._workspace, request.match_info["id"], args)

        return await self._serve(request, "response_url", carry_out, refusal_status=404)

    async def _serve(
        self,
        request: web.Request,
        method: str,
        carry_out: Callable[[Arguments], Json],
        refusal_status: int,
    ) -> web.Response:
        try:
            args = await Arguments.read(request)
        except ApiError as error:
            return web.json_response(_refusal(error), status=refusal_status)
        self.calls.append(call := Call(method, args))
        self.calls_by_method[method].append(call)
        self._workspace.changed()

        def answer() -> web.Response:
            try:
                call.response = {"ok": True, **carry_out(args)}
            except ApiError as error:
                call.response = _refusal(error)
            except (TypeError, ValueError) as error:
                call.response = _refusal(ApiError("invalid_arguments", str(error)))
            self._workspace.changed()
            return web.json_response(call.response, status=refusal_status if call.error else 200)

        return await self._faults.serve(request, call, answer)

    def _check_token(self, method: str, token: str | None) -> None:
        if not token:
            raise ApiError("not_authed")
        if token not in (self.bot_token, self.app_token):
            raise ApiError("invalid_auth")
        if (token == self.app_token) != (method == "apps.connections.open"):
            raise ApiError("not_allowed_token_type")

    async def _upload(self, request: web.Request) -> web.Response:
        file = self._workspace.uploads.get(request.match_info["id"])
        if file is None:
            raise web.HTTPNotFound
        content = await request.read()

        def store() -> web.Response:
            file.content = content
            return web.Response(text=f"OK - {len(content)}")

        return await self._faults.serve(request, Call("upload", {"file": file.id}), store)

    async def _download(self, request: web.Request) -> web.Response:
        if _bearer(request) != self.bot_token:
            return web.Response(text="<!DOCTYPE html><h1>Sign in</h1>", content_type="text/html")
        file = self._workspace.files.get(request.match_info["id"])
        if file is None:
            raise web.HTTPNotFound
        response = web.Response(body=file.content, content_type=file.mimetype)
        call = Call("download", {"file": file.id})
        return await self._faults.serve(request, call, lambda: response)


def _bearer(request: web.Request) -> str:
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


def _refusal(error: ApiError) -> Json:
    details = {"response_metadata": {"messages": [f"[ERROR] {d}" for d in error.details]}}
    return {"ok": False, "error": error.code, **(details if error.details else {})}
