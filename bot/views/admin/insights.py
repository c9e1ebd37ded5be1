"""What admins see of recent turns: the figures, the gaps and the comments."""

from collections.abc import Sequence

from bot.views import home
from bot.views.actions import Button
from bot.views.home import Item
from bot.views.kit.blocks import (
    button,
    buttons,
    context,
    escape,
    header,
    link,
    moment,
    quoted,
    rich,
    section,
    spans,
)
from bot.views.kit.forms import asking_first
from infra.conversations.statistics.insights import DAYS, Comment, Ending, Gap, Summary
from infra.conversations.threads import Thread
from infra.text import shorten
from infra.text.catalogue import mark, tr, trn

_ENDINGS: dict[Ending, str] = {
    "answered": mark("Answered by Vouch: {count:,}"),
    "in part": mark("Answered in part: {count:,}"),
    "expert": mark("Answered by an expert: {count:,}"),
    "waiting": mark("Waiting for a person: {count:,}"),
    "asked back": mark("Asked back, with no reply: {count:,}"),
    "unanswered": mark("Unanswered: {count:,}"),
    "failed": mark("Ended in an error: {count:,}"),
    "refused": mark("Refused: {count:,}"),
}


def usage(summary: Summary) -> Item:
    wait, endings = summary.median_seconds_to_decide, summary.endings
    lines = [
        tr(
            "*Questions:* {count:,}, of which {answered:,} answered",
            count=summary.questions,
            answered=summary.answered,
        ),
        *("• " + tr(line, count=endings[end]) for end, line in _ENDINGS.items() if end in endings),
        tr("*People who asked:* {count:,}", count=summary.askers),
        tr("*Model tokens:* {count:,}", count=summary.tokens),
        tr(
            "*Feedback:* {helpful:,} helpful, {unhelpful:,} not",
            helpful=summary.helpful,
            unhelpful=summary.unhelpful,
        ),
        tr("*Decisions:* {count:,}", count=summary.decisions),
    ]
    if wait is not None:
        lines.append(tr("*Median time to approval:* {time}", time=_duration(wait)))
    return [header(tr("The last {days} days", days=DAYS)), section("\n".join(lines))]


def comment(said: Comment, workspace_url: str) -> Item:
    thread = Thread.from_id(said.thread_id)
    address = f"{workspace_url.rstrip('/')}/archives/{thread.channel}/p{thread.ts.replace('.', '')}"
    vote = tr("Helpful") if said.helpful else tr("Not helpful")
    return [
        home.title(said.question or tr("The question was deleted.")),
        *quoted(said.text),
        context(" · ".join([vote, moment(said.given_at), link(address, tr("Open the thread"))])),
    ]


def gaps(groups: Sequence[Sequence[Gap]], hidden: int) -> list[Item]:
    note = trn(
        "{count:,} more is from a conversation that you cannot read.",
        "{count:,} more are from conversations that you cannot read.",
        hidden,
    )
    title = tr("Unanswered or voted down in the last {days} days", days=DAYS)
    return [*home.group(title, map(_gap, groups)), *([[context(note)]] if hidden else [])]


def _gap(group: Sequence[Gap]) -> Item:
    first, *others = dict.fromkeys(" ".join(gap.text.split()) for gap in group)
    notes = [tr("Also: {questions}", questions=escape(" · ".join(others[:3])))] if others else []
    if any(gap.voted_down for gap in group):
        notes.append(tr("An answer was voted down."))
    if any(gap.ending == "expert" for gap in group):
        notes.append(tr("An expert answered, and did not save it."))
    question = trn(
        "“{question}” leaves the list, until somebody asks it again.",
        "“{question}” leaves the list, with all {count:,} times that it was asked.",
        len(group),
        question=shorten(first, 200),
    )
    dismiss = button(tr("Dismiss"), Button.DISMISS_GAP, group[0].id)
    return [
        rich("section", [*spans(f"{len(group):,}× ", bold=True), *spans(first)]),
        *map(context, notes),
        buttons(
            button(tr("Answer"), Button.ANSWER_GAP, group[0].id, "primary"),
            asking_first(dismiss, tr("Dismiss this gap?"), question),
        ),
    ]


def _duration(seconds: float) -> str:
    if seconds < 120:
        return tr("{number} s", number=round(seconds))
    if seconds < 7_200:
        return tr("{number} min", number=round(seconds / 60))
    return tr("{number} h", number=round(seconds / 3_600, 1))
