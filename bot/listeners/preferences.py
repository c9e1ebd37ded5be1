"""Each member's settings."""

from dataclasses import replace

from pydantic import TypeAdapter

from bot.changes.turns import own_turn
from bot.listeners.interactions import Click, Handlers, InvalidField, Submission
from bot.services import Services
from bot.views import modals
from bot.views.actions import Button, Modal
from bot.views.kit.forms import View
from infra.conversations.people import preferences
from infra.conversations.people.preferences import NOTES_LENGTH, Preferences
from infra.text.catalogue import mark


async def open_settings(services: Services, click: Click) -> View:
    return modals.settings(await preferences.of(services.db, click.user), services.settings.models)


async def offer_note(services: Services, click: Click) -> View:
    """A model worded the line, so it is kept only once its asker has seen it here and saved."""
    turn_id, _, line = click.value.partition(":")
    await own_turn(services, turn_id, click.user)
    chosen = await preferences.of(services.db, click.user)
    notes = "\n".join(dict.fromkeys([*chosen.notes.splitlines(), line]))
    return modals.settings(replace(chosen, notes=notes), services.settings.models)


async def submit_settings(services: Services, form: Submission) -> None:
    if len(form.values.get("notes", "")) > NOTES_LENGTH:
        raise InvalidField("notes", mark("Keep this to {count:,} characters.", count=NOTES_LENGTH))
    chosen = {
        name: value for name, value in form.values.items() if value not in ("", modals.DEFAULT)
    }
    await preferences.save(services.db, form.user, TypeAdapter(Preferences).validate_python(chosen))


HANDLERS = Handlers(
    {Button.SETTINGS: open_settings, Button.REMEMBER: offer_note}, {Modal.SETTINGS: submit_settings}
)
