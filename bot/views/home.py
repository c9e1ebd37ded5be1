"""The Home tab: items, and pages that hold as many as Block Kit allows."""

import json
from collections.abc import Iterable, Mapping, Sequence

from bot.views import card, handoff, indexing
from bot.views.actions import Button
from bot.views.blocks import (
    Block,
    button,
    buttons,
    context,
    escape,
    header,
    mention,
    moment,
    place,
    quoted,
    section,
)
from bot.views.forms import View
from infra.approvals.ledger import Approval
from infra.conversations import insights
from infra.conversations.handoffs import Handoff
from infra.conversations.insights import Summary
from infra.conversations.preferences import Preferences
from infra.knowledge.saved_answers import SavedAnswer
from infra.text import shorten

# Blocks that stay together on one page.
Item = list[Block]

# A view holds 100 blocks and 250 kB. The rest is for the tabs and the page buttons.
_BLOCKS_ON_PAGE = 90
_BYTES_ON_PAGE = 200_000
_DIVIDER = {"type": "divider"}


def page(tabs: Mapping[str, str], current: str, items: Sequence[Item], number: int) -> View:
    pages = _paginate(items)
    number = min(number, len(pages) - 1)
    tab_buttons = (
        button(label, Button.HOME_TAB, name, "primary" if name == current else None, nth=nth)
        for nth, (name, label) in enumerate(tabs.items())
    )
    blocks = [*([buttons(*tab_buttons)] if len(tabs) > 1 else []), *pages[number]]
    if len(pages) > 1:
        turns = (
            button(label, Button.HOME_TAB, f"{current}:{to}", nth=to)
            for label, to in (("Previous", number - 1), ("Next", number + 1))
            if 0 <= to < len(pages)
        )
        blocks += [context(f"Page {number + 1} of {len(pages)}"), buttons(*turns)]
    return _view(f"{current}:{number}", blocks)


def unavailable(name: str) -> View:
    retry = button("Retry", Button.HOME_TAB, name or "requests")
    return _view(name, [section("I could not load this page.", retry)])


def group(title: str, items: Iterable[Item]) -> list[Item]:
    first, *rest = [*items] or [[context("None")]]
    return [[header(title), *first], *rest]


def settings(chosen: Preferences) -> Item:
    language = {None: "the language of your question", "en": "English", "ko": "한국어"}[
        chosen.language
    ]
    model = f", written by {escape(chosen.model)}" if chosen.model else ""
    text = (
        "Mention me in a channel, or write to me here. "
        f"You get {chosen.length} answers in {language}{model}."
    )
    return [section(text, button("Settings", Button.SETTINGS, "settings"))]


def to_decide(approval: Approval) -> Item:
    asked = f"asked by {mention(approval.asker)} {_where_and_when(approval)}"
    lead = f"*{escape(approval.spec.title)}*, {asked}"
    request = [*card.action(approval), *card.votes(approval)]
    return [section(lead), *request, card.choices(approval), _DIVIDER]


def own_request(approval: Approval) -> Item:
    waits_for = "an approver" if approval.confirmed else "you to send it to the approvers"
    lead = f"*{escape(approval.spec.title)}* {_where_and_when(approval)}. It waits for {waits_for}."
    return [
        section(lead, button("Withdraw", Button.WITHDRAW, approval.id)),
        *quoted(shorten(approval.spec.summary(approval.action.text), 300)),
    ]


def to_answer(asked: Handoff) -> Item:
    where = place(asked.channel, asked.private)
    lead = section(f"{mention(asked.asker)} asked in {where}, {moment(asked.created_at)}:")
    return [lead, *quoted(shorten(asked.question, 3_000)), handoff.choices(asked), _DIVIDER]


def saved_answer(saved: SavedAnswer) -> Item:
    audience = indexing.audience(saved.channels)
    credit = f"{mention(saved.author_id)}, {saved.saved_at:%d %b %Y}, for {audience}"
    return [
        section(f"*{escape(' '.join(saved.question.split()), 500)}*"),
        *quoted(saved.answer),
        context(credit),
        buttons(
            button("Correct", Button.CORRECT_ANSWER, str(saved.id)),
            button("Remove", Button.REMOVE_ANSWER, str(saved.id), "danger"),
        ),
    ]


def usage(summary: Summary) -> Item:
    wait = summary.median_seconds_to_decide
    lines = [
        f"*Questions:* {summary.questions:,}, of which {summary.answered:,} answered",
        f"*People who asked:* {summary.askers:,}",
        f"*Model tokens:* {summary.tokens:,}",
        f"*Feedback:* {summary.helpful:,} helpful, {summary.unhelpful:,} not",
        f"*Decisions:* {summary.decisions:,}",
        *([] if wait is None else [f"*Median time to approval:* {_duration(wait)}"]),
    ]
    return [header(f"The last {insights.DAYS} days"), section("\n".join(lines))]


def gaps(groups: Sequence[Sequence[str]], hidden: int) -> list[Item]:
    def gap(questions: Sequence[str]) -> Item:
        first, *others = dict.fromkeys(" ".join(question.split()) for question in questions)
        also = [context(f"Also: {escape(' · '.join(others[:3]))}")] if others else []
        return [section(f"*{len(questions):,}×* {escape(first, 2_000)}"), *also]

    note = f"{hidden:,} more are from conversations that you cannot read."
    title = f"Unanswered or voted down in the last {insights.DAYS} days"
    return [*group(title, map(gap, groups)), *([[context(note)]] if hidden else [])]


def _where_and_when(approval: Approval) -> str:
    return f"in {place(approval.channel, approval.private)}, {moment(approval.created_at)}"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7_200 else f"{seconds / 3_600:.1f} h"


def _paginate(items: Sequence[Item]) -> list[list[Block]]:
    pages: list[list[Block]] = [[]]
    size = 0
    for item in items:
        weight = len(json.dumps(item))
        is_full = len(pages[-1]) + len(item) > _BLOCKS_ON_PAGE or size + weight > _BYTES_ON_PAGE
        if pages[-1] and is_full:
            pages.append([])
            size = 0
        pages[-1] += item
        size += weight
    return pages


def _view(name: str, blocks: list[Block]) -> View:
    return {"type": "home", "private_metadata": name, "blocks": blocks}
