"""What admins have set for one channel."""

from dataclasses import dataclass, field
from typing import Any

from psycopg.types.json import Jsonb

from infra.config.settings import Settings
from infra.postgres.database import Queries


@dataclass(frozen=True)
class ChannelSettings:
    channel: str
    is_help: bool = False
    """An admin has made it a help channel. `is_help_channel` has the whole rule."""
    is_told: bool = False
    instructions: str = ""
    experts: list[str] = field(default_factory=list)
    preferred_sources: list[int] = field(default_factory=list)

    def is_help_channel(self, settings: Settings) -> bool:
        is_served = not settings.channels or self.channel in settings.channels
        is_chosen = self.is_help or self.channel in settings.help_channels
        return settings.has_model and is_served and is_chosen


async def of(db: Queries, channel: str) -> ChannelSettings:
    query = "SELECT * FROM channel_settings WHERE channel = %s"
    return await db.one(ChannelSettings, query, [channel]) or ChannelSettings(channel)


async def listed(db: Queries, settings: Settings) -> list[ChannelSettings]:
    """Of every channel that has any, or that VOUCH_HELP_CHANNELS names."""
    stored = await db.all(ChannelSettings, "SELECT * FROM channel_settings ORDER BY channel")
    named = {id: ChannelSettings(id) for id in settings.help_channels}
    return [*(named | {each.channel: each for each in stored}).values()]


async def all_experts(db: Queries) -> list[str]:
    return await db.values("SELECT DISTINCT unnest(experts) FROM channel_settings")


async def mark_told(db: Queries, channel: str) -> bool:
    """False if it has been told before. Whoever else tries waits for this transaction."""
    query = """INSERT INTO channel_settings AS old (channel, is_told) VALUES (%s, true)
               ON CONFLICT (channel) DO UPDATE SET is_told = true WHERE NOT old.is_told"""
    return bool(await db.execute(query, [channel]))


async def change(db: Queries, channel: str, **changes: Any) -> None:
    """Set these fields, and leave the others as they are."""
    query = "INSERT INTO channel_settings (channel) VALUES (%s) ON CONFLICT DO NOTHING"
    await db.execute(query, [channel])
    await db.execute(
        """UPDATE channel_settings
           SET (is_help, is_told, instructions, experts, preferred_sources) = (
               SELECT is_help, is_told, instructions, experts, preferred_sources
               FROM jsonb_populate_record(channel_settings, %s))
           WHERE channel = %s""",
        [Jsonb(changes), channel],
    )
