"""Each check describes what it found, or raises. None changes stored data or searches the web."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass

from langchain_core.messages import HumanMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel

from bot.ops.manifest import SCOPES
from bot.slack.client import open_slack
from bot.slack.connection import check_bot_token, identify, socket_address
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.embedding.embedders import create_embedder
from infra.knowledge.indexing import index_store, stored_vectors
from infra.knowledge.indexing.vector_index import ChromaServer
from infra.llm.models import Model, ModelFailure
from infra.postgres.database import Database, open_database
from infra.postgres.migrate import check_server, pending_migrations
from infra.sandbox.tool import diagnose, open_code_tool
from infra.servers import storage


class NotChecked(Exception):
    """Another finding has to be mended first."""


@dataclass(frozen=True)
class Diagnostic:
    subject: str
    run: Callable[[Settings], Awaitable[str]]
    variables: tuple[str, ...]


async def _bot_token(settings: Settings) -> str:
    if not settings.slack_bot_token:
        raise NotChecked("There is no SLACK_BOT_TOKEN.")
    async with open_slack(settings) as slack:
        await identify(slack)
        me = await check_bot_token(slack)
    headers = {name.lower(): value for name, value in me.headers.items()}
    granted = {scope.strip() for scope in headers.get("x-oauth-scopes", "").split(",")}
    if missing := sorted(SCOPES.keys() - granted):
        raise VouchError(
            f"SLACK_BOT_TOKEN lacks the scopes {', '.join(missing)}. Paste the output of "
            "`vouch manifest` into the app's App Manifest page, and reinstall the app."
        )
    return f"@{me['user']} in {me['team']}, with all {len(SCOPES)} scopes."


async def _transport(settings: Settings) -> str:
    if settings.slack_app_token:
        async with open_slack(settings) as slack:
            await socket_address(slack, settings.slack_app_token.get_secret_value())
        return "Socket Mode. Slack accepts the app token."
    if settings.slack_signing_secret:
        return "HTTP. Only a request from Slack can prove SLACK_SIGNING_SECRET."
    raise NotChecked("There is no SLACK_APP_TOKEN or SLACK_SIGNING_SECRET.")


@asynccontextmanager
async def _database(settings: Settings) -> AsyncIterator[Database]:
    async with open_database(await storage.database_url(settings), size=1) as db:
        yield db


async def _postgres(settings: Settings) -> str:
    async with _database(settings) as db:
        major = await check_server(db)
        pending = await pending_migrations(db)
    where = "at DATABASE_URL" if settings.database_url else f"embedded in {settings.data_dir}"
    schema = f"The next start applies {', '.join(pending)}." if pending else "Fully migrated."
    return f"Version {major}, {where}. {schema}"


async def _chroma(settings: Settings) -> str:
    with closing(ChromaServer(settings)) as chroma:
        await chroma.check()
    return "At CHROMA_URL." if settings.chroma_url else f"Embedded in {settings.data_dir}."


async def _embedder(settings: Settings) -> str:
    embedder = create_embedder(settings)
    await embedder.encode(["Is the embedder working?"])
    return f"{embedder.name} works."


async def _index(settings: Settings) -> str:
    try:
        embedder = create_embedder(settings).name
        async with _database(settings) as db:
            if await pending_migrations(db):
                return "Not read until the database is migrated."
            documents, passages = await index_store.count_live(db)
            built_with = (await index_store.index_state(db)).embedder
            mismatched = await stored_vectors.lacks_vectors(db, embedder)
    except VouchError:
        raise NotChecked("It needs Postgres and the embedder.") from None
    if mismatched:
        raise VouchError(
            f"The index was built with {built_with}, but the settings ask for {embedder}. "
            "Run `vouch index` to embed it again, or change VOUCH_EMBEDDINGS back."
        )
    if not documents:
        return "Empty. Add documents with `vouch index FOLDER` or VOUCH_SOURCES."
    return f"Documents: {documents:,}. Passages: {passages:,}. Built with this embedder."


class Readiness(BaseModel):
    """Say that you are ready."""

    ready: bool


async def _models(settings: Settings) -> str:
    if not settings.has_model:
        return "Quote mode. Set OPENAI_API_KEY or OPENAI_BASE_URL for written answers."
    variables = dict.fromkeys(settings.models, "VOUCH_MODELS")
    variables |= {settings.fast_model or settings.model: "VOUCH_FAST_MODEL"}
    variables |= {settings.model: "VOUCH_MODEL"}

    async def failure_of(name: str) -> str | None:
        model, prompt = Model(settings, name), [HumanMessage("Are you ready?")]
        tools = [convert_to_openai_tool(Readiness)]
        try:
            await model.decide(Readiness, prompt)
            await model.converse(prompt, tools, vet=bool, show=lambda text: None)
        except ModelFailure as failure:
            return f"{variables[name]}={name}: {failure}"
        return None

    if failures := list(filter(None, await asyncio.gather(*map(failure_of, variables)))):
        raise VouchError(
            f"{' '.join(failures)} The server at OPENAI_BASE_URL, or else OpenAI, must accept "
            "OPENAI_API_KEY and offer the model with JSON-schema output, tools and streaming."
        )
    return f"Structured output works with {', '.join(variables)}."


async def _search(settings: Settings) -> str:
    if not settings.tavily_api_key:
        return "Off. Set TAVILY_API_KEY to turn it on."
    return "On. The key is untried, since every search needs an approval."


async def _sandbox(settings: Settings) -> str:
    if tool := await open_code_tool(settings):
        return f"{tool.backend.name}, which passed its self-test."
    if settings.sandbox == "off":
        return "Off, so code is shown but not run."
    reasons = [f"{name}: {reason}" for name, reason in (await diagnose(settings)).items()]
    return "\n".join(["None works here, so code is shown but not run.", *reasons])


_OPENAI = ("OPENAI_API_KEY", "OPENAI_BASE_URL")
DIAGNOSTICS = (
    Diagnostic("Slack", _bot_token, ("SLACK_BOT_TOKEN", "SLACK_API_URL")),
    Diagnostic("Events", _transport, ("SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET", "SLACK_API_URL")),
    Diagnostic("Postgres", _postgres, ("DATABASE_URL", "VOUCH_DATA_DIR")),
    Diagnostic("Chroma", _chroma, ("CHROMA_URL", "VOUCH_DATA_DIR")),
    Diagnostic("Embedder", _embedder, ("VOUCH_EMBEDDINGS", *_OPENAI)),
    Diagnostic("Index", _index, ("DATABASE_URL", "VOUCH_DATA_DIR", "VOUCH_EMBEDDINGS", *_OPENAI)),
    Diagnostic("Model", _models, ("VOUCH_MODEL", "VOUCH_FAST_MODEL", "VOUCH_MODELS", *_OPENAI)),
    Diagnostic("Search", _search, ("TAVILY_API_KEY",)),
    Diagnostic("Sandbox", _sandbox, ("VOUCH_SANDBOX", "VOUCH_SANDBOX_PYTHON")),
)
