"""Each member's settings."""

from pydantic import TypeAdapter

from bot.listeners.interactions import Click, Handlers, Submission
from bot.services import Services
from bot.views import modals
from bot.views.actions import Button, Modal
from bot.views.kit.forms import View
from infra.conversations.people import preferences
from infra.conversations.people.preferences import Preferences


async def open_settings(services: Services, click: Click) -> View:
    return modals.settings(await preferences.of(services.db, click.user), services.settings.models)


async def submit_settings(services: Services, form: Submission) -> None:
    chosen = {
        name: value for name, value in form.values.items() if value not in ("", modals.DEFAULT)
    }
    await preferences.save(services.db, form.user, TypeAdapter(Preferences).validate_python(chosen))


HANDLERS = Handlers({Button.SETTINGS: open_settings}, {Modal.SETTINGS: submit_settings})
