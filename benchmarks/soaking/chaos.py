"""Everything that goes wrong during a soak."""

import asyncio
import itertools
import os
import random
import shutil
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil

from benchmarks.harness.documents import section
from benchmarks.harness.probes import Fuse
from benchmarks.harness.stage import Deployment, Stage
from infra.localslack.faults import Drop, Error, Fault, Hold, HttpError, RateLimited
from infra.postgres.database import open_database
from infra.servers.daemon import Daemon

# More than the longest job has: a resumed card, from the click to the answer.
STEPS = 30
_OUTAGE_SECONDS = 1
_FUSE_SECONDS = 3
_LOOK_SECONDS = 0.1
_MODEL_FAULT_RATE = 0.02
_DAMAGED_BYTES = 4_096


class Chaos:
    def __init__(self, stage: Stage, bot: Deployment, seed: int) -> None:
        self._stage = stage
        self._bot = bot
        self._dice = random.Random(seed)
        self._steps = itertools.cycle(self._dice.sample(range(1, STEPS + 1), STEPS))
        self._done: Counter[str] = Counter()
        self.fuse = Fuse()

    @property
    def counts(self) -> Counter[str]:
        slack = self._bot.slack
        calls = [*slack.calls, *slack.web.calls]
        failed = Counter(
            f"{'search' if call.method == 'search' else 'Slack'}: {type(call.fault).__name__}"
            for call in calls
            if call.fault
        )
        return self._done + failed + self._stage.model.faults

    async def run(self, pause: float, rounds: float, over: asyncio.Event) -> None:
        """One blow after another, each kind once a round, over a steady drizzle of failed calls."""
        blows = [
            *(self.kill, self.terminate, *[self.kill_at_a_step] * 3),
            *(self.restart_postgres, self.crash_postgres, self.drop_idle_connections),
            *(self.crash_chroma, self.close_sockets, self.stall_sockets, self.reindex),
        ]
        if not self._bot.is_baseline:
            blows += [self.damage_keywords, self.delete_chroma, self.cut_chroma_short]
        self._drizzle()
        while rounds and not over.is_set():
            rounds -= 1
            for blow in self._dice.sample(blows, len(blows)):
                await asyncio.sleep(self._dice.uniform(0, 2 * pause))
                if over.is_set() and self._done.total() >= len(blows):
                    break
                await blow()
                self._done[blow.__name__.replace("_", " ")] += 1
        await over.wait()
        self._stage.model.fault_rate = 0
        self._bot.slack.faults.clear()

    def _drizzle(self) -> None:
        self._stage.model.dice.seed(self._dice.random())
        self._stage.model.fault_rate = _MODEL_FAULT_RATE
        rates: list[tuple[str, Fault, float]] = [
            ("search", RateLimited(), 0.02),
            ("search", Drop(), 0.02),
            ("search", Hold(), 0.005),
            ("chat.postMessage", Drop(), 0.02),
            ("chat.postMessage", Hold(after=True), 0.002),
            ("*", Drop(), 0.01),
            ("*", HttpError(), 0.01),
            ("*", Error("internal_error"), 0.005),
            ("*", RateLimited(), 0.002),
        ]
        for method, fault, rate in rates:
            self._bot.slack.faults.at_rate(method, fault, rate, seed=self._dice.getrandbits(32))

    async def supervise(self) -> None:
        """Replace each process that ends. One that starts while Postgres is down ends at once."""
        while True:
            for process in [each for each in self._bot.processes if each.exit_code is not None]:
                self._bot.processes.remove(process)
                self._bot.launch(self.fuse)
            await asyncio.sleep(_LOOK_SECONDS)

    async def kill(self) -> None:
        await self._dice.choice(self._bot.processes).end(signal.SIGKILL)

    async def terminate(self) -> None:
        await self._dice.choice(self._bot.processes).end(signal.SIGTERM)

    async def kill_at_a_step(self) -> None:
        self.fuse.light(next(self._steps))
        deadline = time.monotonic() + _FUSE_SECONDS
        while self.fuse.lit and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(_LOOK_SECONDS)
        self._done["kill at a step that no job came to"] += self.fuse.lit
        self.fuse.light(0)

    async def restart_postgres(self) -> None:
        await asyncio.to_thread(self._stage.postgres.stop)
        await asyncio.sleep(_OUTAGE_SECONDS)
        await asyncio.to_thread(self._stage.postgres.url)

    async def crash_postgres(self) -> None:
        await _crash(self._stage.postgres)
        await asyncio.to_thread(self._stage.postgres.url)

    async def crash_chroma(self) -> None:
        """Vouch starts its own again."""
        await _crash(self._stage.chroma)
        if self._bot.is_baseline:
            await asyncio.to_thread(self._stage.chroma.url)

    async def damage_keywords(self) -> None:
        files = (self._stage.folder / "keywords").glob("*/*")
        parts = sorted(each for each in files if each.suffix in (".term", ".idx", ".store"))
        # There may be none just now, or it may be merged away.
        with suppress(IndexError, OSError), self._dice.choice(parts).open("r+b") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(size // 4)
            file.write(self._dice.randbytes(min(_DAMAGED_BYTES, size // 2)))

    async def delete_chroma(self) -> None:
        shutil.rmtree(self._stage.chroma.folder, ignore_errors=True)

    async def cut_chroma_short(self) -> None:
        with suppress(FileNotFoundError):
            os.truncate(self._stage.chroma.folder / "chroma.sqlite3", 5 * _DAMAGED_BYTES)

    async def drop_idle_connections(self) -> None:
        """A job that waits on the model or on Slack is idle too, and so loses its lock."""
        async with open_database(self._bot.database_url, 1) as db:
            await db.execute(
                """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                   WHERE datname = current_database() AND state = 'idle'"""
            )

    async def close_sockets(self) -> None:
        await self._bot.slack.delivery.close_sockets(self._dice.choice([None, "refresh_requested"]))

    async def stall_sockets(self) -> None:
        self._bot.slack.delivery.stall_sockets()

    async def reindex(self) -> None:
        news = "".join(section(self._dice.getrandbits(20)) for _ in range(10))
        (self._bot.documents / "news.md").write_text(news)
        await self._bot.slack.admin.command("/vouch reindex")


async def _crash(server: Daemon) -> None:
    if process := server.process():
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    await asyncio.sleep(_OUTAGE_SECONDS)
