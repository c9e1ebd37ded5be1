"""/vouch erase: one thread, or one person's conversations."""

from bot.changes import accounts
from bot.commands.command import Command, confirmation
from bot.services import Services
from bot.slack.ids import is_user
from bot.slack.markup import referenced_id
from bot.views.kit import blocks
from bot.views.kit.blocks import Message, mention, moment
from infra.conversations import retention
from infra.conversations.threads import Thread
from infra.conversations.turns import inbox
from infra.errors import VouchError
from infra.knowledge.store import erasures
from infra.text.catalogue import tr, trn
from infra.text.mrkdwn import as_typed


async def erase(services: Services, command: Command) -> list[Message]:
    db = services.db
    if thread := Thread.named(as_typed(command.text)):
        if not command.confirmed:
            return await _ask_about_thread(services, thread)
        count = await retention.erase(db, [thread.id], by=command.user)
        indexed = await erasures.erase(db, thread.id, by=command.user, is_known=bool(count))
    elif (member := referenced_id(command.text)) and is_user(member):
        if not command.confirmed:
            return await _ask_about_member(services, member)
        indexed = await erasures.erase(db, member, by=command.user, is_known=True)
        await accounts.disconnect_all(services, member, by=command.user)
        count = await retention.erase_member(db, member, by=command.user)
    else:
        raise VouchError("Name a person, or paste the link to a thread.")
    if thread and not (count or indexed):
        return blocks.notice(tr("I hold nothing of that thread, so there was nothing to erase."))
    lines = [
        tr(
            "Threads erased from Vouch: {count:,}. "
            "The messages in Slack stay, and so does the audit record of what ran.",
            count=count,
        )
    ]
    if indexed:
        lines.append(tr("Threads taken out of the index: {count:,}.", count=indexed))
    return blocks.notice("\n".join(lines))


async def _ask_about_thread(services: Services, thread: Thread) -> list[Message]:
    question = tr("I hold no question from that thread. Erase whatever the index has of it?")
    if turns := await inbox.of_thread(services.db, thread.id):
        question = trn(
            "Erase the thread begun {when} in {channel}, with {count:,} turn? It cannot be undone.",
            "Erase the thread begun {when} in {channel}, with {count:,} turns? "
            "It cannot be undone.",
            len(turns),
            when=moment(min(turn.sent_at for turn in turns)),
            channel=f"<#{thread.channel}>",
        )
    return confirmation(question, tr("Erase"), f"erase {thread.id}")


async def _ask_about_member(services: Services, member: str) -> list[Message]:
    question = trn(
        "Erase the votes, settings and {count:,} thread of {who}? It cannot be undone.",
        "Erase the votes, settings and {count:,} threads of {who}? It cannot be undone.",
        len(await retention.threads_of(services.db, member)),
        who=mention(member),
    )
    return confirmation(question, tr("Erase"), f"erase {member}")
