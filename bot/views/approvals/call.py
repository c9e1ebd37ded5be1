"""One call, as a card shows it: all that would run, to the letter."""

import difflib

from bot.views.actions import Button
from bot.views.approvals import arguments
from bot.views.kit.blocks import (
    Block,
    button,
    buttons,
    context,
    escape,
    listing,
    literal,
    mention,
    plain,
    section,
    visible,
)
from infra.approvals.ledger import Approval
from infra.approvals.types import Request, ToolSpec
from infra.text.catalogue import mark, tr, translated, trn

_ERROR_TAIL = 1_500
_ARGUMENTS = (mark("query"), mark("code"), mark("address"), mark("arguments"))
RESTORED = mark(
    "⚠️ *This may have run already.* I was restored from a backup, and do not know what happened "
    "after it was made. Earlier approvals no longer count."
)
_RUNS = {
    "finished": mark("This ran."),
    "failed": mark("This failed."),
    "interrupted": mark("This may or may not have run."),
    "skipped": mark("This did not run, since an earlier call went wrong."),
}


def action(call: Approval, *, as_asked: bool = False) -> list[Block]:
    """With `as_asked`, what it was before any edit."""
    shown = call.request.action if as_asked else call.action
    files = (
        trn(
            "Reads the file {name} ({count:,} byte)",
            "Reads the file {name} ({count:,} bytes)",
            file.size,
            name=escape(visible(file.name), 300),
        )
        for file in shown.files
    )
    # Where an edit awaits a vote, it brings its own warnings.
    found = call.warnings if shown == call.action or call.quorum == 1 else []
    warnings = (
        tr("⚠️ *This seems to hold {what}.*", what=escape(translated(each), 200)) for each in found
    )
    restored = [tr(RESTORED)] if call.restored and not call.decision else []
    return [*text(call.spec, shown.text), *listing([*restored, *files, *warnings])]


def in_batch(call: Approval, *, in_thread: bool) -> list[Block]:
    """Under its number, with what has been done to it alone. Only the thread learns of its run."""
    title = f"{call.position + 1}. {escape(translated(call.spec.title), 300)}"
    notes = [tr("Edited by {who}.", who=mention(call.editor))] if call.editor else []
    if call.struck:
        notes = [tr("Struck out by {who}.", who=mention(call.decided_by))]
    elif in_thread and call.run in _RUNS:
        notes.append(
            tr(_RUNS["failed" if call.run == "finished" and not call.succeeded else call.run])
        )
    blocks = [
        section(" ".join([f"~{title}~" if call.struck else f"*{title}*", *notes])),
        *action(call),
    ]
    if call.decision:
        return blocks
    if not call.confirmed:
        return [*blocks, buttons(button(tr("Edit"), Button.REWORD, call.id))]
    strike = button(tr("Strike out"), Button.STRIKE, call.id)
    return [*blocks, buttons(button(tr("Edit"), Button.EDIT, call.id), strike)]


def terms(spec: ToolSpec, asker: str) -> list[Block]:
    """Where the call goes, and whose account acts."""
    own = tr("It acts with the account of {who}.", who=mention(asker)) if spec.personal else ""
    line = f"{escape(translated(spec.terms), 2_000)} {own}".strip()
    return [context(line)] if line else []


def argument_name(spec: ToolSpec) -> str:
    """What a tool's text is called."""
    return tr(spec.argument) if spec.argument in _ARGUMENTS else spec.argument


def text(spec: ToolSpec, text: str) -> list[Block]:
    return arguments.listed(spec.typed, text) if spec.typed else literal(visible(text))


def description(spec: ToolSpec, *, named: bool = False) -> list[Block]:
    """A server's tool has no title but its name, so its own account of it is shown, as that."""
    if not spec.server or not spec.description:
        return []
    said = visible(" ".join(spec.description.split()))
    line = tr("The server describes it as: {description}", description=said)
    return [{"type": "context", "elements": [plain(f"{spec.name} · " * named + line, 300)]}]


def repair(request: Request) -> list[Block]:
    if request.failed_text is None:
        return []
    error = request.failed_with or ""
    tail = error if len(error) <= _ERROR_TAIL else "…" + error[-_ERROR_TAIL:]
    before, after = (
        visible(text).split("\n") for text in (request.failed_text, request.action.text)
    )
    diff = [*difflib.unified_diff(before, after, lineterm="", n=2)][2:]
    return [
        section(tr("*The last try failed:*")),
        *literal(tail),
        section(tr("*What changed:*")),
        *literal("\n".join(diff) or tr("Nothing")),
        section(tr("*The whole of it:*")),
    ]
