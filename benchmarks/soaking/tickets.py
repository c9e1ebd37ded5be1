"""People who ask an MCP server for tickets, each of which takes two of three approvers."""

import asyncio
import random
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from benchmarks.harness import documents
from benchmarks.harness.posts import is_open_card
from benchmarks.soaking.checker import TICKET_QUORUM, Question, Record, Vote
from benchmarks.soaking.people import Crowd, is_settled
from infra.localslack.directory import APPROVERS, BOT
from infra.localslack.errors import Impossible
from infra.localslack.surfaces import Message
from infra.localslack.user import User
from tests.support.desk import CLOSE, Desk, over_http, write_config

_LOOK_SECONDS = 0.2
_TITLE = re.compile(r"^title +(.+)$", re.MULTILINE)
# Each is a series of rounds, and the acts of one round race. A digit names the approver.
_WAYS = {
    "two approve": ["approve0", "approve1"],
    "the last votes race": ["approve0", "approve1 approve2"],
    "one clicks twice": ["approve0 approve0", "approve0"],
    "an edit clears a vote": ["approve0", "edit1", "approve1", "approve2"],
    "an edit races a vote": ["approve0", "edit1 approve2", "approve0"],
    "a rejection races a vote": ["approve0", "reject1 approve2"],
}


@asynccontextmanager
async def serving_tickets(folder: Path, record: Record) -> AsyncIterator[dict[str, object]]:
    """Run a help desk whose calls go into the record, and give the settings that connect it."""
    desk = Desk()
    desk.tools = [desk.tools[0], CLOSE]
    desk.calls = record.tool_calls
    async with over_http(desk.server) as url:
        config = write_config(folder, desk={"url": url})
        yield {"mcp_config": config, "quorum": f"desk.create-ticket={TICKET_QUORUM}"}


async def approve(record: Record, approver: User, card: Message) -> bool:
    """Approve the title that the card shows now. False if the click was not acknowledged."""
    button, [title, *_] = card.button("Approve"), _TITLE.findall(card.content)
    record.votes.append(Vote(card, approver.id, title, time.monotonic()))
    return (await approver.press(card, button)).acknowledged


class Committee:
    def __init__(self, crowd: Crowd, number: int, seed: int) -> None:
        self._crowd = crowd
        self._slack = slack = crowd.slack
        self._dice = random.Random(f"{seed}/tickets/{number}")
        self._channel = f"C0TICKETS{number}"
        ids = [f"UT{number}X{index}" for index in range(4)]
        for id in ids:
            slack.add_person(id, id.title())
        slack.add_channel(self._channel, self._channel.lower(), ids)
        slack.groups[APPROVERS].members |= set(ids[1:])
        self._asker, *self._approvers = map(slack.user, ids)

    async def converse(self) -> None:
        tag = documents.new_tag()
        message = await self._asker.say(f"<@{BOT}> {documents.for_a_ticket(tag)}", self._channel)
        question = Question(tag, message)
        self._crowd.record.threads.append([question])
        way = self._dice.choice([*_WAYS])
        rounds = [*_WAYS[way]]
        self._crowd.acts[f"tickets: {way}"] += 1
        deadline = time.monotonic() + self._crowd.patience
        while time.monotonic() < deadline:
            posts = self._slack.replies(message)
            if is_settled(question, posts, self._slack):
                return
            if rounds and (card := next(filter(is_open_card, posts), None)):
                await asyncio.gather(*(self._act(each, card) for each in rounds.pop(0).split()))
            await asyncio.sleep(_LOOK_SECONDS)

    async def _act(self, act: str, card: Message) -> None:
        kind, approver = act[:-1], self._approvers[int(act[-1])]
        # The card may close, or the modal fail to open, under their hands.
        with suppress(Impossible):
            if kind == "approve":
                await approve(self._crowd.record, approver, card)
                return
            while approver.modal:
                await approver.close_modal()
            await approver.click(card, kind.capitalize())
            if kind == "reject":
                await approver.submit()
            elif (modal := approver.modal) and modal.inputs:
                title = f"{next(iter(modal.inputs.values()))['initial_value']} edited"
                self._crowd.record.votes.append(Vote(card, approver.id, title, time.monotonic()))
                await approver.submit(title)
