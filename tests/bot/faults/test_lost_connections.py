"""Connections that die while nobody is using them."""

import asyncio

from bot.turns.posting.progress import TICK_SECONDS, showing_progress
from bot.views.reply import DRAFT_LABEL
from graphs.state.context import Draft
from infra.conversations.turns import inbox
from infra.localslack.faults import Hold
from infra.postgres.database import open_database
from tests.support.bot import JAVA


async def end(db, session):
    pid = session.connection.info.backend_pid
    assert await db.value("SELECT pg_terminate_backend(%s, 5000)", [pid])


async def test_the_pool_never_lends_a_connection_that_died_idle(db, database_url):
    async with open_database(database_url, 2) as pool:
        async with pool.session() as first, pool.session() as second:
            pass
        await end(db, first)
        await end(db, second)
        assert await pool.value("SELECT 1") == 1


async def test_a_run_that_lost_its_lock_leaves_its_draft_alone(team, slack, db):
    await team.start()
    question = await team.mention(JAVA)
    await team.settle()
    [turn] = await inbox.of_thread(db, question.thread_id)

    async with db.session() as session:
        await session.execute("SELECT pg_advisory_lock(1)")
        async with showing_progress(team.bot.services, session, turn) as show:
            show(Draft("While locked."))
            draft = await team.post_with(question, DRAFT_LABEL)
            await end(db, session)
            show(Draft("Too late."))
            await asyncio.sleep(2 * TICK_SECONDS)
    assert "While locked." in draft.content
    assert "Too late." not in draft.content


async def test_a_failed_handshake_is_tried_again_at_a_new_address(team, slack, monkeypatch):
    monkeypatch.setattr("bot.slack.connection.PING_SECONDS", 0.5)
    await team.start()
    slack.faults.add("apps.connections.open", hold := Hold(after=True))
    await slack.delivery.close_sockets()
    await hold.reached.wait()
    slack.delivery.tickets.clear()
    hold.release()
    await slack.until(lambda: slack.connections)
    await team.post_with(await team.mention(JAVA), "limit of 100")
