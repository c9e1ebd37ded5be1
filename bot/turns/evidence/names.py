"""People and channels by name, where Slack's text gives only their ids."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass

from bot.slack.client import SlackRefused
from bot.slack.directory import Directory
from bot.slack.ids import is_user, is_workflow
from infra.knowledge.types import Scope

# Each costs a call, and Slack allows about a hundred a minute.
MOST_NAMES = 40
_REFERENCE = re.compile(r"(?<=[@#])[A-Z0-9_]+")


@dataclass(frozen=True)
class Names:
    by_id: dict[str, str]

    def of(self, id: str) -> str:
        return self.by_id.get(id, id)

    def put_in(self, text: str) -> str:
        return _REFERENCE.sub(lambda id: self.of(id[0]), text) if self.by_id else text


async def look_up(directory: Directory, ids: Iterable[str], scope: Scope) -> Names:
    """Another channel is named only if it is public, and only to members."""

    async def name_of(id: str) -> str:
        try:
            if is_user(id) or is_workflow(id):
                return (await directory.person(id)).name
            channel = await directory.channel(id)
        except SlackRefused:
            return id
        may_know = id == scope.channel or (scope.members and not channel.private)
        return channel.name if may_know and channel.name else id

    wanted = [*dict.fromkeys(filter(None, ids))][:MOST_NAMES]
    return Names(dict(zip(wanted, await asyncio.gather(*map(name_of, wanted)), strict=True)))
