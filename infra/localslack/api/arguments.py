"""A call's arguments, whether they came as JSON, a form or a query string."""

import json
from collections.abc import Sequence
from typing import Any, Self, TypeVar

from aiohttp import web

from infra.localslack.directory import BOT, Channel, Json
from infra.localslack.errors import ApiError
from infra.localslack.workspace import Workspace

_STRUCTURED = ("blocks", "chunks", "files", "metadata", "view")
Item = TypeVar("Item")


class Arguments(dict[str, Any]):
    @classmethod
    async def read(cls, request: web.Request) -> Self:
        try:
            is_json = request.content_type == "application/json" and await request.read()
            body = await request.json() if is_json else await request.post()
            args = cls({k: v for k, v in {**request.query, **body}.items() if v is not None})
            for name in _STRUCTURED:
                if isinstance(args.get(name), str):
                    args[name] = json.loads(args[name])
        except (ValueError, TypeError):
            raise ApiError("invalid_json") from None
        return args

    def __missing__(self, name: str) -> Any:
        raise ApiError("invalid_arguments", f"missing required field: {name}")

    def flag(self, name: str) -> bool:
        return self.get(name) in (True, "1", "true")

    def channel(self, workspace: Workspace, name: str = "channel") -> Channel:
        """A private conversation that the bot is not in does not exist for it."""
        channel = workspace.channels.get(self[name])
        if channel is None or (channel.type != "channel" and BOT not in channel.members):
            raise ApiError("channel_not_found")
        return channel

    def joined_channel(self, workspace: Workspace, name: str = "channel") -> Channel:
        channel = self.channel(workspace, name)
        if BOT not in channel.members:
            raise ApiError("not_in_channel")
        return channel

    def page(self, items: Sequence[Item], default: int) -> tuple[Sequence[Item], Json]:
        cursor = self.get("cursor") or "at:0"
        if not cursor.removeprefix("at:").isdecimal():
            raise ApiError("invalid_cursor")
        start = int(cursor.removeprefix("at:"))
        end = start + min(int(self.get("limit") or default), 1_000)
        more = end < len(items)
        next_cursor = f"at:{end}" if more else ""
        return items[start:end], {
            "has_more": more,
            "response_metadata": {"next_cursor": next_cursor},
        }
