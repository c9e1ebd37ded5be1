"""/vouch erase: one thread, or one person's conversations."""

from bot.commands.command import Command
from bot.services import Services
from bot.slack.ids import is_user
from bot.slack.markup import as_typed, referenced_id
from bot.views import blocks
from bot.views.blocks import Message
from infra.conversations import retention
from infra.conversations.threads import Thread
from infra.errors import VouchError
from infra.knowledge.store import erasures
from infra.text.catalogue import tr


async def erase(services: Services, command: Command) -> list[Message]:
    db = services.db
    if thread := Thread.named(as_typed(command.text)):
        indexed = await erasures.erase(db, thread.id)
        count = await retention.erase(db, [thread.id], by=command.user)
    elif (member := referenced_id(command.text)) and is_user(member):
        indexed = await erasures.erase(db, member)
        count = await retention.erase_member(db, member, by=command.user)
    else:
        raise VouchError("Name a person, or paste the link to a thread.")
    lines = [
        tr(
            "Threads erased from Vouch: {count:,}. "
            "The messages in Slack and the audit record stay.",
            count=count,
        )
    ]
    if indexed:
        lines.append(tr("Threads taken out of the index: {count:,}.", count=indexed))
    return blocks.notice("\n".join(lines))
