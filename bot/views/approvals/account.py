"""A person's own account: connecting it, and sharing what it returned."""

from collections.abc import Mapping, Sequence
from typing import Any

from bot.views.actions import Button, Modal
from bot.views.kit.blocks import (
    Block,
    Message,
    button,
    buttons,
    context,
    escape,
    header,
    link,
    mention,
    messages,
    section,
)
from bot.views.kit.forms import View, asking_first, field, modal, text_box
from infra.approvals.ledger import Approval
from infra.text.catalogue import mark, tr, translated

CODE_FIELD = "code"
NOT_CONNECTED = mark("Nothing was connected.")
_ENDED = {"approve": mark("Connected."), "expired": mark("This expired, so nothing was connected.")}


def sign_in(request: Approval) -> list[Message]:
    """It stands only in its asker's direct messages."""
    title = translated(request.spec.title)
    if request.decision:
        ending = section(f"*{tr(_ENDED.get(request.decision, NOT_CONNECTED))}*")
        return messages(escape(title), [header(title), ending])
    why = tr(
        "I need your own {server} account for this, and go on once it is connected. Calls still "
        "need approval, and only you see what they return.",
        server=escape(request.spec.server),
    )
    choices = buttons(
        button(tr("Connect"), Button.CONNECT, request.id, "primary"),
        button(tr("Withdraw"), Button.WITHDRAW, request.id),
    )
    return messages(escape(title), [header(title), section(why), choices])


def code_form(server: str, url: str) -> View:
    address = link(url, tr("Sign in to {server}", server=server))
    blocks = [
        section(tr("{link}, then enter the code that you are shown.", link=f"*{address}*")),
        field(CODE_FIELD, tr("Code"), text_box(multiline=False, length=40)),
        context(tr("The link is for you alone. Enter no code that someone else has sent you.")),
    ]
    return modal(Modal.CONNECT, tr("Connect your account"), server, blocks, tr("Connect"))


def on_home(server: str) -> list[Block]:
    disconnect = button(tr("Disconnect"), Button.DISCONNECT, server, "danger")
    disconnect = asking_first(disconnect, tr("Disconnect this account?"), server)
    return [section(f"*{escape(server)}*", disconnect)]


def moved(asker: str) -> list[Message]:
    text = tr(
        "This takes an account of their own, so I am answering {who} in a direct message.",
        who=mention(asker),
    )
    return messages(text, [section(text)])


def share(turn_id: str) -> Block:
    return asking_first(
        button(tr("Share"), Button.SHARE, turn_id, "primary"),
        tr("Share this answer?"),
        tr("Everyone who can read the thread where you asked will see it, with its files."),
    )


def shared(asker: str, pages: Sequence[Mapping[str, Any]]) -> list[Message]:
    """A reply as it was posted, without its buttons."""
    lead = context(tr("{who} shared this answer from their own account.", who=mention(asker)))
    blocks = (block for page in pages for block in page["blocks"])
    kept = (block for block in blocks if block["type"] not in ("actions", "context_actions"))
    return messages(pages[0]["text"], [lead, *kept])
