"""The Home tab: items, and pages that hold as many as Block Kit allows."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bot.views import handoff, withheld
from bot.views.actions import Button
from bot.views.admin import indexing
from bot.views.approvals import call, votes
from bot.views.approvals import card as card_view
from bot.views.kit.blocks import (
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
    rich,
    section,
    spans,
)
from bot.views.kit.forms import View, asking_first
from infra.approvals.ledger import Card
from infra.conversations.handoffs import Handoff
from infra.conversations.people.preferences import Preferences
from infra.knowledge.saved_answers import SavedAnswer
from infra.text import shorten
from infra.text.catalogue import tr

# Blocks that stay together on one page.
Item = list[Block]

# A view holds 100 blocks and 250 kB. The rest is for the tabs and the page buttons.
_BLOCKS_ON_PAGE = 90
_BYTES_ON_PAGE = 200_000
DIVIDER = {"type": "divider"}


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
            for label, to in ((tr("Previous"), number - 1), (tr("Next"), number + 1))
            if 0 <= to < len(pages)
        )
        where = tr("Page {number} of {count}", number=number + 1, count=len(pages))
        blocks += [context(where), buttons(*turns)]
    return _view(f"{current}:{number}", blocks)


def unavailable(name: str) -> View:
    retry = button(tr("Retry"), Button.HOME_TAB, name or "requests")
    return _view(name, [section(tr("I could not load this page."), retry)])


def group(title: str, items: Iterable[Item]) -> list[Item]:
    first, *rest = [*items] or [[context(tr("None"))]]
    return [[header(title), *first], *rest]


def title(text: str) -> Block:
    """Somebody's words in bold, on one line."""
    return rich("section", spans(shorten(" ".join(text.split()), 500), bold=True))


def settings(chosen: Preferences) -> Item:
    languages = {None: tr("Automatic"), "en": "English", "ko": "한국어"}
    lengths = {"short": tr("Short"), "normal": tr("Normal"), "long": tr("Long")}
    details = [
        tr("Language: {language}", language=languages[chosen.language]),
        tr("Answer length: {length}", length=lengths[chosen.length]),
        *([tr("Model: {model}", model=escape(chosen.model))] if chosen.model else []),
    ]
    change = button(tr("Settings"), Button.SETTINGS, "settings")
    lead = section(tr("Mention me in a channel, or send me a direct message."), change)
    return [lead, context(" · ".join(details))]


def to_decide(card: Card, *, is_shown: bool) -> list[Item]:
    """A batch may take more than a page, so each of its calls is an item."""
    lead = section(f"{_heading(card)}\n{tr('Asked by {who}', who=mention(card.lead.asker))}")
    if not is_shown:
        reject = button(tr("Reject"), Button.REJECT, card.lead.id, "danger")
        return [[lead, context(tr(withheld.DETAILS)), buttons(reject), DIVIDER]]
    approve, *others = votes.choices(card)["elements"]
    # The list moves as others decide, so a click may land on a request that was not read.
    approve = asking_first(approve, tr("Approve this request?"), _gist(card))
    items = [
        call.in_batch(each, in_thread=False) if card.is_batch else call.action(each)
        for each in card.open
    ]
    items[0].insert(0, lead)
    items[-1] += [
        *card_view.terms(card),
        *card_view.at_stake(card),
        buttons(approve, *others),
        DIVIDER,
    ]
    return items


def own_request(card: Card, *, is_shown: bool) -> Item:
    withdraw = button(tr("Withdraw"), Button.WITHDRAW, card.id)
    if card.lead.spec.signs_in:
        return [section(f"{_heading(card)}\n{tr('It waits for you to sign in.')}", withdraw)]
    if card.lead.confirmed:
        waits = tr("It waits for an approver.")
    else:
        waits = tr("It waits for you to send it to the approvers.")
    gist = _gist(card) if is_shown else tr(withheld.DETAILS)
    withdraw = asking_first(withdraw, tr("Withdraw this request?"), gist)
    return [section(f"{_heading(card)}\n{waits}", withdraw), *quoted(gist), *votes.so_far(card)]


def to_answer(asked: Handoff, *, is_shown: bool) -> Item:
    if not is_shown:
        asked = replace(asked, question=tr(withheld.DETAILS))
    answer, close = handoff.choices(asked)["elements"]
    # In a list, a second click would land on the next question.
    close = asking_first(close, tr("Close this question with no answer?"), asked.question)
    return [
        section(handoff.origin(asked)),
        *quoted(shorten(asked.question, 3_000)),
        context(moment(asked.created_at)),
        buttons(answer, close) if is_shown else buttons(close),
        DIVIDER,
    ]


def saved_answer(saved: SavedAnswer) -> Item:
    remove = asking_first(
        button(tr("Remove"), Button.REMOVE_ANSWER, str(saved.id), "danger"),
        tr("Remove this saved answer?"),
        tr(
            "Nobody will get the answer to “{question}” again.",
            question=shorten(saved.question, 200),
        ),
    )
    correct = button(tr("Correct"), Button.CORRECT_ANSWER, str(saved.id))
    return [*saved_text(saved), buttons(correct, remove), DIVIDER]


def saved_text(saved: SavedAnswer) -> list[Block]:
    credit = tr(
        "Saved by {who}, {when}, for {audience}",
        who=mention(saved.author_id),
        when=moment(saved.saved_at),
        audience=indexing.channels(saved.channels),
    )
    return [title(saved.question), *quoted(saved.answer), context(credit)]


def _heading(card: Card) -> str:
    where = place(card.lead.channel, card.lead.private)
    return f"*{escape(card_view.title(card))}* · {where} · {moment(card.lead.created_at)}"


def _gist(card: Card) -> str:
    return shorten(card_view.gist(card), 300).strip() or "…"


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
