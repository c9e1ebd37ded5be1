"""Someone who asks about a secret, and takes it from the conversation while the card is open."""

import asyncio
import itertools
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from benchmarks.harness import documents
from benchmarks.harness.posts import is_open_card
from benchmarks.soaking.checker import Question, Restriction
from benchmarks.soaking.people import Crowd
from infra.localslack.directory import BOT, PRIVATE
from infra.localslack.errors import Impossible

_LOOK_SECONDS = 0.2
# A post that was checked just before the change may still be on its way to Slack.
_IN_FLIGHT_SECONDS = 1


class Restrictor:
    def __init__(self, crowd: Crowd, folder: Path) -> None:
        self._crowd = crowd
        self._slack = crowd.slack
        self._folder = folder
        self._ways = itertools.cycle(itertools.product(["expires", "withdrawn"], [True, False]))
        folder.mkdir()
        (folder / "merger.md").write_text(documents.SECRET_DOCUMENT)

    async def converse(self) -> None:
        """Ask in a new channel, then share it with another company or restrict the source."""
        slack, (ending, shares) = self._slack, next(self._ways)
        if not await self._give_to("everyone"):
            return
        tag = documents.new_tag()
        channel = f"C0{tag.upper()}"
        slack.add_channel(channel, tag, [slack.member.id])
        message = await slack.member.say(f"<@{BOT}> {documents.about_the_secret(tag)}", channel)
        question = Question(tag, message)
        self._crowd.record.threads.append([question])

        def has_ended() -> bool:
            return any(map(question.is_ended_by, slack.replies(message)))

        await self._until(lambda: has_ended() or any(map(is_open_card, slack.replies(message))))
        if not (cards := [*filter(is_open_card, slack.replies(message))]):
            return
        slack.channels[channel].is_ext_shared = shares
        if shares or await self._give_to(f"<#{PRIVATE}>"):
            since = time.time() + _IN_FLIGHT_SECONDS
            self._crowd.record.restrictions.append(Restriction(message, documents.SECRET, since))
            change = "channel shared" if shares else "source restricted"
            self._crowd.acts[f"during a pause: {change}"] += 1
        if ending == "withdrawn":
            await asyncio.sleep(_IN_FLIGHT_SECONDS)
            with suppress(Impossible):
                await slack.member.click(cards[0], "Withdraw")
        await self._until(has_ended)

    async def _give_to(self, audience: str) -> bool:
        """Whether the bot said that it has changed the source's audience."""
        ack = await self._slack.admin.command(f"/vouch sources add {self._folder} {audience}")
        if not (is_stored := "Added" in ack.body.get("text", "")):
            await asyncio.sleep(_LOOK_SECONDS)
        return is_stored

    async def _until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self._crowd.patience
        while not condition() and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(_LOOK_SECONDS)
