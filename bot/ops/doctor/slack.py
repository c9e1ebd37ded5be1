"""Check the tokens, the scopes, and that somebody can approve."""

from bot.ops.doctor.diagnostic import NotChecked
from bot.ops.manifest import OFF_WITHOUT, SCOPES
from bot.slack.client import open_slack
from bot.slack.connection import check_bot_token, identity_in, socket_address
from bot.slack.directory import Directory
from infra.config.settings import ASKER, Settings
from infra.errors import VouchError

_REINSTALL = (
    "Paste the output of `vouch manifest` into the app's App Manifest page, and reinstall the app."
)


async def bot_token(settings: Settings) -> str:
    if not settings.slack_bot_token:
        raise NotChecked("There is no SLACK_BOT_TOKEN.")
    async with open_slack(settings) as slack:
        me = await check_bot_token(slack)
        identity = identity_in(me)
        headers = {name.lower(): value for name, value in me.headers.items()}
        granted = {scope.strip() for scope in headers.get("x-oauth-scopes", "").split(",")}
        missing = sorted(SCOPES.keys() - granted)
        if not OFF_WITHOUT.keys() >= {*missing}:
            raise VouchError(f"SLACK_BOT_TOKEN lacks the scopes {', '.join(missing)}. {_REINSTALL}")
        await _require_an_approver(settings, Directory(slack, identity))
    if missing:
        off = (f"Without the scope {scope}, {OFF_WITHOUT[scope]}." for scope in missing)
        return f"@{me['user']} in {me['team']}. {' '.join(off)} {_REINSTALL}"
    return f"@{me['user']} in {me['team']}, with all {len(SCOPES)} scopes."


async def _require_an_approver(settings: Settings, directory: Directory) -> None:
    if not settings.approvers or ASKER in settings.approvers:
        return
    for user in await directory.users_in(settings.approvers):
        if not (await directory.person(user)).deactivated:
            return
    raise VouchError(
        "Nobody in VOUCH_APPROVERS has an active account in the workspace of SLACK_BOT_TOKEN, "
        "so nothing can be approved."
    )


async def transport(settings: Settings) -> str:
    if settings.slack_app_token:
        async with open_slack(settings) as slack:
            await socket_address(slack, settings.slack_app_token.get_secret_value())
        return "Socket Mode. Slack accepts the app token."
    if settings.slack_signing_secret:
        return "HTTP. Only a request from Slack can prove SLACK_SIGNING_SECRET."
    raise NotChecked("There is no SLACK_APP_TOKEN or SLACK_SIGNING_SECRET.")
