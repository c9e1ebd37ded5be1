"""The reindex job, and telling the admin who asked how it goes."""

import time
from contextlib import suppress

import structlog

from bot.services import Services
from bot.slack.client import SlackError
from bot.views import blocks, indexing
from bot.views.blocks import Message
from infra.errors import VouchError
from infra.knowledge.indexing.report import Progress
from infra.postgres import queue
from infra.postgres.database import DatabaseUnavailable, Session

log = structlog.get_logger()

TASK = "reindex"
LOCK = "job:reindex"
# Seconds into the run at which progress is shown. A command's reply address works five times,
# and the report needs one of them.
_PROGRESS_AT = (0, 10, 60)
_NAMES_IN_REPORT = 20


async def request_reindex(
    tx: Session, only: str | None = None, admin: str | None = None, response_url: str | None = None
) -> None:
    # Admins are few and the job is long, so it should not queue behind a burst of questions.
    await queue.enqueue(
        tx, TASK, lock=LOCK, priority=1, only=only, admin=admin, response_url=response_url
    )


async def reindex(
    services: Services,
    session: Session,
    only: str | None,
    admin: str | None,
    response_url: str | None,
) -> None:
    started, due = time.monotonic(), [*_PROGRESS_AT]

    async def show(progress: Progress) -> None:
        if response_url and due and time.monotonic() - started >= due[0]:
            del due[0]
            [message] = blocks.notice(f"{indexing.progress(progress)}…")
            with suppress(SlackError):
                await services.slack.reply_to(response_url, **message, replace_original=True)

    try:
        report = await services.knowledge.reindex(only, show)
        lines = indexing.report(report, _NAMES_IN_REPORT)
    except DatabaseUnavailable:
        raise
    except Exception as error:
        log.error("reindex_failed", exc_info=error)
        reason = str(error) if isinstance(error, VouchError) else "The details are in Vouch's log."
        lines = [f"The reindex failed, and the index is as it was. {reason}"]
    if admin and response_url:
        escaped = [blocks.escape(line, 1_000) for line in lines]
        for page in blocks.messages(escaped[0], blocks.listing(escaped)):
            await _tell(services, admin, response_url, page)


async def _tell(services: Services, admin: str, response_url: str, page: Message) -> None:
    try:
        await services.slack.reply_to(response_url, **page)
    except SlackError:
        # The address lasts half an hour, and a crawl may take longer.
        try:
            await services.slack.tell(admin, **page)
        except SlackError as error:
            log.warning("report_not_sent", reason=str(error))
