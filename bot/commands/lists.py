"""The lists that admins keep: sensitive topics, and outsiders who are treated as members."""

import re
from collections.abc import Awaitable, Callable

from bot.commands.command import Command
from bot.services import Services
from bot.slack.ids import is_channel, is_group
from bot.slack.markup import referenced_id
from bot.views.kit.blocks import Message, escape, listing, mention, messages
from infra import limits
from infra.conversations import audit
from infra.conversations.people import admin_lists
from infra.errors import VouchError
from infra.text.catalogue import mark, tr
from infra.text.mrkdwn import as_typed

_TITLES = {
    "sensitive_topics": mark("Sensitive topics"),
    "allowed_outsiders": mark("Allowed outsiders"),
}
_BETWEEN_TOPICS = re.compile(r'[,;、，"“”`]')


async def topics(services: Services, command: Command) -> list[Message]:
    async def parse(text: str, is_new: bool) -> list[str]:
        parts = _BETWEEN_TOPICS.split(as_typed(text).casefold())
        named = [" ".join(part.strip(" '‘’*_.").split()) for part in parts]
        if any(len(topic) > limits.TERM_LENGTH for topic in named):
            raise VouchError("A topic has at most {count} characters.", count=limits.TERM_LENGTH)
        if not (named := [topic for topic in named if topic]):
            raise VouchError("Name a topic, or several with commas between them.")
        return named

    return await _keep(services, command, "sensitive_topics", parse, escape)


async def outsiders(services: Services, command: Command) -> list[Message]:
    async def parse(text: str, is_new: bool) -> list[str]:
        # What Slack no longer knows can still be removed.
        if (id := referenced_id(text)) and (not is_new or await _exists(services, id)):
            return [id]
        raise VouchError(
            "Name one person, group or channel, picked from Slack's suggestions. "
            "Vouch must be in a private channel."
        )

    def show(id: str) -> str:
        return f"<#{id}>" if is_channel(id) else mention(id)

    return await _keep(services, command, "allowed_outsiders", parse, show)


async def _exists(services: Services, id: str) -> bool:
    directory = services.directory
    if is_channel(id):
        return bool((await directory.channel(id)).name)
    return (
        bool(await directory.users_in([id])) if is_group(id) else (await directory.person(id)).human
    )


async def _keep(
    services: Services,
    command: Command,
    name: admin_lists.Name,
    parse: Callable[[str, bool], Awaitable[list[str]]],
    show: Callable[[str], str],
) -> list[Message]:
    fixed, notes = getattr(services.settings, name), []
    match command.split():
        case ("add", text) if text:
            for entry in await parse(text, True):
                if not await _change(services, command.user, "added", name, entry):
                    notes.append(tr("{entry} was on the list already.", entry=show(entry)))
        case ("remove", text) if text:
            for entry in await parse(text, False):
                removed = await _change(services, command.user, "removed", name, entry)
                if entry.casefold() in map(str.casefold, fixed):
                    note = mark("{entry} is in the settings, so only the operator can remove it.")
                    notes.append(tr(note, entry=show(entry)))
                elif not removed:
                    note = mark("{entry} is not on the list, so there was nothing to remove.")
                    notes.append(tr(note, entry=show(entry)))
        case ("" | "list", ""):
            pass
        case _:
            raise VouchError("Write add or remove and what you mean, or nothing to see the list.")
    entries = [
        *(tr("{entry} (from the settings)", entry=show(entry)) for entry in fixed),
        *map(show, await admin_lists.entries(services.db, name)),
    ]
    title, lines = tr(_TITLES[name]), [f"• {entry}" for entry in entries] or [tr("None")]
    return messages(title, listing([*notes, f"*{title}*", *lines]))


async def _change(
    services: Services, user: str, event: str, name: admin_lists.Name, entry: str
) -> bool:
    change = admin_lists.add if event == "added" else admin_lists.remove
    async with services.db.transaction() as tx:
        if changed := await change(tx, name, entry):
            await audit.record(tx, event, actor=user, action=name.replace("_", " "), text=entry)
    return changed
