"""Draw one person's Home tab."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

import structlog

from bot.home import admin, requests
from bot.language import speaking_to
from bot.services import Services
from bot.slack.client import SlackError
from bot.views import home
from bot.views.home import Item
from infra.text.catalogue import mark, tr

log = structlog.get_logger()


@dataclass(frozen=True)
class Tab:
    label: str
    items: Callable[[Services, str], Awaitable[list[Item]]]


_FOR_ALL = {"requests": Tab(mark("Requests"), requests.requests)}
_FOR_CURATORS = {"answers": Tab(mark("Saved answers"), admin.saved_answers)}
_FOR_ADMINS = {
    "overview": Tab(mark("Overview"), admin.overview),
    "gaps": Tab(mark("Knowledge gaps"), admin.gaps),
    "glossary": Tab(mark("Glossary"), admin.glossary),
}


async def publish_home(services: Services, user: str, page: str = "") -> None:
    """`page` is a tab's name and a page number, such as gaps:2. It is checked like any input."""
    async with speaking_to(services, user):
        await _publish(services, user, page)


async def _publish(services: Services, user: str, page: str) -> None:
    # A view asks about the same groups many times, and each click on it is checked afresh.
    services = replace(services, policy=replace(services.policy, asks_afresh=False))
    try:
        tabs = await _tabs_of(services, user)
        name, _, number = page.partition(":")
        name = name if name in tabs else next(iter(tabs))
        items = await tabs[name].items(services, user)
        labels = {key: tr(tab.label) for key, tab in tabs.items()}
        view = home.page(labels, name, items, int(number) if number.isdigit() else 0)
    except Exception as error:
        log.error("home_failed", exc_info=error)
        # What was there before may be out of date, or no longer theirs to see.
        view = home.unavailable(page)
    try:
        await services.slack.views_publish(user_id=user, view=view)
    except SlackError as error:
        log.warning("home_not_published", reason=str(error))


async def _tabs_of(services: Services, user: str) -> dict[str, Tab]:
    if await services.policy.is_admin(user):
        return _FOR_ALL | _FOR_CURATORS | _FOR_ADMINS
    return _FOR_ALL | _FOR_CURATORS if await services.policy.is_curator(user) else _FOR_ALL
