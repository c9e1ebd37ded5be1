"""Connect, Disconnect and Share."""

from bot.changes import accounts
from bot.listeners.interactions import Click, Handlers, Submission
from bot.services import Services
from bot.views.actions import Button, Modal
from bot.views.approvals.account import CODE_FIELD
from bot.views.kit.forms import View
from infra.text.catalogue import tr


async def connect(services: Services, click: Click) -> View:
    return await accounts.begin(services, click.value, click.user)


async def submit_code(services: Services, form: Submission) -> None:
    await accounts.finish(services, form.subject, form.user, form.required(CODE_FIELD))


async def disconnect(services: Services, click: Click) -> str | None:
    if await accounts.disconnect(services, click.value, click.user, by=click.user):
        return None
    return tr(
        "I have deleted your tokens, but {server} did not confirm that they are revoked. You can "
        "remove Vouch in that service's own settings.",
        server=click.value,
    )


async def share(services: Services, click: Click) -> str:
    await accounts.share(services, click.value, click.user)
    return tr("Shared in the thread in which you asked.")


HANDLERS = Handlers(
    clicks={Button.CONNECT: connect, Button.DISCONNECT: disconnect, Button.SHARE: share},
    submissions={Modal.CONNECT: submit_code},
)
