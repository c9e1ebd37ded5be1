"""/vouch channel and /vouch rehearse."""

import re
from typing import Any

from bot.commands.command import Command
from bot.home.channels import described
from bot.jobs.rehearsals import go_on
from bot.policy.roles import Refusal
from bot.services import Services
from bot.slack.ids import is_channel, is_group, is_user
from bot.slack.markup import referenced_id
from bot.turns.audience import is_in
from bot.turns.uncalled import tell_channel
from bot.views.kit import blocks
from bot.views.kit.blocks import Message
from infra import limits
from infra.conversations import audit
from infra.conversations.channels import channel_settings, rehearsals
from infra.errors import VouchError
from infra.knowledge.sources.source_store import find_source
from infra.text.catalogue import tr
from infra.text.mrkdwn import as_typed

USAGE = "#channel [help on|off | instructions TEXT | experts @people | sources NAMES]"
_NONE = "none"


async def channel(services: Services, command: Command) -> list[Message]:
    word, _, rest = command.text.partition(" ")
    id, db = await _channel(services, word, command.user), services.db
    if rest := rest.strip():
        changes = await _changes(services, id, rest)
        async with db.transaction() as tx:
            await channel_settings.change(tx, id, **changes)
            text = as_typed(rest)
            await audit.record(
                tx, "changed", actor=command.user, action="channel", subject=id, text=text
            )
    own = await channel_settings.of(db, id)
    if own.is_help_channel(services.settings):
        await tell_channel(services, db, id)
    [shown] = await described(services, [own])
    return blocks.messages(tr("The channel's settings"), shown)


async def rehearse(services: Services, command: Command) -> list[Message]:
    id = await _channel(services, command.text, command.user)
    await _require_answerable(services, id)
    async with services.db.transaction() as tx:
        await go_on(tx, await rehearsals.begin(tx, id, command.user))
    return blocks.notice(
        tr("I will send you its likely cost in a direct message, and start only when you say so.")
    )


async def _changes(services: Services, channel: str, line: str) -> dict[str, Any]:
    word, _, text = line.partition(" ")
    text = text.strip()
    is_cleared = text.lower() == _NONE
    match word.lower(), text.lower():
        case "help", "on":
            await _require_answerable(services, channel)
            return {"is_help": True}
        case "help", "off":
            if channel in services.settings.help_channels:
                raise Refusal("It is in VOUCH_HELP_CHANNELS, so only the operator can change that.")
            return {"is_help": False, "is_told": False}
        case "instructions", given if given:
            if len(typed := as_typed(text)) > limits.INSTRUCTIONS_LENGTH:
                raise VouchError(
                    "Keep this to {count:,} characters.", count=limits.INSTRUCTIONS_LENGTH
                )
            return {"instructions": "" if is_cleared else typed}
        case "experts", given if given:
            return {"experts": [] if is_cleared else await _experts(services, text)}
        case "sources", given if given:
            names = [] if is_cleared else filter(str.strip, as_typed(text).split(","))
            found = [await find_source(services.db, name.strip()) for name in names]
            return {"preferred_sources": [each.id for each in found]}
    raise VouchError(
        "After the channel write one of these: help on, help off, instructions TEXT, "
        "experts @people, or sources NAME, NAME. The word none clears any of the last three."
    )


async def _experts(services: Services, text: str) -> list[str]:
    ids = [referenced_id(word) or "" for word in re.findall(r"<[^>]*>|[^\s,<]+", text)]
    for id in ids:
        is_member = is_user(id) and await services.policy.is_trusted_person(id)
        if not (is_member or (is_group(id) and await services.directory.users_in([id]))):
            raise VouchError("Name members or groups, picked from Slack's suggestions.")
    return [*dict.fromkeys(ids)]


async def _channel(services: Services, word: str, admin: str) -> str:
    if not (id := referenced_id(word)) or not is_channel(id):
        raise VouchError("Name a channel first, picked from Slack's suggestions.")
    services.directory.refresh(id)
    if not all([await is_in(services, each, id) for each in (admin, services.identity.user_id)]):
        raise Refusal("That works only in a channel that you and Vouch are both in.")
    return id


async def _require_answerable(services: Services, channel: str) -> None:
    settings = services.settings
    if not settings.has_model:
        raise Refusal("That needs a model. Without one, I cannot tell an answer from a near miss.")
    if settings.channels and channel not in settings.channels:
        raise Refusal("I am not switched on in that channel. VOUCH_CHANNELS does not list it.")
    if not await services.policy.is_trusted_channel(channel):
        raise Refusal("Guests or another company can read there, so I would answer nothing.")
