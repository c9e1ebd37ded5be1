"""The queue's own upkeep, and periodic jobs."""

import asyncio
from contextlib import suppress

from infra.postgres import queue
from infra.postgres.database import open_database


async def test_a_loop_ends_though_its_round_swallows_the_cancellation(monkeypatch):
    rounds, begun = [], asyncio.Event()

    async def requeue_abandoned(db):
        rounds.append(1)
        if not begun.is_set():
            begun.set()
            with suppress(asyncio.CancelledError):
                await asyncio.Event().wait()
        else:
            raise asyncio.CancelledError

    monkeypatch.setattr(queue, "requeue_abandoned", requeue_abandoned)
    monkeypatch.setattr(queue, "RESCUE_SECONDS", 0)
    loop = asyncio.create_task(queue.rescue_jobs(None))
    await begun.wait()
    loop.cancel()
    await asyncio.wait([loop])
    assert len(rounds) == 1


async def test_a_periodic_job_runs_once_for_all_workers_and_again_after_a_failure(db):
    yearly, failures = [], asyncio.Queue()

    async def note():
        yearly.append(1)

    async def fail():
        failures.put_nowait(1)
        raise RuntimeError

    jobs = {"rare": queue.Periodic("0 0 1 1 *", note), "often": queue.Periodic("* * * * * *", fail)}
    async with open_database(db.url, 4) as jobs_db:
        workers = [
            asyncio.create_task(queue.work_periodically(db, jobs_db, jobs, 2)) for _ in range(2)
        ]
        async with asyncio.timeout(30):
            for _ in range(3):
                await failures.get()
        for worker in workers:
            worker.cancel()
        await asyncio.wait(workers)
    assert yearly == [1]
