"""The Channels tab: each channel's own settings and counts, and the admin's rehearsals."""

from bot.services import Services
from bot.slack.messages import permalink
from bot.turns.audience import is_in, may_show
from bot.views import help_channel, home
from bot.views.admin import rehearsal as rehearsal_view
from bot.views.home import Item
from bot.views.kit.blocks import context
from graphs.state.turn import Reply
from infra.conversations.channels import channel_settings, rehearsals, uncalled
from infra.conversations.channels.channel_settings import ChannelSettings
from infra.conversations.channels.rehearsals import PastMessage, Rehearsal
from infra.conversations.threads import Thread
from infra.knowledge.sources.source_store import list_sources
from infra.knowledge.store.references import without_passages
from infra.text.catalogue import tr


async def channels(services: Services, user: str) -> list[Item]:
    listed = await channel_settings.listed(services.db, services.settings)
    readable = await services.policy.readable(user, (each.channel for each in listed))
    shown = await described(services, [each for each in listed if each.channel in readable])
    hint = tr("Change one with `/vouch channel`, and try one first with `/vouch rehearse`.")
    items = [*home.group(tr("Channels"), shown), [context(hint)]]
    for rehearsal in await rehearsals.latest_of(services.db, user):
        if await is_in(services, user, rehearsal.channel):
            replayed = await _replayed(services, rehearsal)
            items += home.group(tr("Your rehearsal"), [rehearsal_view.status(rehearsal), *replayed])
    return items


async def described(services: Services, listed: list[ChannelSettings]) -> list[Item]:
    tallies, sources = await uncalled.tallies(services.db), await list_sources(services.db)
    return [
        help_channel.settings(
            own,
            [source.name for source in sources if source.id in own.preferred_sources],
            tallies.get(own.channel),
            is_help=own.is_help_channel(services.settings),
        )
        for own in listed
    ]


async def shown_reply(
    services: Services, rehearsal: Rehearsal, message: PastMessage
) -> Reply | None:
    """What Vouch would have said, while the channel may still see its documents."""
    if not message.reply:
        return None
    reply, thread = Reply.model_validate(message.reply), Thread.from_id(message.thread_id)
    held = without_passages(reply.documents)
    is_open = await may_show(services, services.db, thread, rehearsal.admin, held, ask_slack=False)
    return reply if is_open else None


async def _replayed(services: Services, rehearsal: Rehearsal) -> list[Item]:
    items = []
    for message in await rehearsals.questions(services.db, rehearsal.id):
        thread = Thread.from_id(message.thread_id)
        url = permalink(services.slack.base_url, thread, thread.ts)
        reply = await shown_reply(services, rehearsal, message)
        items.append(rehearsal_view.replayed(message, url, reply))
    return items
