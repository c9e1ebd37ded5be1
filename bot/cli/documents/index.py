"""vouch index"""

import re
import time
from collections.abc import Sequence

from bot.changes import sources
from bot.changes.configured import apply_setting
from bot.changes.source_options import SourceOptions
from bot.cli.terminal import confirm, operator, say
from bot.slack.client import SlackError, open_slack
from bot.views.admin import indexing
from infra.config.settings import CHANNEL_ID, Settings
from infra.errors import VouchError
from infra.knowledge.knowledge import open_knowledge
from infra.knowledge.languages import language_advice
from infra.knowledge.report import Report, SyncProgress
from infra.knowledge.sources import source_store
from infra.knowledge.sources.connectors import can_mirror
from infra.knowledge.sources.syncs import look_afresh, seconds_of
from infra.knowledge.types import MIRROR, Audience
from infra.postgres.database import Database, Session
from infra.postgres.store import open_store

_PROGRESS_SECONDS = 3


async def index(
    settings: Settings,
    locations: Sequence[str],
    channels: tuple[str, ...],
    everyone: bool,
    mirror: bool,
    base_url: str | None,
    every: str | None = None,
) -> None:
    seconds = seconds_of(every) if every else None
    channels = tuple(id.strip() for listed in channels for id in listed.split(","))
    if wrong := [id for id in channels if not re.fullmatch(CHANNEL_ID, id)]:
        raise VouchError(f"{wrong[0]!r} is not a channel id, such as C012ABCDE.")
    audience = Audience(channels=channels or None) if channels or everyone else None
    audience = MIRROR if mirror else audience
    await _warn_of_public(settings, channels)
    async with open_store(settings) as db:
        async with db.transaction() as tx:
            named = [
                await _add(tx, settings, SourceOptions(location, audience, base_url, seconds))
                for location in locations
            ]
            # This shell may simply lack the setting that the bot has.
            for location in await apply_setting(tx, settings, is_whole=bool(settings.sources)):
                say(
                    f"{location} is in VOUCH_SOURCES, but was removed. To add it again, name it "
                    "to `vouch index`.",
                    err=True,
                )
        listed = await source_store.list_sources(db)
        await look_afresh(db, named or [source.id for source in listed])
        for source in listed:
            for outer in await source_store.sources_opened_by(db, source):
                say(indexing.opening(source, outer), err=True)
        _require_success(await sync(settings, db))


async def _add(tx: Session, settings: Settings, options: SourceOptions) -> int:
    try:
        added = await sources.add(tx, settings, operator(), options, guarded=False)
    except sources.AudienceNeeded as error:
        suggested = "--mirror (suggested), " * can_mirror(error.source.location)
        how = f"Say who may see it, with {suggested}--channel ID or --everyone."
        raise VouchError(f"{error} {how}") from None
    for remark in added.remarks:
        say(remark, err=True)
    return added.source.id


async def _warn_of_public(settings: Settings, channels: Sequence[str]) -> None:
    public, unknown = [], []
    async with open_slack(settings) as slack:
        for id in channels:
            try:
                channel = slack.token and (await slack.conversations_info(channel=id))["channel"]
            except SlackError:
                channel = None
            if not channel:
                unknown.append(id)
            elif not (channel.get("is_private") or channel.get("is_im")):
                public.append(f"#{channel['name']}")
    warning = "Any member can join or read a public channel, so that restricts nothing."
    if unknown:
        say(f"Slack did not say whether {', '.join(unknown)} is private. {warning}", err=True)
    if public:
        confirm(f"Public: {', '.join(public)}. {warning}")


async def confirm_audiences(settings: Settings, names: Sequence[str]) -> None:
    """Of those sources, or of all that wait for it."""
    async with open_store(settings) as db:
        named = [await source_store.find_source(db, name) for name in names]
        waiting = [each for each in named or await source_store.list_sources(db) if each.doubt]
        if not waiting:
            say("No audience waits to be confirmed.")
            return
        lines = [f"{indexing.grant(each)}. {indexing.standing(each)}" for each in waiting]
        change = "To change one instead, give it --channel ID, --everyone, --mirror or --remove."
        confirm("\n".join([*lines, change]))
        async with db.transaction() as tx:
            for source in waiting:
                await sources.confirm_audience(tx, operator(), source)
    say(f"Audiences confirmed: {len(waiting):,}.")


async def confirm_removals(settings: Settings, names: Sequence[str]) -> None:
    async with open_store(settings) as db:
        async with db.transaction() as tx:
            for name in names:
                await sources.confirm_removal(tx, operator(), name)
        _require_success(await sync(settings, db))


async def embed_again(settings: Settings) -> None:
    async with open_store(settings) as db:
        async with open_knowledge(settings, db) as knowledge:
            await (await knowledge.index()).vectors.forget(db)
        _require_success(await sync(settings, db))


def _require_success(report: Report) -> None:
    if not report.sources:
        say("There are no sources yet. Name a folder, a file or a URL, or set VOUCH_SOURCES.")
    if report.failed:
        raise VouchError(f"Sources that could not be read: {len(report.failed)}.")


async def remove_sources(settings: Settings, names: Sequence[str]) -> None:
    async with open_store(settings) as db:
        lines = []
        for name in names:
            source = await source_store.find_source(db, name)
            lines.append(f"Documents to remove with {source.location}: {source.documents:,}.")
            lines += indexing.reopening(await source_store.opened_without(db, source))
        confirm("\n".join(lines))
        async with db.transaction() as tx:
            removed = [await sources.remove(tx, operator(), name) for name in names]
    say(f"Removed {', '.join(source.location for source in removed)}.")


async def sync(settings: Settings, db: Database, names: int | None = None) -> Report:
    """Reindex with progress on standard error, and print the report."""
    shown_at: dict[tuple[str, str | None], float] = {}

    async def show(progress: SyncProgress) -> None:
        step, now = (progress.stage, progress.source), time.monotonic()
        if step not in shown_at or now - shown_at[step] >= _PROGRESS_SECONDS:
            shown_at[step] = now
            say(f"{indexing.progress(progress)}…", err=True, dim=True)

    async with open_knowledge(settings, db) as knowledge:
        report = await knowledge.reindex(progress=show)
    say("\n".join(indexing.report(report, names)))
    for line in indexing.withheld(await source_store.list_sources(db)):
        say(line)
    if advice := await language_advice(settings, db):
        say(advice)
    return report
