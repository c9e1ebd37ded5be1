"""The tabs of admins and experts. Being an admin opens no conversation that Slack keeps closed."""

from bot.changes.answers import editable
from bot.home.gaps import grouped, readable_gaps
from bot.services import Services
from bot.views import home
from bot.views.admin import audiences, indexing
from bot.views.admin import glossary as glossary_view
from bot.views.admin import insights as insights_view
from bot.views.home import Item
from bot.views.kit.blocks import context, section
from infra.conversations.statistics import insights
from infra.glossary import pending_store, store
from infra.knowledge.saved_answers import list_answers
from infra.knowledge.sources.source_store import list_sources
from infra.text.catalogue import tr


async def overview(services: Services, user: str) -> list[Item]:
    db = services.db
    comments = await insights.comments(db)
    readable = await services.policy.readable(user, (each.channel for each in comments))
    shown = (
        insights_view.comment(each, services.identity.url)
        for each in comments
        if each.channel in readable
    )
    sources = [
        [section(indexing.source(each)), *await _warnings(services, each.channels)]
        for each in await list_sources(db)
    ]
    return [
        insights_view.usage(await insights.summary(db)),
        *home.group(tr("Sources"), sources),
        *home.group(tr("Comments on answers"), shown),
    ]


async def gaps(services: Services, user: str) -> list[Item]:
    theirs, hidden = await readable_gaps(services, user)
    return insights_view.gaps(await grouped(services, theirs), hidden)


async def saved_answers(services: Services, user: str) -> list[Item]:
    shown = await editable(services, user, await list_answers(services.db))
    return home.group(tr("Saved answers"), map(home.saved_answer, shown))


async def glossary(services: Services, user: str) -> list[Item]:
    waiting = await pending_store.pending(services.db)
    return [
        glossary_view.summary(len(await store.entries(services.db))),
        *home.group(tr("Words that wait for you"), map(glossary_view.waiting, waiting)),
    ]


async def _warnings(services: Services, channels: list[str] | None) -> Item:
    """A setting cannot ask Slack, and a channel may be shared or opened after it was named."""
    shared = [id for id in channels or () if (await services.directory.channel(id)).shared]
    unserved = [id for id in shared if not await services.policy.is_trusted_channel(id)]
    public = [id for id in channels or () if not (await services.directory.channel(id)).private]
    lines = [
        tr("⚠️ It is not used in {channel}, which is shared or unknown.", channel=f"<#{id}>")
        for id in unserved
    ]
    if public:
        lines.append(f"⚠️ {audiences.restricts_nothing(public)}")
    return [*map(context, lines)]
