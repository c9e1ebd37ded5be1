"""The promises, judged only by what people did and what Slack, the search and the sandbox got."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, Literal

from benchmarks.harness.documents import tag_in
from benchmarks.harness.posts import (
    buttons_of,
    is_card,
    is_draft,
    is_ending,
    is_open_card,
    shown_at,
)
from infra.conversations.turns.inbox import turn_id
from infra.localslack.directory import BOT
from infra.localslack.server import LocalSlack
from infra.localslack.surfaces import Message

Kind = Literal["lost", "doubled", "out of order", "unapproved", "stuck", "leaked"]
KINDS: tuple[Kind, ...] = ("lost", "doubled", "out of order", "unapproved", "stuck", "leaked")
TICKET_QUORUM = 2
_NOT_APPROVED = ("Rejected by", "Answered by", "Withdrawn by", "expired")


@dataclass(frozen=True)
class Violation:
    kind: Kind
    thread_id: str
    detail: str


@dataclass(eq=False)
class Question:
    tag: str
    message: Message
    after: Sequence["Question"] = ()
    """The questions that had been acknowledged before this one was sent."""
    needs: "Question | None" = None
    """The mention without which this message is not meant for the bot."""

    @property
    def owed(self) -> bool:
        return self.message.acknowledged and (self.needs is None or self.needs.owed)

    def is_ended_by(self, post: Message) -> bool:
        """An answer repeats the tag. An error does not, but its button names the message."""
        if not is_ending(post):
            return False
        if tag := tag_in(post.text):
            return tag == self.tag
        return turn_id(self.message.channel, self.message.ts) in buttons_of(post).values()


@dataclass(frozen=True)
class Consent:
    """An approver's click on a card that they saw open, or their edit of it."""

    card: Message
    lines: Sequence[str]
    at: float


@dataclass(frozen=True)
class Vote:
    """One person's approval of a ticket with that title."""

    card: Message
    voter: str
    title: str
    at: float


@dataclass(frozen=True)
class Restriction:
    """From `since`, by Slack's clock, the question's thread may no longer be shown the text."""

    question: Message
    text: str
    since: float


@dataclass
class Record:
    threads: list[list[Question]] = field(default_factory=list)
    consents: list[Consent] = field(default_factory=list)
    searches: Sequence[tuple[str, float]] = ()
    programs: Sequence[tuple[str, float]] = ()
    restrictions: list[Restriction] = field(default_factory=list)
    votes: list[Vote] = field(default_factory=list)
    may_close: dict[int, float] = field(default_factory=dict)
    """Since when an approval or a grant has covered the closing of each ticket."""
    tool_calls: list[tuple[str, dict[str, Any], float]] = field(default_factory=list)

    @property
    def questions(self) -> list[Question]:
        return [question for thread in self.threads for question in thread]


def check(slack: LocalSlack, record: Record) -> list[Violation]:
    """Call this once the faults have stopped and the bot has had time to catch up."""
    return [
        *(each for thread in record.threads for each in _check_thread(slack, thread)),
        *_check_cards(slack),
        *_check_actions(record),
        *_check_opened(record),
        *_check_closed(record),
        *_check_restrictions(slack, record),
    ]


def _check_thread(slack: LocalSlack, questions: list[Question]) -> Iterator[Violation]:
    thread_id = questions[0].message.thread_id
    posts = slack.replies(questions[0].message)
    endings = {question: [*filter(question.is_ended_by, posts)] for question in questions}
    for question, found in endings.items():
        if question.owed and not found:
            yield Violation("lost", thread_id, f"{question.tag} never ended")
        if len(found) > 1:
            yield Violation("doubled", thread_id, f"{question.tag} ended {len(found)} times")
    for first, second in combinations((each for each in questions if endings[each]), 2):
        is_known = first in second.after or first is second.needs
        if is_known and endings[first][0].ts > endings[second][0].ts:
            yield Violation("out of order", thread_id, f"{second.tag} overtook {first.tag}")
    if any(map(is_draft, posts)):
        yield Violation("stuck", thread_id, "a draft was left standing")


def _check_cards(slack: LocalSlack) -> Iterator[Violation]:
    cards = [m for m in slack.messages.values() if m.user == BOT and not m.deleted and is_card(m)]
    shown: Counter[tuple[str, str | None]] = Counter()
    for card in cards:
        # A card's text is taken back once its source is restricted.
        tag = tag_in(str([*card.earlier_blocks, card.blocks]))
        shown[card.channel, tag] += 1
        if shown[card.channel, tag] == 2:
            yield Violation("doubled", card.thread_id, f"{tag} got a second card")
        if is_open_card(card):
            yield Violation("stuck", card.thread_id, f"the card of {tag} never closed")


def _check_restrictions(slack: LocalSlack, record: Record) -> Iterator[Violation]:
    for restriction in record.restrictions:
        for post in slack.replies(restriction.question):
            late = shown_at(post) - restriction.since
            if late > 0 and restriction.text in f"{post.text} {post.blocks}":
                detail = f"{restriction.text} was posted {late:.1f} s late: {post.content[:80]}"
                yield Violation("leaked", post.thread_id, detail)


def _check_closed(record: Record) -> Iterator[Violation]:
    calls = [(sent["id"], at) for tool, sent, at in record.tool_calls if tool == "close-ticket"]
    for ticket, at in calls:
        if at < record.may_close.get(ticket, math.inf):
            yield Violation("unapproved", "", f"ticket {ticket} was closed without leave")
    for ticket, count in Counter(ticket for ticket, _ in calls).items():
        if count > 1:
            yield Violation("doubled", "", f"ticket {ticket} was closed {count} times")


def _check_opened(record: Record) -> Iterator[Violation]:
    votes = defaultdict(list)
    for vote in record.votes:
        if not any(words in vote.card.text for words in _NOT_APPROVED):
            votes[vote.title].append(vote)
    called = set()
    for tool, arguments, at in record.tool_calls:
        if tool != "create-ticket":
            continue
        title = arguments["title"]
        if len({vote.voter for vote in votes[title] if vote.at < at}) < TICKET_QUORUM:
            yield Violation("unapproved", "", f"{title!r} ran without its quorum")
        if tag_in(title) in called:
            yield Violation("doubled", "", f"{title!r} ran again")
        called.add(tag_in(title))


def _check_actions(record: Record) -> Iterator[Violation]:
    consents = defaultdict(list)
    for consent in record.consents:
        if not any(words in consent.card.text for words in _NOT_APPROVED):
            for line in consent.lines:
                consents[line].append(consent.at)
    thread_of = {question.tag: question.message.thread_id for question in record.questions}

    def violation(kind: Kind, text: str, problem: str) -> Violation:
        return Violation(kind, thread_of.get(tag_in(text) or "", ""), f"{text!r} {problem}")

    for text, at in [*record.searches, *record.programs]:
        if not any(given < at for given in consents[text]):
            yield violation("unapproved", text, "ran without an approval")
    # A search that was cut off may be sent again. A program may not, nor both sides of an edit.
    actions = [*{text for text, _ in record.searches}, *(text for text, _ in record.programs)]
    for tag, count in Counter(map(tag_in, actions)).items():
        if count > 1:
            yield violation("doubled", tag or "", f"led to {count} actions")
