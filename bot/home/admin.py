"""The tabs of admins and experts. Being an admin opens no conversation that Slack keeps closed."""

import asyncio

from bot.home.grouping import group_by_meaning
from bot.services import Services
from bot.views import glossary as glossary_view
from bot.views import home, indexing
from bot.views.blocks import escape, section
from bot.views.home import Item
from infra.conversations import insights
from infra.conversations.insights import Remark
from infra.glossary import pending_store, store
from infra.knowledge.saved_answers import list_answers
from infra.knowledge.sources.source_store import list_sources


async def overview(services: Services, user: str) -> list[Item]:
    db = services.db
    comments, _ = await _readable(services, user, await insights.comments(db))
    return [
        home.usage(await insights.summary(db)),
        *home.group(
            "Sources", ([section(indexing.source(each))] for each in await list_sources(db))
        ),
        *home.group("Comments on answers", ([section(escape(text))] for text in comments)),
    ]


async def gaps(services: Services, user: str) -> list[Item]:
    questions, hidden = await _readable(services, user, await insights.gaps(services.db))
    groups: list[list[str]] = []
    if questions:
        vectors = await services.knowledge.embed(questions)
        languages = services.knowledge.languages
        groups = await asyncio.to_thread(group_by_meaning, questions, vectors, languages)
    return home.gaps(groups, hidden)


async def saved_answers(services: Services, user: str) -> list[Item]:
    answers = await list_answers(services.db)
    channels = (channel for answer in answers for channel in answer.channels or [])
    readable = await services.policy.readable(user, channels)
    shown = [each for each in answers if each.channels is None or readable & {*each.channels}]
    return home.group("Saved answers", map(home.saved_answer, shown))


async def glossary(services: Services, user: str) -> list[Item]:
    waiting = await pending_store.pending(services.db)
    return [
        glossary_view.summary(len(await store.entries(services.db))),
        *home.group("Words that wait for you", map(glossary_view.waiting, waiting)),
    ]


async def _readable(services: Services, user: str, remarks: list[Remark]) -> tuple[list[str], int]:
    """The texts that the user may read, and how many others there are."""
    readable = await services.policy.readable(user, (remark.channel for remark in remarks))
    texts = [remark.text for remark in remarks if remark.channel in readable]
    return texts, len(remarks) - len(texts)
