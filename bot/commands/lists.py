"""The lists that admins keep: sensitive topics, and outsiders who are treated as members."""

from collections.abc import Callable

from bot.commands.command import Command
from bot.services import Services
from bot.slack.ids import is_channel
from bot.slack.markup import as_typed, referenced_id
from bot.views.blocks import Message, escape, listing, mention, messages
from infra import limits
from infra.conversations import admin_lists, audit
from infra.errors import VouchError


async def topics(services: Services, command: Command) -> list[Message]:
    def parse(text: str) -> str:
        if len(topic := as_typed(text).casefold()) > limits.TERM_LENGTH:
            raise VouchError(f"A topic has at most {limits.TERM_LENGTH} characters.")
        return topic

    return await _keep(services, command, "sensitive_topics", parse, escape)


async def outsiders(services: Services, command: Command) -> list[Message]:
    def parse(text: str) -> str:
        if id := referenced_id(text):
            return id
        raise VouchError("Name one person, group or channel, picked from Slack's suggestions.")

    def show(id: str) -> str:
        return f"<#{id}>" if is_channel(id) else mention(id)

    return await _keep(services, command, "allowed_outsiders", parse, show)


async def _keep(
    services: Services,
    command: Command,
    name: admin_lists.Name,
    parse: Callable[[str], str],
    show: Callable[[str], str],
) -> list[Message]:
    title = name.replace("_", " ")
    match command.split():
        case ("add" | "remove" as verb, text) if text:
            change = admin_lists.add if verb == "add" else admin_lists.remove
            async with services.db.transaction() as tx:
                if await change(tx, name, entry := parse(text)):
                    event = "added" if verb == "add" else "removed"
                    await audit.record(tx, event, actor=command.user, action=title, text=entry)
        case ("" | "list", ""):
            pass
        case _:
            raise VouchError("Write add or remove and what you mean, or nothing to see the list.")
    lines = [
        *(f"• {show(entry)} (from the settings)" for entry in getattr(services.settings, name)),
        *(f"• {show(entry)}" for entry in await admin_lists.entries(services.db, name)),
    ]
    return messages(title.capitalize(), listing([f"*{title.capitalize()}*", *(lines or ["None"])]))
