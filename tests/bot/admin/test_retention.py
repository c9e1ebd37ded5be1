"""What time removes, and what it spares."""

import asyncio

from infra.conversations import audit, retention
from infra.conversations.turns import inbox
from tests.support.bot import JAVA


async def test_idle_threads_go_but_open_requests_and_the_audit_stay(team, slack):
    await team.start()
    _, decided = await team.card()
    await slack.approver.click(decided, "Approve")
    paused, card = await team.card()
    await team.settle()
    await team.db.execute("UPDATE threads SET active_at = now() - interval '91 days'")
    recent = await team.mention(JAVA)
    await team.settle()

    assert await retention.erase_idle_threads(team.db, days=90) == 1
    for table in ("inbox", "checkpoints"):
        kept = await team.db.values(f"SELECT thread_id FROM {table}")
        assert set(kept) == {paused.thread_id, recent.thread_id}
    assert len([entry async for entry in audit.entries(team.db, action="requested")]) == 2
    await slack.approver.click(card, "Approve")
    await team.post_with(paused, "Gullwing")


async def test_the_bot_erases_idle_threads_by_itself(team, housekeeping):
    await team.start()
    await team.post_with(await team.mention(JAVA), "100 characters")
    await team.settle()
    await team.db.execute("UPDATE threads SET active_at = now() - interval '91 days'")

    housekeeping()
    await team.start()
    async with asyncio.timeout(30):
        while await team.db.value("SELECT count(*) FROM threads"):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    assert await team.db.value("SELECT count(*) FROM checkpoints") == 0


async def test_an_overheard_reply_is_forgotten_after_minutes(team, slack):
    await team.start()
    await slack.member.say("Note to self", await slack.member.say("Lunch?"))
    await team.settle()
    await team.db.execute("UPDATE inbox SET received_at = now() - interval '11 minutes'")
    await team.db.execute("UPDATE threads SET active_at = now() - interval '11 minutes'")
    await inbox.forget_overheard(team.db)
    assert await team.db.value("SELECT count(*) FROM threads") == 0
    assert await team.db.value("SELECT count(*) FROM inbox") == 0
