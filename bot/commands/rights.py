"""/vouch access and /vouch match."""

from bot.commands.command import Command, confirmation
from bot.services import Services
from bot.slack.ids import is_user
from bot.slack.markup import referenced_id
from bot.views.admin import indexing, rights
from bot.views.kit.blocks import Message, escape, listing, mention, messages
from infra.conversations import audit
from infra.errors import VouchError
from infra.knowledge.access import explanation, people
from infra.knowledge.access.people import Account
from infra.knowledge.access.unmatched import unmatched_in
from infra.knowledge.sources import source_store
from infra.text.catalogue import tr
from infra.text.mrkdwn import as_typed

ACCESS_USAGE = "@person LINK"
MATCH_USAGE = "[[remove] @person ADDRESS]"
_NAME_LENGTH = 254


async def access(services: Services, command: Command) -> list[Message]:
    """Why someone does or does not get a document. The admin may have no right to it."""
    db = services.db
    account, address = await _person_and_rest(services, command.text, f"access {ACCESS_USAGE}")
    if not account.is_member:
        lines = [
            tr("{who} is no active member, so no mirror admits them.", who=mention(account.id))
        ]
        return messages(lines[0], listing(lines))
    matched = [name for person, name in await people.matches(db) if person == account.id]
    lines = [rights.identity(account.id, [*filter(None, [account.email]), *matched])]
    copies = await explanation.copies_of(db, address, account.id)
    for copy in copies:
        if not (source := await source_store.get_source(db, copy.source_id)):
            continue
        lines.append(rights.verdict(account.id, indexing.name(source), copy))
        if source.is_withheld:
            lines.append(escape(indexing.standing(source)))
        elif not copy.is_readable:
            lines.append(tr("Vouch could not read it. The source's report says why."))
        elif copy.reader_sets is not None:
            lines += rights.reader_sets(await explanation.readers_of(db, copy, account.id))
        elif copy.channels:
            lines.append(tr("It is kept to {channels}.", channels=indexing.channels(copy.channels)))
    if not copies:
        lines.append(
            tr(
                "Vouch holds no document at that address. It is in no source, or Vouch's own "
                "account may not open it."
            )
        )
    return messages(lines[0], listing(lines))


async def match(services: Services, command: Command) -> list[Message]:
    word, rest = command.split()
    if not word:
        _, accounts, left_out = await unmatched_in(services.db, None)
        lines = rights.matches(await people.matches(services.db), accounts, left_out)
        return messages(lines[0], listing(lines))
    undo = word == "remove"
    text = rest if undo else command.text
    account, name = await _person_and_rest(services, text, f"match {MATCH_USAGE}")
    name, who = name.removeprefix("mailto:").lower(), mention(account.id)
    if len(name) > _NAME_LENGTH or not (undo or account.is_member):
        raise VouchError("Only an active member can be matched, to one address or id.")
    if not (undo or command.confirmed):
        question = tr(
            "Match {who} to {name}? They are then answered from all that this account may open. "
            "The audit record names you.",
            who=who,
            name=escape(name),
        )
        return confirmation(question, tr("Match"), f"match {command.text}")
    async with services.db.transaction() as tx:
        if not await people.match(tx, account.id, name, undo=undo):
            raise VouchError("Nothing was changed.")
        event = "removed" if undo else "added"
        await audit.record(
            tx, event, actor=command.user, action="match", subject=account.id, text=name
        )
    said = (
        tr("{who} no longer goes by {name}.", who=who, name=escape(name))
        if undo
        else tr("{who} now goes by {name} too.", who=who, name=escape(name))
    )
    return messages(said, listing([said]))


async def _person_and_rest(services: Services, text: str, usage: str) -> tuple[Account, str]:
    """A mention's label may hold spaces."""
    named, bracket, rest = text.partition(">")
    id, rest = referenced_id(named + bracket), as_typed(rest).strip()
    if not (id and is_user(id) and rest):
        raise VouchError("Write /vouch {usage}, picking the person from Slack's list.", usage=usage)
    account = (await services.directory.person(id)).account or Account(id, False, None, 0)
    await people.note(services.db, [account])
    return account, rest
