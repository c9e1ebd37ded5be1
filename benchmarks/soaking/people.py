"""Askers and approvers, with their impatience, their double clicks and their second thoughts."""

import asyncio
import random
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from benchmarks.harness import documents
from benchmarks.harness.posts import buttons_of, is_open_card
from benchmarks.soaking.checker import Consent, Question, Record
from infra.localslack.directory import APPROVERS, BOT
from infra.localslack.errors import Impossible
from infra.localslack.server import LocalSlack
from infra.localslack.surfaces import Message
from infra.localslack.user import User

_CHANNELS = 8
_LOOK_SECONDS = 0.2
_TOPICS = {
    documents.about_documents: 74,
    documents.about_the_web: 20,
    documents.to_run_code: 5,
    documents.to_run_slow_code: 1,
}
_DECISIONS = {"approve": 8, "edit": 3, "reject": 3, "respond": 1, "race": 3, "ignore": 1}


@dataclass(frozen=True)
class Crowd:
    slack: LocalSlack
    record: Record
    acts: Counter[str]
    patience: float
    """Seconds after which an asker leaves a thread that has not answered."""
    plain: bool
    """Ask only what the baseline is built for: by mention, and in channels."""


class Pair:
    """One asker and their approver, who go through one thread after another."""

    def __init__(self, crowd: Crowd, number: int, seed: int) -> None:
        self._crowd = crowd
        self._slack = slack = crowd.slack
        self._dice = random.Random(f"{seed}/{number}")
        self._asker, self._approver = (_new_user(slack, f"U{role}{number}") for role in "QA")
        self._channel = f"C0SOAK{number % _CHANNELS}"
        if self._channel not in slack.channels:
            slack.add_channel(self._channel, self._channel.lower(), [])
        slack.channels[self._channel].members |= {self._asker.id, self._approver.id}
        slack.groups[APPROVERS].members.add(self._approver.id)
        self._seen: set[Message] = set()

    async def converse(self) -> None:
        is_direct = self._chance(0.1) and not self._crowd.plain
        thread: list[Question] = []
        for _ in range(self._dice.randint(1, 6)):
            question = self._write(thread, is_direct)
            if len(thread) == 1 and not is_direct and self._chance(0.15):
                self._crowd.acts["events reordered"] += 1
                await self._send(self._write(thread, is_direct), thread)
            await self._send(question, thread)
            if self._chance(0.75) and not await self._attend(thread):
                return
        await self._attend(thread)

    def _write(self, thread: list[Question], is_direct: bool) -> Question:
        tag = documents.new_tag()
        [topic] = self._dice.choices([*_TOPICS], [*_TOPICS.values()])
        # In a direct message, every approver would get a copy of the card.
        text = (documents.about_documents if is_direct else topic)(tag)
        mentions = not is_direct and (not thread or self._crowd.plain or self._chance(0.3))
        place = thread[0].message if thread else self._asker.dm if is_direct else self._channel
        message = self._asker.write(f"<@{BOT}> {text}" if mentions else text, place)
        if not thread:
            self._crowd.record.threads.append(thread)
        thread.append(Question(tag, message, needs=None if mentions or is_direct else thread[0]))
        return thread[-1]

    async def _send(self, question: Question, thread: list[Question]) -> None:
        question.after = [each for each in thread if each.owed]
        events = question.message.events
        await self._slack.deliver(*self._dice.sample(events, len(events)))
        if self._chance(0.1):
            self._crowd.acts["events repeated"] += 1
            await self._slack.deliver(*events, retry=1)

    async def _attend(self, thread: list[Question]) -> bool:
        """Decide cards until every question has ended. False if that takes too long."""
        deadline = time.monotonic() + self._crowd.patience
        while time.monotonic() < deadline:
            posts = self._slack.replies(thread[0].message)
            for card in [post for post in posts if is_open_card(post) and post not in self._seen]:
                # The card may close, or the modal fail to open, under their hands.
                with suppress(Impossible):
                    await self._decide(card)
            if all(is_settled(question, posts, self._slack) for question in thread):
                return True
            await asyncio.sleep(_LOOK_SECONDS)
        return False

    async def _decide(self, card: Message) -> None:
        [decision] = self._dice.choices([*_DECISIONS], [*_DECISIONS.values()])
        if self._crowd.plain and decision != "race":
            decision = "reject" if decision == "reject" else "approve"
        self._crowd.acts[f"cards: {decision}"] += 1
        if self._chance(0.1) and not self._crowd.plain:
            self._crowd.acts["clicks without the right"] += 1
            await self._asker.click(card, "Approve")
        stored = True
        match decision:
            case "approve":
                stored = await self._approve(card)
            case "edit":
                stored = await self._edit(card)
            case "reject" | "respond":
                stored = await self._decline(card, decision.capitalize())
            case "race":
                clicks = self._decline(card, "Reject"), self._approve(card), self._approve(card)
                stored = any(await asyncio.gather(*clicks, return_exceptions=True))
        if stored:
            self._seen.add(card)
        if not is_open_card(card) and self._chance(0.3):
            self._crowd.acts["late clicks"] += 1
            await self._approver.click(card, "Approve", stale=True)

    async def _approve(self, card: Message) -> bool:
        button = card.button("Approve")
        self._consent(card, card.content.splitlines())
        return (await self._approver.press(card, button)).acknowledged

    async def _edit(self, card: Message) -> bool:
        await self._open_modal(card, "Edit")
        if not (modal := self._approver.modal) or not modal.inputs:
            return False
        text = f"{next(iter(modal.inputs.values()))['initial_value']} # edited"
        self._consent(card, [text])
        return (await self._approver.submit(text)).acknowledged

    async def _decline(self, card: Message, label: str) -> bool:
        acknowledged = await self._open_modal(card, label)
        if "Edit" not in buttons_of(card, ever=True):
            return acknowledged
        return (await self._approver.submit("It is at Gullwing Harbour.")).acknowledged

    async def _open_modal(self, card: Message, label: str) -> bool:
        while self._approver.modal:
            await self._approver.close_modal()
        return (await self._approver.click(card, label)).acknowledged

    def _consent(self, card: Message, lines: list[str]) -> None:
        self._crowd.record.consents.append(Consent(card, lines, time.monotonic()))

    def _chance(self, share: float) -> bool:
        return self._dice.random() < share


def is_settled(question: Question, posts: list[Message], slack: LocalSlack) -> bool:
    """Ended, or given up by Slack without an acknowledgement."""
    if any(map(question.is_ended_by, posts)):
        return True
    tries = 1 + len(slack.delivery.retry_delays)
    return any(
        not each.message.acknowledged
        and all(len(event.attempts) >= tries for event in each.message.events)
        for each in (question, question.needs or question)
    )


def _new_user(slack: LocalSlack, id: str) -> User:
    slack.add_person(id, id.title())
    return slack.user(id)
