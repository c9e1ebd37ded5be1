"""vouch demo: the real bot, connected to the local Slack."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import SecretStr

from bot.changes.configured import options_of
from bot.cli.documents.index import sync
from bot.cli.operations.stop import demo_folder
from bot.cli.terminal import say
from bot.runtime import running
from bot.wiring import open_tools
from infra.config.settings import Settings
from infra.conversations import retention
from infra.errors import VouchError
from infra.knowledge.sources import source_store
from infra.knowledge.sources.connectors import normalise
from infra.knowledge.types import EVERYONE
from infra.localslack.directory import ADMIN, APPROVER, EXPERT, SECOND_APPROVER, WORKFLOW
from infra.localslack.server import HOST, LocalSlack
from infra.postgres.store import open_store
from infra.servers import storage
from infra.text.catalogue import mark
from infra.tools.links import open_link_reader
from infra.tools.websearch import open_web_search

SAMPLE_TERMS = mark(
    "In this demo the query goes to a few sample pages on this machine, not to the web."
)
SAMPLE_LINK_TERMS = mark(
    "In this demo only the sample pages on this machine can be read, not the web."
)
_MANUAL_QUESTIONS = ["How do I add a folder of documents?", "What leaves the company?"]
_SUGGESTIONS = ["Which harbour hosts the 2031 regatta?", "Run this ```print(sum(range(10)))```"]


def manual() -> Path:
    """A wheel carries the manual inside the package; a checkout has it beside."""
    package = Path(__file__).parents[1]
    return package / "manual" if (package / "manual").is_dir() else package.parent / "docs"


async def demo(configured: Settings, sources: Sequence[str]) -> None:
    sources = sources or [options_of(entry).location for entry in configured.sources]
    locations = [normalise(source) for source in sources or [str(manual())]]
    suggestions = _SUGGESTIONS if sources else [*_MANUAL_QUESTIONS, *_SUGGESTIONS]
    folder = demo_folder(configured)
    async with AsyncExitStack() as stack:
        try:
            for each in (configured.data_dir, folder):
                each.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / "demo.lock", blocking=False))
        except Timeout:
            raise VouchError("A demo is running already. Stop it, or set VOUCH_DATA_DIR.") from None
        except OSError as error:
            raise VouchError(
                f"Cannot use {folder} ({error.strerror}). Set VOUCH_DATA_DIR."
            ) from None
        stack.push_async_callback(asyncio.to_thread, storage.stop_embedded, folder)
        slack = await open_local_slack(stack, configured, suggestions)
        settings = demo_settings(configured, slack)
        await _prepare(settings, locations)

        tools = await open_tools(settings)
        if not configured.tavily_api_key:
            samples = {
                "tavily_api_key": SecretStr(slack.search_key),
                "tavily_api_url": slack.search_url,
            }
            sampled = settings.model_copy(update=samples)
            search = open_web_search(sampled, terms=SAMPLE_TERMS)
            tools += filter(None, [search, open_link_reader(sampled, terms=SAMPLE_LINK_TERMS)])
        bot = await stack.enter_async_context(running(settings, tools))
        await bot.index_ready.wait()
        say(f"\nVouch is ready. Open the local Slack at {slack.page_url}", bold=True)
        mode = f"written by {settings.model}" if settings.has_model else "quoted, with no model"
        say(f"Answers are {mode}. Ctrl-C stops the demo.")
        await asyncio.Future()


def demo_settings(configured: Settings, slack: LocalSlack) -> Settings:
    """The demo has stores of its own: on a real bot's, it would take that bot's jobs."""
    return configured.model_copy(
        update={
            "data_dir": demo_folder(configured),
            "database_url": None,
            "chroma_url": None,
            "sources": (),
            "slack_api_url": slack.api_url.rstrip("/"),
            "slack_bot_token": SecretStr(slack.bot_token),
            "slack_app_token": SecretStr(slack.app_token),
            "approvers": (APPROVER, SECOND_APPROVER),
            "approver_rules": (),
            "admins": (ADMIN,),
            "experts": (EXPERT,),
            "channels": (),
            "workflows": (WORKFLOW,),
            "host": HOST,
            "port": 0,
        }
    )


async def open_local_slack(
    stack: AsyncExitStack, settings: Settings, suggestions: list[str]
) -> LocalSlack:
    is_chosen = "port" in settings.model_fields_set
    for port in [settings.port] if is_chosen else [settings.port, 0]:
        with suppress(VouchError):
            return await stack.enter_async_context(LocalSlack(port, suggestions=suggestions))
    raise VouchError(f"Cannot listen on {HOST}:{settings.port}. Set VOUCH_PORT.")


async def _prepare(settings: Settings, locations: Sequence[str]) -> None:
    """The local Slack starts empty, so the threads and sources of an earlier demo go."""
    async with open_store(settings) as db:
        await retention.erase_everyone(db)
        for source in await source_store.list_sources(db):
            if source.location not in locations:
                await source_store.remove_source(db, source.location)
        for location in locations:
            # The local Slack's members are all the person who runs the demo.
            await source_store.add_source(db, location, audience=EVERYONE)
        await sync(settings, db, names=5)
