"""The job queue, on procrastinate. Every job is safe to run at any time, any number of times."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import procrastinate
import structlog
from procrastinate.jobs import Job
from procrastinate.manager import JobManager

from infra.postgres.database import Database, DatabaseUnavailable, Queries, Session
from infra.telemetry.metrics import FAILURES

log = structlog.get_logger()

Handler = Callable[..., Awaitable[None]]
ADVANCE = "advance"
# The default of five seconds stalls jobs that waited for their lock.
POLL_SECONDS = 0.25
# A job takes its advisory lock within this time of being fetched.
ABANDONED_SECONDS = 3
SHUTDOWN_SECONDS = 8
LONGEST_BACKOFF_SECONDS = 30


class Postponed(Exception):
    """Run this job again later, holding no worker meanwhile."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


def backoff(failures: int) -> float:
    return min(0.5 * 2.0 ** min(failures, 10), LONGEST_BACKOFF_SECONDS)


async def enqueue(tx: Session, task: str, *, lock: str, priority: int = 0, **args: Any) -> None:
    """Queue a job in the caller's transaction. Jobs that share a lock run one at a time."""
    await _defer(tx, [_job(task, lock, priority, args)])


async def wake(tx: Session, thread_id: str) -> None:
    await wake_all(tx, {thread_id: 0})


async def wake_all(tx: Session, priorities: Mapping[str, int]) -> None:
    jobs = [_job(ADVANCE, id, priority, {"thread_id": id}) for id, priority in priorities.items()]
    await _defer(tx, jobs)


def _job(task: str, lock: str, priority: int, args: dict[str, Any]) -> Job:
    return Job(
        id=None,
        queue="vouch",
        lock=lock,
        queueing_lock=None,
        priority=priority,
        task_name=task,
        task_kwargs=args,
    )


async def _defer(tx: Session, jobs: list[Job]) -> None:
    await JobManager(procrastinate.PsycopgConnector()).batch_defer_jobs_async(jobs, tx.connection)


async def requeue_abandoned(db: Queries) -> int:
    """Replace the jobs that are marked as running though nobody holds their advisory lock.

    The lock dies with its process, so this finds a killed job sooner than heartbeats would. It
    also finds a live worker's job whose end could not be recorded while Postgres was down.
    """
    async with db.transaction() as tx:
        abandoned = await tx.all(
            dict,
            """WITH running AS MATERIALIZED (
                   SELECT id, lock FROM procrastinate_jobs AS job WHERE status = 'doing'
                     AND NOT EXISTS (SELECT FROM procrastinate_events WHERE job_id = job.id
                                       AND at > now() - make_interval(secs => %s)))
               DELETE FROM procrastinate_jobs WHERE id = ANY(ARRAY(
                   SELECT id FROM running
                   WHERE pg_try_advisory_xact_lock(hashtextextended(lock, 0))))
               RETURNING task_name, lock, priority, args""",
            [ABANDONED_SECONDS],
        )
        for job in abandoned:
            await enqueue(
                tx, job["task_name"], lock=job["lock"], priority=job["priority"], **job["args"]
            )
    return len(abandoned)


async def is_queued(db: Queries, lock: str) -> bool:
    return bool(await db.value("SELECT 1 FROM procrastinate_jobs WHERE lock = %s LIMIT 1", [lock]))


@dataclass(frozen=True)
class Backlog:
    jobs: int
    oldest_seconds: float


async def backlog(db: Queries) -> Backlog:
    [due] = await db.all(
        Backlog,
        """SELECT count(*) AS jobs, coalesce(extract(epoch FROM now() - min(
                      (SELECT max(at) FROM procrastinate_events WHERE job_id = job.id))), 0)::float
                  AS oldest_seconds
           FROM procrastinate_jobs AS job
           WHERE status = 'todo' AND coalesce(scheduled_at, now()) <= now()""",
    )
    return due


class _AlwaysRetry(procrastinate.BaseRetryStrategy):
    """A job stands for work that someone was promised, so none is ever dropped."""

    def get_retry_decision(
        self, *, exception: BaseException, job: Job
    ) -> procrastinate.RetryDecision:
        match exception:
            case Postponed(seconds=seconds):
                pass
            case asyncio.CancelledError():
                seconds = 0
            case _:
                if isinstance(exception, DatabaseUnavailable):
                    FAILURES.labels("postgres").inc()
                log.error("job_failed", task=job.task_name, lock=job.lock, exc_info=exception)
                seconds = backoff(job.attempts)
        return procrastinate.RetryDecision(retry_at=datetime.now(UTC) + timedelta(seconds=seconds))


async def work(
    queue_db: Database, jobs_db: Database, handlers: Mapping[str, Handler], concurrency: int
) -> None:
    """Run jobs until cancelled. A handler gets a session that holds the job's advisory lock.

    procrastinate's own lock lapses when a job is wrongly taken for dead. This one does not, and
    whatever is written through the session fails once the lock is lost.
    """
    app = procrastinate.App(connector=procrastinate.PsycopgConnector())

    async def run(context: procrastinate.JobContext, /, **args: Any) -> None:
        job = context.job
        async with jobs_db.session() as session, session.try_lock(str(job.lock)) as locked:
            if not locked:
                raise Postponed(POLL_SECONDS)
            await handlers[job.task_name](session, **args)

    for name in handlers:
        app.task(name=name, pass_context=True, retry=_AlwaysRetry())(run)

    await app.open_async(queue_db.pool)
    task = asyncio.current_task()
    while task and not task.cancelling():
        try:
            await app.run_worker_async(
                concurrency=concurrency,
                fetch_job_polling_interval=POLL_SECONDS,
                shutdown_graceful_timeout=SHUTDOWN_SECONDS,
                delete_jobs="always",
                install_signal_handlers=False,
            )
        except Exception as error:
            # procrastinate's worker ends at its first database error.
            FAILURES.labels("postgres").inc()
            log.warning("worker_stopped", exc_info=error)
        await asyncio.sleep(POLL_SECONDS)
