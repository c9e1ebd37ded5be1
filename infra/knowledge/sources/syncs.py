"""When each source syncs, and what came of its last sync."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from psycopg.types.json import Jsonb

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.report import SourceReport, SyncProgress
from infra.knowledge.sources import connectors
from infra.postgres.database import Queries

UNITS = {"d": 86_400, "h": 3_600, "m": 60}
USUAL_SECONDS = 900
SITE_SECONDS = 86_400
# How long a source may fail before it is withheld. `withheld_sources` allows as long past a sync.
GRACE_SECONDS = 86_400
HOLD_SECONDS = 86_400
FAILURES_BEFORE_TELLING = 3


def seconds_of(interval: str) -> int:
    """From 30m, 2h or 1d. The word off is 0."""
    if interval.lower() == "off":
        return 0
    if not (match := re.fullmatch(r"([1-9][0-9]{0,3})([dhm])", interval.lower())):
        raise VouchError("Write how often as 30m, 2h, 1d or off.")
    return int(match[1]) * UNITS[match[2]]


def usual_interval(location: str, setting: int | None) -> int | None:
    """For a source whose own was not stated. The setting's 0 stops no connector."""
    if connectors.service_of(location):
        return setting or USUAL_SECONDS
    if setting is None:
        return SITE_SECONDS if connectors.is_crawled(location) else USUAL_SECONDS
    return setting or None


async def follow_setting(db: Queries, settings: Settings) -> None:
    """Give each source that has no interval of its own the usual one."""
    query = """SELECT id, location, every FROM knowledge_sources
               WHERE location IS NOT NULL AND NOT every_stated"""
    for row in await db.all(dict, query):
        if (every := usual_interval(row["location"], settings.reindex_interval)) != row["every"]:
            await db.execute(
                """UPDATE knowledge_sources
                   SET every = %(every)s,
                       due_at = coalesce(synced_at, now()) + %(every)s::int * interval '1 s'
                   WHERE id = %(id)s AND NOT every_stated""",
                {"id": row["id"], "every": every},
            )


async def claim_due(transaction: Queries) -> list[int]:
    """The sources whose time has come. The caller queues their syncs in the same transaction."""
    return await transaction.values(
        """UPDATE knowledge_sources SET due_at = now() + every * interval '1 s'
           WHERE id IN (SELECT id FROM knowledge_sources WHERE due_at <= now()
                        FOR NO KEY UPDATE SKIP LOCKED) RETURNING id"""
    )


async def look_afresh(db: Queries, source_ids: Sequence[int], days: int | None = None) -> None:
    """Have the next sync ask Slack again for its people, and for threads: all, or the recent ones.

    An edit to a reply shows nowhere in a channel's history, so only its event tells of it.
    """
    async with db.transaction() as transaction:
        await transaction.execute("UPDATE knowledge_index SET people_listed_at = NULL")
        await transaction.execute(
            """UPDATE knowledge_documents SET version = NULL
               WHERE source_id IN (SELECT id FROM knowledge_sources
                                   WHERE id = ANY(%s::bigint[]) AND starts_with(location, 'slack:'))
                 AND coalesce(date >= current_date - %s::int, true)""",
            [[*source_ids], days],
        )


async def record_sync(
    db: Queries, settings: Settings, source_id: int, report: SourceReport
) -> None:
    """A source that fails is tried again sooner than usual, and is withheld after its grace."""
    values = {
        "id": source_id,
        "report": Jsonb(report.model_dump(mode="json")),
        "has_credential": connectors.has_credential(settings, report.location),
        "grace": _grace(report),
        "retry": USUAL_SECONDS,
    }
    async with db.transaction() as transaction:
        await transaction.execute("UPDATE knowledge_index SET indexed_at = now()")
        await transaction.execute(
            """UPDATE knowledge_sources
               SET report = %(report)s, synced_at = now(), progress = NULL,
                   due_at = now() + CASE WHEN every > (failures + 1) * %(retry)s
                                         THEN (failures + 1) * %(retry)s
                                         ELSE every END * interval '1 s',
                   failures = failures + 1, failing_since = coalesce(failing_since, now()),
                   withheld_from = least(withheld_from, now() + %(grace)s::int * interval '1 s')
               WHERE id = %(id)s"""
            if report.failure
            else """UPDATE knowledge_sources
                    SET report = %(report)s, synced_at = now(), progress = NULL,
                        due_at = now() + every * interval '1 s',
                        failures = 0, failing_since = NULL, withheld_from = NULL,
                        verified_at = CASE WHEN %(has_credential)s THEN now() END
                    WHERE id = %(id)s""",
            values,
        )


def _grace(report: SourceReport) -> int | None:
    """A site that is merely down is public all the same, so it is never withheld."""
    if report.is_closed:
        return 0
    return None if connectors.is_crawled(report.location) else GRACE_SECONDS


async def share_progress(db: Queries, source_id: int, progress: SyncProgress) -> None:
    await db.execute(
        "UPDATE knowledge_sources SET progress = %s WHERE id = %s",
        [Jsonb(progress.model_dump()), source_id],
    )


async def save_cursor(db: Queries, source_id: int, cursor: str) -> None:
    await db.execute("UPDATE knowledge_sources SET cursor = %s WHERE id = %s", [cursor, source_id])


async def hold_removal(db: Queries, source_id: int, suspect: bool) -> bool:
    """Note whether a listing has lost most of its source, and say if the removal must wait."""
    return bool(
        await db.value(
            """UPDATE knowledge_sources
               SET held_since = CASE WHEN %s AND coalesce(held_since, now())
                                                 > now() - make_interval(secs => %s)
                                     THEN coalesce(held_since, now()) END
               WHERE id = %s RETURNING held_since""",
            [suspect, HOLD_SECONDS, source_id],
        )
    )


async def release_removal(db: Queries, source_id: int) -> bool:
    """Let the next sync remove what is being held back. Says whether anything is."""
    return bool(
        await db.execute(
            """UPDATE knowledge_sources SET held_since = now() - make_interval(secs => %s)
               WHERE id = %s AND held_since IS NOT NULL""",
            [HOLD_SECONDS, source_id],
        )
    )


async def count_failing(db: Queries) -> int:
    return int(await db.value("SELECT count(*) FROM knowledge_sources WHERE failures > 0"))


@dataclass(frozen=True)
class Matters:
    """What admins should know of a source now, and what they were told."""

    source_id: int
    now: list[str]
    told: list[str]


async def changed_matters(db: Queries) -> list[Matters]:
    return await db.all(
        Matters,
        """SELECT id AS source_id, now, told
           FROM knowledge_sources LEFT JOIN withheld_sources USING (id),
                array_remove(ARRAY[doubt || extract(epoch FROM doubted_at),
                                   CASE WHEN reason = 'unverified' THEN reason
                                        WHEN failures >= %s THEN 'failing' END], NULL) AS now
           WHERE now <> told ORDER BY id""",
        [FAILURES_BEFORE_TELLING],
    )


async def note_told(db: Queries, matters: Matters) -> None:
    query = "UPDATE knowledge_sources SET told = %s WHERE id = %s"
    await db.execute(query, [matters.now, matters.source_id])
