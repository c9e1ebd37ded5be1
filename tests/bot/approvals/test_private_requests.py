"""Requests from conversations that approvers cannot see."""

import pytest

from bot.policy.roles import NOT_THE_ASKER
from infra.conversations import audit, retention
from infra.localslack.directory import APPROVER, APPROVERS, BOT, GUEST, MEMBER, PRIVATE, dm_of
from tests.support.bot import JAVA, REGATTA
from tests.support.phrases import words


def copies(slack):
    return [*slack.history(slack.approver.dm), *slack.history(slack.second_approver.dm)]


@pytest.mark.parametrize("place", [dm_of(MEMBER), PRIVATE])
async def test_the_asker_confirms_and_all_copies_change_together(team, slack, place):
    await team.start(approvers=APPROVERS)
    earlier = await team.mention(JAVA, place)
    question, card = await team.card(to=earlier, button="Send to approvers")
    await team.settle()
    assert copies(slack) == []
    assert "Approve" not in card.buttons

    await slack.member.click(card, "Send to approvers")
    await slack.member.click(card, "Send to approvers", stale=True)
    await team.settle()
    first, second = copies(slack)
    assert REGATTA in first.content
    assert "@Member" in first.content

    await slack.second_approver.click(second, "Approve")
    await team.post_with(question, "Gullwing")
    await team.settle()
    assert copies(slack) == [first, second]
    for each in (card, first, second):
        assert "Approved by @Second approver" in each.content
        assert each.buttons == []
    for hidden in ("Java", "Gullwing", "Why:"):
        assert hidden not in first.content


async def test_nobody_else_confirms_and_a_withdrawn_request_reaches_no_approver(team, slack):
    await team.start()
    _, card = await team.card(to=PRIVATE, button="Send to approvers")
    await slack.colleague.click(card, "Send to approvers")
    await team.told(slack.colleague, words(NOT_THE_ASKER))
    await slack.member.click(card, "Withdraw")
    await team.settle()
    assert copies(slack) == []
    assert slack.searches == []
    assert await team.db.values("SELECT text FROM audit WHERE event = 'requested'") == [
        audit.digest(REGATTA)
    ]


async def test_approvers_see_only_the_askers_own_wording_and_not_for_longer(team, slack):
    await team.start()
    private, sent = f"I am unwell. {REGATTA}", "Where is the 2031 regatta held?"
    for ending in ("Approve", "Withdraw"):
        _, card = await team.card(private, PRIVATE, button="Send to approvers")
        await slack.colleague.click(card, "Edit")
        assert not (slack.colleague.modal and "unwell" in str(slack.colleague.modal.blocks))
        await slack.member.click(card, "Edit")
        await slack.member.submit(sent)
        await team.settle()
        copy = slack.history(slack.approver.dm)[-1]
        assert sent in copy.content
        await (
            slack.approver.click(copy, ending)
            if ending == "Approve"
            else slack.member.click(card, ending)
        )
        await team.settle()
    assert slack.searches == [sent]
    assert "regatta" not in copy.content + copy.text
    assert "unwell" not in str([each.wire() for each in copies(slack)])

    async def recorded():
        return [entry.event async for entry in audit.entries(team.db) if entry.text == sent]

    assert "unwell" not in str(await team.db.values("SELECT text FROM audit"))
    assert await recorded() == ["confirmed", "approve", "run started", "confirmed"]
    # Their threads have long gone when they are erased.
    await retention.erase_everyone(team.db)
    await retention.erase_member(team.db, MEMBER, by=APPROVER)
    assert await recorded() == ["confirmed", "approve", "run started"]


async def test_an_asker_who_may_approve_shows_the_request_to_nobody(team, slack):
    await team.start(approvers=f"asker,{APPROVER}")
    question, card = await team.card(to=slack.member.dm)
    await slack.approver.open_home()
    assert REGATTA not in (await slack.until(lambda: slack.approver.home)).content
    await slack.member.click(card, "Approve")
    await team.post_with(question, "Gullwing")
    assert copies(slack) == []


async def test_the_reminder_goes_where_the_copies_went(team, slack, db):
    await team.start()
    question, card = await team.card(to=slack.member.dm, button="Send to approvers")
    await slack.member.click(card, "Send to approvers")
    await db.execute("UPDATE approvals SET remind_at = now()")
    await slack.until(lambda: len(copies(slack)) == 4)
    await team.settle()
    assert "Reminder" in slack.history(slack.approver.dm)[1].content
    assert slack.replies(question) == [card]


async def test_approvers_who_are_not_in_a_public_channel_get_copies_at_once(team, slack):
    slack.add_channel("C0SALES", "sales", {MEMBER, BOT})
    await team.start(approvers=f"{APPROVERS},{GUEST}")
    question, _ = await team.card(to="C0SALES")
    await team.settle()
    first, _ = copies(slack)
    assert "#sales" in first.content
    assert slack.history(slack.guest.dm) == []
    await slack.approver.click(first, "Approve")
    await team.post_with(question, "Gullwing")
