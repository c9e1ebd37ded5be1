"""What every benchmark runs on: real Postgres and Chroma, the local Slack and a scripted model."""

import asyncio
import socket
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from uuid import uuid4

import aiohttp

from benchmarks.harness.documents import about_documents, new_tag, tag_in, write_handbook
from benchmarks.harness.model import Model
from benchmarks.harness.posts import is_ending, shown_at
from benchmarks.harness.probes import BeforeStep, Staircase, serve_watched, vouch
from benchmarks.harness.processes import Process
from infra.config.settings import variable_of
from infra.localslack.directory import ADMIN, APPROVERS, BOT, GENERAL
from infra.localslack.server import LocalSlack
from infra.localslack.surfaces import Message
from infra.postgres.database import open_database
from infra.servers import storage
from infra.servers.chroma import EmbeddedChroma
from infra.servers.postgres import EmbeddedPostgres

START_SECONDS = 120
INDEX_SECONDS = 1_800


@dataclass
class Deployment:
    """One bot, with a Slack workspace and a database to itself."""

    folder: Path
    documents: Path
    slack: LocalSlack
    settings: dict[str, object]
    is_baseline: bool
    processes: list[Process] = field(default_factory=list)

    @property
    def database_url(self) -> str:
        return str(self.settings["database_url"])

    @property
    def programs(self) -> Path:
        return self.folder / "programs.jsonl"

    @property
    def log(self) -> Path:
        return self.folder / "log"

    def spawn(self, main: Callable[[], None]) -> Process:
        settings = {**self.settings, "port": _free_port()}
        variables = {variable_of(name): str(value) for name, value in settings.items()}
        return Process(main, variables, self.log)

    def launch(self, before_step: BeforeStep | None = None) -> Process:
        main = _baseline if self.is_baseline else partial(serve_watched, self.programs, before_step)
        if isinstance(before_step, Staircase):
            # A halted job stands for a dead one, which would hold no slot.
            self.settings["sandbox_concurrency"] = self.settings.get("workers", 16)
        self.processes.append(process := self.spawn(main))
        return process

    async def start(self, count: int = 1, before_step: BeforeStep | None = None) -> None:
        """Add processes, and wait until they are ready."""
        for process in [self.launch(before_step) for _ in range(count)]:
            async with asyncio.timeout(START_SECONDS):
                while not await self.is_ready(process):
                    if process.exit_code is not None:
                        raise self._failure()
                    await asyncio.sleep(0.1)

    async def kill(self) -> None:
        while self.processes:
            await self.processes.pop().end()

    async def index(self) -> None:
        process = self.spawn(partial(vouch, "index", str(self.documents)))
        if await process.wait(INDEX_SECONDS):
            raise self._failure()

    async def ask(self, text: str | None = None, to: str | Message = GENERAL) -> Message:
        return await self.slack.member.say(f"<@{BOT}> {text or about_documents(new_tag())}", to)

    async def answer_to(self, question: Message, within: float = 300) -> Message:
        async with asyncio.timeout(within):
            # Waking on each change in Slack would cost more than the bot under test.
            while not (endings := [*filter(is_ending, self.slack.replies(question))]):  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        return endings[0]

    async def wait_for(self, question: Message) -> float:
        """Seconds from the question to its answer, by Slack's clock."""
        return shown_at(await self.answer_to(question)) - float(question.ts)

    async def take_turns(self, turns: int, askers: int) -> float:
        """Each asker starts a new thread once answered. Returns the seconds that it all took."""
        left = iter(range(turns))

        async def keep_asking() -> None:
            for _ in left:
                answer = await self.answer_to(await self.ask())
                assert tag_in(answer.text), f"Not an answer: {answer!r}"

        started = time.monotonic()
        await asyncio.gather(*(keep_asking() for _ in range(askers)))
        return time.monotonic() - started

    async def until_idle(self, within: float = 300) -> None:
        async with asyncio.timeout(within), open_database(self.database_url, 1) as db:
            jobs = "SELECT count(*) FROM procrastinate_jobs WHERE queue_name <> 'periodic'"
            while await db.value(jobs):  # noqa: ASYNC110
                await asyncio.sleep(0.1)

    async def is_ready(self, process: Process) -> bool:
        if self.is_baseline:
            return self.slack.connections >= len(self.processes)
        url = f"http://127.0.0.1:{process.settings['VOUCH_PORT']}/readyz"
        with suppress(aiohttp.ClientError):
            async with aiohttp.request("GET", url) as response:
                return response.ok
        return False

    def _failure(self) -> RuntimeError:
        return RuntimeError(f"A process failed:\n{self.log.read_text()[-3000:]}")


@dataclass(frozen=True)
class Stage:
    folder: Path
    model: Model
    postgres: EmbeddedPostgres
    chroma: EmbeddedChroma

    @asynccontextmanager
    async def deploy(
        self, *, baseline: bool = False, passages: int = 200, **changes: object
    ) -> AsyncIterator[Deployment]:
        """Indexed, and not started yet. `changes` are settings."""
        name = f"bot_{uuid4().hex[:8]}"
        folder = self.folder / name
        folder.mkdir()
        write_handbook(folder / "documents", passages)
        async with LocalSlack() as slack:
            # A benchmark's approvers click far faster than people do.
            slack.faults.always_limited.clear()
            settings = {
                "slack_api_url": slack.api_url,
                "slack_bot_token": slack.bot_token,
                "slack_app_token": slack.app_token,
                "tavily_api_key": slack.search_key,
                "tavily_api_url": slack.search_url,
                "openai_base_url": self.model.url,
                "openai_api_key": "scripted",
                "embeddings": "text-embedding-3-small",
                "database_url": await self.new_database(name),
                "chroma_url": await asyncio.to_thread(self.chroma.url),
                "data_dir": folder / "data",
                "approvers": APPROVERS,
                "admins": ADMIN,
                "sandbox": "off",
                "questions_per_hour": 1_000_000,
                "daily_tokens": 10**12,
            }
            bot = Deployment(folder, folder / "documents", slack, settings | changes, baseline)
            try:
                if not baseline:
                    await bot.index()
                yield bot
            except Exception as error:
                lines = bot.log.read_text().splitlines() if bot.log.exists() else []
                error.add_note("\n".join([line for line in lines if "error" in line][-20:]))
                raise
            finally:
                await bot.kill()

    async def new_database(self, name: str) -> str:
        server = await asyncio.to_thread(self.postgres.url)
        async with open_database(server, 1) as db, db.session() as session:
            await session.connection.execute(f"CREATE DATABASE {name}".encode())
        return server.replace("/postgres?", f"/{name}?")


@asynccontextmanager
async def open_stage() -> AsyncIterator[Stage]:
    with tempfile.TemporaryDirectory(prefix="vouch-benchmark-") as name:
        folder = Path(name)
        postgres, chroma = EmbeddedPostgres(folder), EmbeddedChroma(folder)
        try:
            await asyncio.gather(asyncio.to_thread(postgres.url), asyncio.to_thread(chroma.url))
            async with Model() as model:
                yield Stage(folder, model, postgres, chroma)
        finally:
            storage.stop_embedded(folder)


def _baseline() -> None:
    from benchmarks.harness.baseline import main

    asyncio.run(main())


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
