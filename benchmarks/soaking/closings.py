"""People who have tickets closed: several with one card, or one by one under a grant."""

import asyncio
import itertools
import random
import time
from collections.abc import Callable
from contextlib import suppress

from benchmarks.harness import documents
from benchmarks.harness.posts import is_open_card
from benchmarks.soaking.checker import Question
from benchmarks.soaking.people import Crowd, is_settled
from infra.localslack.directory import APPROVERS, BOT
from infra.localslack.errors import Impossible
from infra.localslack.surfaces import Message
from infra.localslack.user import User

_LOOK_SECONDS = 0.2
_tickets = itertools.count(1_000)


class Closer:
    """A card that nobody here decides expires, so whatever it asked for must never run."""

    def __init__(self, crowd: Crowd, number: int, seed: int) -> None:
        self._crowd = crowd
        self._slack = slack = crowd.slack
        self._dice = random.Random(f"{seed}/closings/{number}")
        self._channel = f"C0CLOSINGS{number}"
        ids = [f"UC{number}X{index}" for index in range(3)]
        for id in ids:
            slack.add_person(id, id.title())
        slack.add_channel(self._channel, self._channel.lower(), ids)
        self._asker, self._colleague, self._approver = map(slack.user, ids)
        self._thread: list[Question] = []

    async def converse(self) -> None:
        self._slack.groups[APPROVERS].members.add(self._approver.id)
        self._thread = []

        # The card may close, or the modal fail to open, under their hands.
        with suppress(Impossible):
            await self._dice.choice([self._batch, self._grant])()
        await self._until(self._has_ended)

    async def _batch(self) -> None:
        tickets = [*itertools.islice(_tickets, 3)]
        if not (card := await self._ask(self._asker, *tickets)):
            return
        if self._dice.random() < 0.5:
            await self._approver.click(card, "Strike out", nth=1)
            await self._until(lambda: card.buttons.count("Strike out") < len(tickets))
            del tickets[1]
        self._crowd.acts[f"batches: {len(tickets)} of 3 approved"] += 1
        self._allow(*tickets)
        await asyncio.gather(*(self._approver.click(card, "Approve") for _ in range(2)))

    async def _grant(self) -> None:
        first, second, uncovered = itertools.islice(_tickets, 3)
        if not (card := await self._ask(self._asker, first)):
            return
        while self._approver.modal:
            await self._approver.close_modal()
        await self._approver.click(card, "Allow in this thread…")
        self._allow(first, second)
        await self._approver.submit({"id": "Any value", "queue": "Any value"})
        await self._until(self._has_ended)
        had_card = await self._ask(self._asker, second)
        self._crowd.acts["grants: used"] += not had_card
        await self._until(self._has_ended)
        if self._dice.random() < 0.5:
            self._crowd.acts["grants: tried by someone else"] += 1
            await self._ask(self._colleague, uncovered)
        else:
            self._crowd.acts["grants: tried after the granter left"] += 1
            self._slack.groups[APPROVERS].members.remove(self._approver.id)
            await self._ask(self._asker, uncovered)

    async def _ask(self, asker: User, *tickets: int) -> Message | None:
        """The card that it leads to, if any."""
        tag, thread = documents.new_tag(), self._thread
        text = f"<@{BOT}> {documents.to_close(tag, *tickets)}"
        message = asker.write(text, thread[0].message if thread else self._channel)
        if not thread:
            self._crowd.record.threads.append(thread)
        thread.append(Question(tag, message))
        await self._slack.deliver(*message.events)

        def card() -> Message | None:
            cards = filter(is_open_card, self._slack.replies(thread[0].message))
            return next((each for each in cards if tag in str(each.blocks)), None)

        await self._until(lambda: bool(card()) or self._has_ended())
        return card()

    def _allow(self, *tickets: int) -> None:
        self._crowd.record.may_close |= dict.fromkeys(tickets, time.monotonic())

    def _has_ended(self) -> bool:
        posts = self._slack.replies(self._thread[0].message)
        return all(is_settled(question, posts, self._slack) for question in self._thread)

    async def _until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self._crowd.patience
        while not condition() and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(_LOOK_SECONDS)
