"""The job queue, on procrastinate. Every job is safe to run at any time, any number of times."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import procrastinate
import structlog
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job
from procrastinate.manager import JobManager
from psycopg.errors import RaiseException
from psycopg.types.json import Jsonb

from infra.postgres.database import (
    Database,
    DatabaseUnavailable,
    Queries,
    Session,
    lock_key,
    translated_errors,
)
from infra.retry import is_cancelled, rest
from infra.telemetry.metrics import FAILURES

log = structlog.get_logger()

Handler = Callable[..., Awaitable[None]]
ADVANCE = "advance"
# Deliveries have a queue and workers of their own, so that they never wait for a turn.
DELIVER = "deliver"
# So has periodic work, whose tasks are all named after their queue.
PERIODIC = "periodic"
# So has what nobody waits for, so that it never takes the worker of someone who does.
UNCALLED = "uncalled"
ADVANCE_UNCALLED = f"{UNCALLED}:{ADVANCE}"
_MAIN_QUEUE = "vouch"
# A delayed job holds up those of its lock, unless their priority is higher.
LAST = -(2**31)
# The default of five seconds stalls jobs that waited for their lock.
POLL_SECONDS = 0.25
# A job takes its advisory lock within this time of being fetched.
ABANDONED_SECONDS = 3
RESCUE_SECONDS = 1
YIELD_SECONDS = 1
SHUTDOWN_SECONDS = 8
LONGEST_BACKOFF_SECONDS = 30


class Postponed(Exception):
    """Run this job again later, holding no worker meanwhile."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


@dataclass(frozen=True)
class Periodic:
    cron: str
    run: Callable[[], Awaitable[None]]


def backoff(failures: int) -> float:
    return min(0.5 * 2.0 ** min(failures, 10), LONGEST_BACKOFF_SECONDS)


async def enqueue(tx: Session, task: str, *, lock: str, priority: int = 0, **args: Any) -> None:
    """Queue a job in the caller's transaction. Jobs that share a lock run one at a time."""
    await _defer(tx, [_job(task, lock, priority, args)])


async def wake(tx: Session, thread_id: str) -> None:
    """Have a thread's cards redrawn at once, and its turn taken on when a worker is free."""
    args = {"thread_id": thread_id}
    delivery = _job(DELIVER, delivery_lock(thread_id), 0, args)
    await _defer(tx, [delivery, _job(ADVANCE, thread_id, 0, args)])


async def wake_all(tx: Session, priorities: Mapping[str, int]) -> None:
    jobs = [_job(ADVANCE, id, priority, {"thread_id": id}) for id, priority in priorities.items()]
    await _defer(tx, jobs)


async def wake_uncalled(tx: Session, thread_id: str) -> None:
    """Its priority puts it behind a called turn of the same thread, and ahead of a rehearsal."""
    await enqueue(tx, ADVANCE_UNCALLED, lock=thread_id, priority=LAST + 1, thread_id=thread_id)


def delivery_lock(thread_id: str) -> str:
    """The lock under which a thread's cards are drawn and its posts are sent."""
    return f"{DELIVER}:{thread_id}"


async def deliver_later(tx: Session, thread_id: str, seconds: float) -> None:
    """Queue a thread's delivery, unless one is queued already."""
    lock = delivery_lock(thread_id)
    if not await is_waiting(tx, lock):
        job = _job(DELIVER, lock, LAST, {"thread_id": thread_id})
        await _defer(tx, [job.evolve(scheduled_at=_after(seconds))])


def _after(seconds: float) -> datetime:
    return datetime.now(UTC) + timedelta(seconds=seconds)


def _queue_of(task: str) -> str:
    queue = task.partition(":")[0]
    return queue if queue in (DELIVER, PERIODIC, UNCALLED) else _MAIN_QUEUE


def _job(task: str, lock: str, priority: int, args: dict[str, Any]) -> Job:
    return Job(
        id=None,
        queue=_queue_of(task),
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
            f"""WITH running AS MATERIALIZED (
                   SELECT id, lock FROM procrastinate_jobs AS job WHERE status = 'doing'
                     AND NOT EXISTS (SELECT FROM procrastinate_events WHERE job_id = job.id
                                       AND at > now() - make_interval(secs => %s)))
               DELETE FROM procrastinate_jobs WHERE id = ANY(ARRAY(
                   SELECT id FROM running
                   WHERE pg_try_advisory_xact_lock({lock_key("lock")})))
               RETURNING task_name, lock, priority, args""",
            [ABANDONED_SECONDS],
        )
        for job in abandoned:
            await enqueue(
                tx, job["task_name"], lock=job["lock"], priority=job["priority"], **job["args"]
            )
    return len(abandoned)


async def rescue_jobs(db: Queries) -> None:
    """Requeue abandoned jobs until cancelled. This is no job itself, since none would rescue it."""
    while not is_cancelled():
        try:
            if jobs := await requeue_abandoned(db):
                log.warning("jobs_requeued", jobs=jobs)
        except Exception as error:
            log.error("jobs_not_requeued", exc_info=error)
        await rest(RESCUE_SECONDS)


async def is_waiting(db: Queries, lock: str, **args: Any) -> bool:
    """Whether a job with that lock, and those arguments among its own, has yet to begin."""
    query = """SELECT true FROM procrastinate_jobs
               WHERE lock = %s AND status = 'todo' AND args @> %s LIMIT 1"""
    return bool(await db.value(query, [lock, Jsonb(args)]))


async def yield_to_turns(db: Queries) -> None:
    """Postpone the caller's job while a turn that somebody waits for has no worker."""
    query = """SELECT true FROM procrastinate_jobs WHERE task_name = %s AND status = 'todo'
                 AND coalesce(scheduled_at, now()) <= now() LIMIT 1"""
    if await db.value(query, [ADVANCE]):
        raise Postponed(YIELD_SECONDS)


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
           WHERE status = 'todo' AND coalesce(scheduled_at, now()) <= now()
             AND queue_name <> ALL(%s)""",
        [[PERIODIC, UNCALLED]],
    )
    return due


class _AlwaysRetry(procrastinate.BaseRetryStrategy):
    """A job stands for work that someone was promised, so none is ever dropped."""

    def get_retry_decision(
        self, *, exception: BaseException, job: Job
    ) -> procrastinate.RetryDecision:
        gives_way = job.task_name == DELIVER
        match exception:
            case Postponed(seconds=seconds):
                pass
            case asyncio.CancelledError():
                seconds = 0
            case _:
                if isinstance(exception, DatabaseUnavailable):
                    FAILURES.labels("postgres").inc()
                else:
                    gives_way = True
                log.error("job_failed", task=job.task_name, lock=job.lock, exc_info=exception)
                seconds = backoff(job.attempts)
        priority = LAST if gives_way else None
        return procrastinate.RetryDecision(retry_at=_after(seconds), priority=priority)


class _LockingManager(JobManager):
    """Holds a job's advisory lock until its end is recorded, so that it never looks abandoned."""

    def __init__(self, connector: procrastinate.BaseConnector, jobs_db: Database) -> None:
        super().__init__(connector)
        self._db = jobs_db
        self._held: dict[int | None, AsyncExitStack] = {}

    async def lock(self, job: Job) -> Session:
        held = self._held[job.id] = AsyncExitStack()
        session = await held.enter_async_context(self._db.session())
        if not await held.enter_async_context(session.try_lock(str(job.lock))):
            raise Postponed(POLL_SECONDS)
        return session

    async def finish_job(self, job: Job, *args: Any, **kwargs: Any) -> None:
        async with self._ending(job):
            await super().finish_job(job, *args, **kwargs)

    async def retry_job(self, job: Job, *args: Any, **kwargs: Any) -> None:
        async with self._ending(job):
            await super().retry_job(job, *args, **kwargs)

    @asynccontextmanager
    async def _ending(self, job: Job) -> AsyncIterator[None]:
        try:
            async with self._held.pop(job.id, AsyncExitStack()):
                yield
        except (ConnectorException, DatabaseUnavailable) as error:
            # Either the job has been requeued, or it will be once Postgres is back.
            if not isinstance(error.__cause__, RaiseException):
                log.warning("job_end_not_recorded", lock=job.lock, exc_info=error)


async def work(
    queue_db: Database, jobs_db: Database, handlers: Mapping[str, Handler], concurrency: int
) -> None:
    """Run jobs until cancelled. A handler gets a session that holds the job's advisory lock.

    procrastinate's own lock lapses when a job is wrongly taken for dead. This one does not, and
    whatever is written through the session fails once the lock is lost.
    """
    app = procrastinate.App(connector=procrastinate.PsycopgConnector())
    manager = app.job_manager = _LockingManager(app.connector, jobs_db)

    async def run(context: procrastinate.JobContext, /, **args: Any) -> None:
        with translated_errors():
            await handlers[context.job.task_name](await manager.lock(context.job), **args)

    for name in handlers:
        app.task(name=name, pass_context=True, retry=_AlwaysRetry())(run)

    await _run(app, queue_db, sorted({*map(_queue_of, handlers)}), concurrency, POLL_SECONDS)


async def work_periodically(
    queue_db: Database, jobs_db: Database, jobs: Mapping[str, Periodic], concurrency: int
) -> None:
    """Queue and run each job at its times, until cancelled. A start makes up for the last one."""
    app = procrastinate.App(
        connector=procrastinate.PsycopgConnector(), periodic_defaults={"max_delay": math.inf}
    )
    manager = app.job_manager = _LockingManager(app.connector, jobs_db)

    async def run(context: procrastinate.JobContext, /, timestamp: int) -> None:
        name = context.job.task_name.partition(":")[2]
        try:
            with translated_errors(), suppress(Postponed):
                await manager.lock(context.job)
                await jobs[name].run()
        except Exception as error:
            log.error("periodic_job_failed", task=name, exc_info=error)

    for name, job in jobs.items():
        id = f"{PERIODIC}:{name}"
        # A slow job has one more waiting behind it, and no pile of them.
        task = app.task(name=id, queue=PERIODIC, lock=id, queueing_lock=id, pass_context=True)(run)
        app.periodic(cron=job.cron)(task)
    await _run(app, queue_db, [PERIODIC], concurrency, RESCUE_SECONDS)


async def _run(
    app: procrastinate.App, db: Database, queues: list[str], concurrency: int, poll_seconds: float
) -> None:
    await app.open_async(db.pool)
    while not is_cancelled():
        try:
            await app.run_worker_async(
                queues=queues,
                concurrency=concurrency,
                fetch_job_polling_interval=poll_seconds,
                shutdown_graceful_timeout=SHUTDOWN_SECONDS,
                delete_jobs="always",
                install_signal_handlers=False,
            )
        except Exception as error:
            # procrastinate's worker ends at its first database error.
            FAILURES.labels("postgres").inc()
            log.warning("worker_stopped", exc_info=error)
        await rest(POLL_SECONDS)
