"""The whole bot in this process: real Bolt, Postgres and Chroma, against the local Slack."""

import asyncio
import os
from contextlib import AsyncExitStack, nullcontext

import pytest

from bot.jobs import periodic
from bot.runtime import running
from bot.views.reply import DRAFT_LABEL
from infra.config.settings import Settings, variable_of
from infra.knowledge.types import Scope
from infra.localslack.directory import ADMIN, APPROVER, BOT, GENERAL, SECOND_APPROVER
from infra.localslack.server import LocalSlack
from infra.postgres.database import open_database
from infra.sandbox.tool import open_code_tool
from tests.support.model.server import ModelServer

DOCUMENTS = {
    "java.md": "# Java style\n\n## Column limit\n\nJava code has a column limit of 100 characters."
    "\n\n## Indentation\n\nEach new Java block is indented by two spaces. Tabs are not used.\n",
    "python.md": "# Python style\n\n## Column limit\n\nPython code has a column limit of 80 "
    "characters.\n",
    "leave.md": "# Leave\n\n## Annual leave\n\nEveryone gets 25 days of annual leave each year."
    "\n\n## Parental leave\n\nParental leave lasts twelve weeks and is fully paid.\n",
    "출장.md": "# 출장 규정\n\n## 숙박비\n\n국내 출장 숙박비 한도는 1박에 12만 원입니다.\n",
}
JAVA = "What is the column limit for Java code?"
LEAVE = "How many days of annual leave does everyone get?"
REGATTA = "Which harbour hosts the 2031 regatta?"


class Team:
    """A workspace, its documents, and a bot that can be stopped and started again."""

    def __init__(self, slack, documents, defaults):
        self.slack = slack
        self.documents = documents
        self.defaults = defaults
        self.bot = None
        self._stack = AsyncExitStack()

    def values(self, **changes):
        return {**self.defaults, **changes}

    def environment(self, **changes):
        """The same settings as variables, for a `vouch` process."""
        values = self.values(**changes).items()
        return {variable_of(name): str(value) for name, value in values if value is not None}

    async def start(self, tools=None, **changes):
        await self.stop()
        settings = Settings(**self.values(**changes))
        self.bot = await self._stack.enter_async_context(running(settings, tools))
        if not settings.slack_app_token:
            self.slack.request_url = f"http://127.0.0.1:{self.bot.port}/slack/events"
        await self.bot.index_ready.wait()
        await self.slack.until(lambda: self.slack.connections or self.slack.request_url)
        return self

    async def stop(self):
        await self._stack.aclose()

    @property
    def db(self):
        return self.bot.services.db

    async def mention(self, text, to=GENERAL, by=None, **options):
        return await (by or self.slack.member).say(f"<@{BOT}> {text}", to, **options)

    async def post_with(self, question, text):
        """The bot's first post after `question` that holds `text`, or has it on a button.

        A draft shows only when the machine is slow, so it counts only if `text` is its label.
        """

        def found():
            replies = self.slack.replies(question)
            posts = (p for p in replies if text == DRAFT_LABEL or DRAFT_LABEL not in p.content)
            return next((p for p in posts if text in p.content or text in p.buttons), None)

        return await self.slack.until(found, within=30)

    async def card(self, text=REGATTA, to=GENERAL, by=None, button="Approve", **options):
        question = await self.mention(text, to, by, **options)
        return question, await self.post_with(question, button)

    async def told(self, user, text):
        """What `user` was told privately."""
        return await self.slack.until(
            lambda: next((each for each in user.ephemerals if text in each.content), None)
        )

    async def until_indexed(self, text):
        async with asyncio.timeout(30):
            search = self.bot.services.knowledge.search
            while text not in str(await search(text, Scope(members=True))):  # noqa: ASYNC110
                await asyncio.sleep(0.1)

    async def settle(self):
        """Wait until the bot has nothing left to do, so that a test can assert what it did not."""
        is_open = self.bot and not self.db.pool.closed
        database = nullcontext(self.db) if is_open else open_database(self.defaults["database_url"])
        async with asyncio.timeout(60), database as db:
            while not self.slack.delivery.idle or await db.value(  # noqa: ASYNC110
                "SELECT count(*) FROM procrastinate_jobs WHERE queue_name <> 'periodic'"
            ):
                await asyncio.sleep(0.02)


@pytest.fixture
async def slack():
    async with LocalSlack() as slack:
        yield slack


@pytest.fixture
async def model():
    async with ModelServer() as model:
        yield model


@pytest.fixture
def housekeeping(monkeypatch):
    """Call it to give the next bot its minutely and hourly jobs, which also run as it starts.

    Otherwise the clock would decide in which test, and at which line, they change things.
    """
    every_job = periodic.JOBS
    frequent = {name: job for name, job in every_job.items() if len(job[0].split()) > 5}
    monkeypatch.setattr(periodic, "JOBS", frequent)
    return lambda: monkeypatch.setattr(periodic, "JOBS", every_job)


@pytest.fixture
async def team(slack, database_url, chroma_url, tmp_path, short_markdown_in_process, housekeeping):
    """Not started yet, so that a test can choose its settings."""
    documents = tmp_path / "documents"
    documents.mkdir()
    for name, text in DOCUMENTS.items():
        (documents / name).write_text(text, encoding="utf-8")
    defaults = {
        "slack_api_url": slack.api_url,
        "slack_bot_token": slack.bot_token,
        "slack_app_token": slack.app_token,
        "slack_signing_secret": slack.signing_secret,
        "tavily_api_key": slack.search_key,
        "tavily_api_url": slack.search_url,
        "approvers": f"{APPROVER},{SECOND_APPROVER}",
        "admins": ADMIN,
        "sources": str(documents),
        "database_url": database_url,
        "chroma_url": chroma_url,
        "data_dir": tmp_path / "data",
        "sandbox": "off",
        "port": 0,
    }
    team = Team(slack, documents, defaults)
    yield team
    await team.stop()
    refused = [call for call in slack.calls if call.error and not call.fault]
    assert not [call for call in refused if call.error.startswith(("invalid", "msg_", "unknown"))]


@pytest.fixture
async def sandboxed(team):
    """Lets the team's bot run code."""
    if not await open_code_tool(Settings()):
        stop = pytest.fail if os.environ.get("REQUIRE_SANDBOXES") == "1" else pytest.skip
        stop("No sandbox works on this machine. `vouch doctor` says why.")
    team.defaults["sandbox"] = "auto"
