"""End visibly what cannot go on, so that nobody waits on nothing and the thread stays usable."""

from uuid import uuid4

from bot.services import Services
from bot.turns.language import of_thread
from bot.views import notices, reply
from bot.views.kit import blocks
from infra.conversations import closing
from infra.conversations.channels import uncalled
from infra.conversations.posts import outbox
from infra.conversations.posts.outbox import Post
from infra.conversations.threads import Thread
from infra.conversations.turns import direct, inbox
from infra.postgres.database import Queries, Session
from infra.text.catalogue import speaking, tr

_NOTICE = "undelivered"


async def withdraw(services: Services, tx: Session, thread_id: str, reason: str) -> None:
    """Withdraw the thread's open request, if it has one. Its card shows the reason."""
    await closing.withdraw_request(tx, thread_id, reason, by=services.identity.user_id)


async def close_card(
    services: Services, tx: Session, thread_id: str, name: str, reason: str
) -> bool:
    """Close the request or hand-off that has this outbox name. False if none is open."""
    me = services.identity.user_id
    match name.split(":"):
        case ["card", id]:
            return await closing.withdraw_request(tx, thread_id, reason, by=me, id=id)
        case ["handoff", id]:
            return await closing.close_handoff(tx, thread_id, id, by=me)
    return False


async def close_and_tell(services: Services, thread_id: str, name: str, reason: str) -> None:
    """Close a card that cannot show the reason itself."""
    notice = await _notice(services, services.db, thread_id, reason)
    async with services.db.transaction() as tx:
        if await close_card(services, tx, thread_id, name, reason):
            await outbox.put(tx, thread_id, f"closed:{name}", notice, guard=None)


async def close_if_card(services: Services, thread_id: str, deleted_ts: str) -> None:
    """Close the open card, if that is the message that was deleted."""
    if post := await outbox.at(services.db, thread_id, deleted_ts):
        name = post.key.partition("#")[0]
        await close_and_tell(services, thread_id, name, notices.CARD_DELETED)


async def take_back(services: Services, turn_id: str) -> None:
    """Whoever deletes a question no longer asks it of an approver or an expert."""
    if not (turn := await inbox.get(services.db, turn_id)):
        return
    async with services.db.transaction() as tx:
        if turn.state == "running":
            await withdraw(services, tx, turn.thread_id, notices.QUESTION_DELETED)
        await closing.close_handoff(tx, turn.thread_id, turn.id, by=turn.author)


async def close_undrawable(services: Services, session: Session, thread_id: str) -> None:
    """Put a plain notice in place of the cards that could not be drawn."""
    notice = await _notice(services, session, thread_id, notices.UNDRAWABLE)
    async with session.transaction() as tx:
        for name in await closing.stale_cards(tx, thread_id):
            await close_card(services, tx, thread_id, name, notices.UNDRAWABLE)
            await outbox.replace_all(tx, thread_id, name, notice)
        await closing.mark_drawn(tx, thread_id)


async def leave_deleted_thread(services: Services, session: Session, stray: Post, ts: str) -> None:
    """Take back a post that landed in the channel, and drop what was to follow it."""
    thread_id, channel = stray.thread_id, Thread.from_id(stray.thread_id).channel
    async with session.transaction() as tx:
        await outbox.mark_sent(tx, stray.id, channel, ts)
        await outbox.drop_pending(tx, thread_id)
        await outbox.put_removal(tx, thread_id, channel, ts)
        name = stray.key.partition("#")[0]
        await close_card(services, tx, thread_id, name, notices.QUESTION_DELETED)


def is_notice(post: Post) -> bool:
    return post.key.startswith(_NOTICE)


async def give_up_on_post(session: Session, post: Post, reason: str) -> None:
    """Say so in the thread, in place of any draft. If Slack refuses that too, tell the asker."""
    thread_id, name = post.thread_id, f"{_NOTICE}:{uuid4().hex}"
    async with session.transaction() as tx:
        await outbox.mark_refused(tx, post.id)
        is_awaited = direct.is_opener(post) and await direct.was_promised(tx, post)
        is_missed = not post.recipient and (post.message or post.file_id or post.was_draft)
        if post.key.startswith(uncalled.ANSWER) or not (is_awaited or is_missed):
            return
        asker = None
        if is_notice(post):
            turns = await inbox.of_thread(tx, thread_id)
            asker = [turn.author for turn in turns if turn.kind != "expert"][-1]
        await outbox.put(
            tx, thread_id, name, reply.undelivered(thread_id, reason), asker, guard=None
        )
        if post.was_draft and asker:
            await remove_draft(tx, post)
        elif post.was_draft:
            await outbox.hand_over_draft(tx, post, f"{name}#0")


async def remove_draft(session: Session, post: Post) -> None:
    """Delete the draft that a post could not replace. The post is then sent as a new message."""
    await outbox.hand_over_draft(session, post, uuid4().hex)


async def _notice(
    services: Services, db: Queries, thread_id: str, sentence: str
) -> list[blocks.Message]:
    with speaking(await of_thread(services, db, thread_id)):
        return blocks.notice(tr(sentence))
