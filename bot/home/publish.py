"""Draw one person's Home tab, and keep the open ones up to date."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import structlog

from bot.home import admin, channels, corrections, requests
from bot.home.gaps import close_filled
from bot.services import Services
from bot.slack.client import SlackError, SlackRefused
from bot.turns.language import speaking_to
from bot.views import home
from bot.views.home import Item
from bot.views.kit.forms import View
from infra.conversations.people import home_views
from infra.conversations.people.home_views import HomeView
from infra.knowledge.corrections import has_corrected
from infra.postgres.database import DatabaseUnavailable
from infra.text.catalogue import mark, tr

log = structlog.get_logger()


@dataclass(frozen=True)
class Tab:
    label: str
    items: Callable[[Services, str], Awaitable[list[Item]]]
    on_opening: Callable[[Services], Awaitable[None]] | None = None
    """Work that turning a page does not repeat."""


_FOR_ALL = {"requests": Tab(mark("Requests"), requests.requests)}
_FOR_OWNERS = {"corrections": Tab(mark("Corrections"), corrections.to_edit)}
_FOR_CURATORS = {"answers": Tab(mark("Saved answers"), admin.saved_answers)} | _FOR_OWNERS
_FOR_ADMINS = {
    "overview": Tab(mark("Overview"), admin.overview),
    "gaps": Tab(mark("Knowledge gaps"), admin.gaps, close_filled),
    "channels": Tab(mark("Channels"), channels.channels),
    "glossary": Tab(mark("Glossary"), admin.glossary),
}


async def publish_home(services: Services, user: str, page: str = "") -> None:
    """`page` is a tab's name and a page number, such as gaps:2. It is checked like any input."""
    async with speaking_to(services, user):
        try:
            if page.partition(":")[0] in _FOR_CURATORS | _FOR_ADMINS:
                await home_views.unfollow(services.db, user)
            else:
                await home_views.follow(services.db, user, page)
            view = await _draw(services, user, page)
        except Exception as error:
            log.error("home_failed", exc_info=error)
            # What was there before may be out of date, or no longer theirs to see.
            view = home.unavailable(page)
    try:
        with suppress(DatabaseUnavailable):
            await _publish(services, HomeView(user, page, hash=None), view)
    except SlackError as error:
        log.warning("home_not_published", reason=str(error))


async def redraw_outdated(services: Services) -> None:
    """Redraw one of the open lists of requests that have changed."""
    if not (outdated := await home_views.take_outdated(services.db)):
        return
    try:
        async with speaking_to(services, outdated.member):
            view = await _draw(services, outdated.member, outdated.page)
        await _publish(services, outdated, view)
    except SlackRefused as refusal:
        log.info("home_not_redrawn", reason=refusal.code)
    except Exception:
        await home_views.note_failed(services.db, outdated.member)
        raise


async def _publish(services: Services, shown: HomeView, view: View) -> None:
    reply = await services.slack.views_publish(user_id=shown.member, view=view, hash=shown.hash)
    await home_views.note_drawn(services.db, shown, reply["view"]["hash"])


async def _draw(services: Services, user: str, page: str) -> View:
    # A view asks about the same groups many times, and each click on it is checked afresh.
    services = replace(services, policy=replace(services.policy, asks_afresh=False))
    tabs = await _tabs_of(services, user)
    name, _, number = page.partition(":")
    name = name if name in tabs else next(iter(tabs))
    tab, place = tabs[name], int(number) if number.isdigit() else 0
    if tab.on_opening and not place:
        await tab.on_opening(services)
    items = await tab.items(services, user)
    labels = {key: tr(each.label) for key, each in tabs.items()}
    return home.page(labels, name, items, place)


async def _tabs_of(services: Services, user: str) -> dict[str, Tab]:
    if await services.policy.is_admin(user):
        return _FOR_ALL | _FOR_CURATORS | _FOR_ADMINS
    if await services.policy.is_curator(user):
        return _FOR_ALL | _FOR_CURATORS
    return _FOR_ALL | _FOR_OWNERS if await has_corrected(services.db, user) else _FOR_ALL
