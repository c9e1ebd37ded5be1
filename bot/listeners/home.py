"""Opening the Home tab and moving about in it."""

from bot.home.publish import publish_home
from bot.listeners.interactions import Click, Handlers, HomePage, Listener, Payload
from bot.services import Services
from bot.views.actions import Button


def on_opened(services: Services) -> Listener:
    async def listen(event: Payload) -> None:
        if event.get("tab") == "home":
            await publish_home(services, event["user"])

    return listen


async def go_to(services: Services, click: Click) -> HomePage:
    return HomePage(click.value)


HANDLERS = Handlers({Button.HOME_TAB: go_to})
