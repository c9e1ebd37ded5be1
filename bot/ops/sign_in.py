"""The two addresses that a browser visits while someone connects their own account."""

from html import escape
from typing import TYPE_CHECKING

from aiohttp import web

from bot.changes import accounts
from bot.services import Services
from bot.turns.language import speaking_to
from infra.errors import VouchError
from infra.text.catalogue import spoken, tr, translated

if TYPE_CHECKING:
    from infra.tools.mcp.oauth.sign_in import SignIns

# The addresses hold secrets, and the page a code.
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; "
    "frame-ancestors 'none'",
}
_PAGE = """<!doctype html>
<html lang="{language}"><meta charset="utf-8"><title>Vouch</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body {{ max-width: 32em; margin: 15vh auto; padding: 0 1em; font: 18px/1.5 system-ui, sans-serif }}
code {{ display: block; font-size: 2.2em; letter-spacing: .08em; user-select: all }}
</style>
<h1>Vouch</h1>{body}</html>"""


def receive_sign_ins(server: web.Application, services: Services, sign_ins: "SignIns") -> None:
    from infra.tools.mcp.oauth.accounts import CALLBACK_PATH
    from infra.tools.mcp.oauth.sign_in import START_PATH

    async def start(request: web.Request) -> web.Response:
        if not (attempt := await sign_ins.by_ticket(request.query.get("ticket", ""))):
            return _expired()
        try:
            location = await sign_ins.start(attempt)
        except VouchError as error:
            async with speaking_to(services, attempt.member):
                return _page(translated(error), status=502)
        return web.Response(status=302, headers={"Location": location, **_HEADERS})

    async def come_back(request: web.Request) -> web.Response:
        if not (attempt := await sign_ins.by_state(request.query.get("state", ""))):
            return _expired()
        async with speaking_to(services, attempt.member):
            if request.query.get("error") == "access_denied":
                await accounts.refused(services, attempt.server, attempt.member)
                return _page(tr("You refused, so nothing was connected."))
            if "code" not in request.query:
                return _page(translated(sign_ins.failure(attempt.server)), status=502)
            name = (await services.directory.person(attempt.member)).name
            code = await sign_ins.code_for(attempt, request.raw_path)
            return _page(
                tr(
                    "To let {name} use this {server} account through Vouch, enter this code in "
                    "the form that is open in Slack.",
                    name=name,
                    server=attempt.server,
                ),
                tr(
                    "If that is not you, or someone sent you this link, close this page. "
                    "Never give the code to anyone: they could then act as you."
                ),
                code=code,
            )

    server.router.add_get(START_PATH, start)
    server.router.add_get(CALLBACK_PATH, come_back)


def _expired() -> web.Response:
    return _page(tr("This link has expired. Click Connect in Slack again."), status=404)


def _page(first: str, warning: str = "", *, code: str = "", status: int = 200) -> web.Response:
    body = f"<p>{escape(first)}</p><code>{code}</code><p><strong>{escape(warning)}</strong></p>"
    text = _PAGE.format(language=spoken(), body=body)
    return web.Response(text=text, content_type="text/html", status=status, headers=_HEADERS)
