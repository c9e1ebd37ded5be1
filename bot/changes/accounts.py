"""Connecting and disconnecting a person's own account, and sharing what it returned."""

from typing import TYPE_CHECKING

from bot.changes import TooLate, requests
from bot.changes.turns import ERASED, own_turn
from bot.policy.roles import Refusal
from bot.services import Services
from bot.turns.audience import is_in, may_show
from bot.turns.language import of_thread
from bot.views import withheld
from bot.views.approvals import account
from bot.views.kit.blocks import notice
from bot.views.kit.forms import View
from infra.approvals import ledger, votes
from infra.approvals.types import Decision
from infra.conversations import audit, files, threads
from infra.conversations.people import connections
from infra.conversations.posts import outbox
from infra.conversations.posts.outbox import Guard
from infra.conversations.threads import Thread
from infra.conversations.turns import direct
from infra.postgres import queue
from infra.text.catalogue import speaking, tr

if TYPE_CHECKING:
    from infra.tools.mcp.oauth.sign_in import SignIns


async def begin(services: Services, id: str, user: str) -> View:
    server = (await requests.own(services, id, user)).lead.spec.server
    return account.code_form(server, await _sign_ins(services).link(server, user))


async def finish(services: Services, server: str, user: str, code: str) -> None:
    await _sign_ins(services).finish(server, user, code)
    await _settle(services, server, user, "approve")


async def refused(services: Services, server: str, member: str) -> None:
    await _sign_ins(services).accounts.do_without_scope(server, member)
    await _settle(services, server, member, "withdrawn")


async def disconnect(services: Services, server: str, member: str, *, by: str) -> bool:
    """False unless the service confirmed that the tokens are revoked."""
    if services.sign_ins:
        return await services.sign_ins.accounts.disconnect(server, member, by=by)
    # The key is gone from the settings, so no token can be read, and none is of any use here.
    await connections.forget(services.db, member)
    return False


async def disconnect_all(services: Services, member: str, *, by: str) -> None:
    for server in await connections.of(services.db, member):
        await disconnect(services, server, member, by=by)
    await connections.forget(services.db, member)


async def share(services: Services, turn_id: str, user: str) -> None:
    """Post a direct answer in the thread in which its question was asked."""
    db = services.db
    turn = await own_turn(services, turn_id, user)
    origin = await direct.origin_of(db, Thread.from_id(turn.thread_id))
    posts = await outbox.posts_of(db, turn.thread_id, f"reply:{turn.id}#", f"file:{turn.id}:")
    if not (origin and posts and posts[0].guard):
        raise Refusal(ERASED)
    documents = posts[0].guard["documents"]
    if not await is_in(services, user, origin.channel):
        raise Refusal("You are no longer in the channel in which you asked.")
    if not await may_show(services, db, origin, user, documents):
        raise Refusal(
            "That channel may not see all that this answer drew on, so I did not share it."
        )
    with speaking(await of_thread(services, db, origin.id)):
        pages = account.shared(user, [post.message for post in posts if post.message])
        guard = Guard(asker=user, documents=documents, instead=notice(tr(withheld.DETAILS))[0])
    name = f"shared:{turn.id}"
    async with db.transaction() as tx:
        # This locks the thread's row, so that a second click waits for the first.
        await threads.touch(tx, origin.id)
        if await outbox.posts_of(tx, origin.id, name):
            raise TooLate("That has been shared already.")
        await outbox.put(tx, origin.id, name, pages, guard=guard)
        for id in filter(None, (post.file_id for post in posts)):
            copy = await files.store(tx, origin.id, *await files.load(tx, turn.thread_id, id))
            await outbox.put_file(tx, origin.id, f"{name}:{id}", copy.id, guard)
        await audit.record(tx, "shared", actor=user, action="answer", thread_id=origin.id)
        await queue.wake(tx, origin.id)


async def _settle(services: Services, server: str, member: str, decision: Decision) -> None:
    """One sign-in settles every request of theirs that waits for it."""
    for lead in (card.lead for card in await ledger.undecided(services.db)):
        if lead.spec.signs_in and (lead.spec.server, lead.asker) == (server, member):
            await votes.decide(
                services.db,
                lead.id,
                decision,
                by=member,
                revision=lead.revision,
                quorum=1,
                warnings=(),
                self_approval=True,
            )


def _sign_ins(services: Services) -> "SignIns":
    if not services.sign_ins:
        raise Refusal("Connecting an account has been switched off here.")
    return services.sign_ins
