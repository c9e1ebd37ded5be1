"""Each check describes what it found, or raises. None changes stored data or searches the web."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress

from bot.ops.doctor import model, slack, sources, tools
from bot.ops.doctor.diagnostic import Diagnostic, NotChecked
from bot.ops.readiness import require_free_space
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.embedding.embedders import create_embedder, with_stored_embedder
from infra.knowledge.indexing import stored_vectors
from infra.knowledge.indexing.derived.chroma import ChromaServer
from infra.knowledge.indexing.derived.keyword_index import KeywordIndex, require_sound
from infra.knowledge.languages import language_advice
from infra.knowledge.store import state
from infra.limits import MEGABYTE
from infra.postgres import health
from infra.postgres.database import Database, open_database
from infra.postgres.migrate import check_server, pending_migrations
from infra.readers import ocr
from infra.sandbox.tool import diagnose, open_code_tool
from infra.servers import storage


@asynccontextmanager
async def _database(settings: Settings) -> AsyncIterator[Database]:
    async with open_database(await storage.database_url(settings), size=2) as db:
        yield db


async def _postgres(settings: Settings) -> str:
    async with _database(settings) as db:
        await health.require_own_sessions(db)
        major = await check_server(db)
        await health.require_room(db)
        pending = await pending_migrations(db)
    where = "at DATABASE_URL" if settings.database_url else f"embedded in {settings.data_dir}"
    schema = f"The next start applies {', '.join(pending)}." if pending else "Fully migrated."
    return f"Version {major}, {where}. {schema}"


async def _disk(settings: Settings) -> str:
    return f"{require_free_space(settings.data_dir) // MEGABYTE:,} MB free for {settings.data_dir}."


async def _chroma(settings: Settings) -> str:
    with closing(ChromaServer(settings)) as chroma:
        await chroma.check()
    return "At CHROMA_URL." if settings.chroma_url else f"Embedded in {settings.data_dir}."


async def _embedder(settings: Settings) -> str:
    # A fault of Postgres has its own check.
    with suppress(VouchError):
        async with _database(settings) as db:
            if not await pending_migrations(db):
                settings = await with_stored_embedder(settings, db)
    embedder = create_embedder(settings)
    await embedder.encode(["Is the embedder working?"])
    return f"{embedder.name} works."


async def _index(settings: Settings) -> str:
    try:
        async with _database(settings) as db:
            if await pending_migrations(db):
                return "Not read until the database is migrated."
            settings = await with_stored_embedder(settings, db)
            embedder = create_embedder(settings).name
            documents, passages = await state.count_live(db)
            index = await state.index_state(db)
            mismatched = await stored_vectors.lacks_vectors(db, embedder)
            advice = await language_advice(settings, db)
    except VouchError:
        raise NotChecked("It needs Postgres and the embedder.") from None
    if mismatched:
        raise VouchError(
            f"The index was built with {index.embedder}, but the settings ask for {embedder}. "
            "Run `vouch index` to embed it again, or change VOUCH_EMBEDDINGS back."
        )
    require_sound(await asyncio.to_thread(KeywordIndex(settings.data_dir, index.id).verified))
    if not documents:
        return "Empty. Add documents with `vouch index FOLDER` or VOUCH_SOURCES."
    found = f"Documents: {documents:,}. Passages: {passages:,}. Embedded by {embedder}."
    return f"{found}\n{advice}" if advice else found


async def _search(settings: Settings) -> str:
    if not settings.tavily_api_key:
        return "Off. Set TAVILY_API_KEY to turn it on."
    return "On. The key is untried, since every search needs an approval."


async def _ocr(settings: Settings) -> str:
    found = await asyncio.to_thread(ocr.languages)
    if not found:
        return f"Off. To read scans and pictures, {ocr.INSTALL}."
    if found != "+".join(ocr.LANGUAGES):
        return f"tesseract, with {found} only. For English and Korean, {ocr.INSTALL}."
    return "tesseract, in English and Korean."


async def _sandbox(settings: Settings) -> str:
    if tool := await open_code_tool(settings):
        return f"{tool.backend.name}, which passed its self-test."
    if settings.sandbox == "off":
        return "Off, so code is shown but not run."
    reasons = [f"{name}: {reason}" for name, reason in (await diagnose(settings)).items()]
    return "\n".join(["None works here, so code is shown but not run.", *reasons])


_OPENAI = ("OPENAI_API_KEY", "OPENAI_BASE_URL")
DIAGNOSTICS = (
    Diagnostic("Slack", slack.bot_token, ("SLACK_BOT_TOKEN", "SLACK_API_URL")),
    Diagnostic(
        "Events", slack.transport, ("SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET", "SLACK_API_URL")
    ),
    Diagnostic("Disk", _disk, ("VOUCH_DATA_DIR",)),
    Diagnostic("Postgres", _postgres, ("DATABASE_URL", "VOUCH_DATA_DIR")),
    Diagnostic("Chroma", _chroma, ("CHROMA_URL", "VOUCH_DATA_DIR")),
    Diagnostic("Embedder", _embedder, ("VOUCH_EMBEDDINGS", *_OPENAI)),
    Diagnostic("Index", _index, ("DATABASE_URL", "VOUCH_DATA_DIR", "VOUCH_EMBEDDINGS", *_OPENAI)),
    Diagnostic("OCR", _ocr, ()),
    Diagnostic(
        "Model", model.round_trips, ("VOUCH_MODEL", "VOUCH_FAST_MODEL", "VOUCH_MODELS", *_OPENAI)
    ),
    Diagnostic("Search", _search, ("TAVILY_API_KEY",)),
    Diagnostic("Sandbox", _sandbox, ("VOUCH_SANDBOX", "VOUCH_SANDBOX_PYTHON")),
    Diagnostic("Tools", tools.servers, ("VOUCH_MCP_CONFIG",)),
    Diagnostic("Sources", sources.credentials, sources.VARIABLES),
)
