"""A card from its raising to its one decision."""

import asyncio

import pytest

from bot.policy.roles import NOT_THE_ASKER
from graphs.conversation import Conversation, Paused, Run, saver_on
from graphs.state.context import RunContext
from infra.approvals import ledger, votes
from infra.approvals.executor import LedgerExecutor
from infra.conversations import audit
from infra.knowledge.search.access import Access
from infra.knowledge.types import Scope
from infra.localslack.directory import APPROVER, MEMBER, SECOND_APPROVER
from infra.localslack.faults import Hold
from infra.postgres.database import open_database
from tests.support.bot import JAVA, REGATTA
from tests.support.phrases import words

FERRY = "ferry timetable"


async def events(team):
    entries = [entry async for entry in audit.entries(team.db) if entry.action != "source"]
    return [(entry.event, entry.actor, entry.text) for entry in entries]


async def test_a_card_shows_the_query_and_nothing_is_sent_until_it_is_approved(team, slack):
    await team.start()
    question, card = await team.card()
    await team.settle()
    assert card.buttons == ["Approve", "Edit", "Reject", "Respond", "Withdraw"]
    assert REGATTA in card.content
    assert "Why:" in card.content
    assert set(card.notified) == {MEMBER, APPROVER, SECOND_APPROVER}
    assert slack.searches == []

    await slack.approver.click(card, "Approve")
    await team.settle()
    _, answer = slack.replies(question)
    assert "Gullwing Harbour" in answer.content
    assert any("/samples/" in link for link in answer.links)
    assert slack.searches == [REGATTA]
    assert card.buttons == []
    assert "Approved by @Approver" in card.content
    assert await events(team) == [
        ("requested", MEMBER, REGATTA),
        ("approve", APPROVER, REGATTA),
        ("run started", "vouch", REGATTA),
        ("run finished", "vouch", "succeeded"),
    ]


async def test_no_card_is_raised_for_a_search_that_cannot_run(team, slack):
    await team.start(tavily_api_key=None)
    question = await team.mention(REGATTA)
    await team.settle()
    [reply] = slack.replies(question)
    assert "Approve" not in reply.buttons
    assert "Gullwing" not in reply.content


async def test_only_the_edited_query_is_sent(team, slack):
    await team.start()
    _, card = await team.card()
    await slack.approver.click(card, "Edit")
    assert next(iter(slack.approver.modal.inputs.values()))["initial_value"] == REGATTA
    await slack.approver.close_modal()
    assert "Approve" in card.buttons

    await slack.approver.click(card, "Edit")
    assert (await slack.approver.submit("   ")).body["response_action"] == "errors"
    await slack.approver.submit(FERRY)
    await team.settle()
    assert slack.searches == [FERRY]
    assert "Edited and approved by @Approver" in card.content
    assert FERRY in card.content
    assert ("edit", APPROVER, FERRY) in await events(team)


@pytest.mark.parametrize("reason", [None, "Ask <!channel> instead"])
async def test_a_rejection_sends_nothing_and_is_answered(team, slack, reason):
    await team.start()
    question, card = await team.card()
    await slack.approver.click(card, "Reject")
    await slack.approver.submit(reason)
    await team.settle()
    _, reply = slack.replies(question)
    assert slack.searches == []
    assert card.content.endswith(reason or "Rejected by @Approver.")
    assert "Rejected by @Approver" in card.content
    assert "channel" not in {*card.mentions, *reply.mentions}
    assert card.buttons == []
    assert "Approve" not in reply.buttons


async def test_a_response_stands_in_for_the_search_and_is_credited(team, slack):
    await team.start()
    question, card = await team.card()
    await slack.approver.click(card, "Respond")
    await slack.approver.submit("It is held in Teal Harbour.")
    await team.settle()
    _, answer = slack.replies(question)
    assert "Teal Harbour" in answer.content
    assert "Approver" in answer.content
    assert slack.searches == []


async def test_two_approvers_at_once_make_one_search(team, slack):
    await team.start()
    _, card = await team.card()
    rivals = [slack.approver, slack.second_approver]
    await asyncio.gather(*(each.click(card, "Approve", stale=True) for each in rivals))
    await team.settle()
    assert slack.searches == [REGATTA]
    [winner] = [each for each in rivals if not each.ephemerals]
    [[told]] = [each.ephemerals for each in rivals if each.ephemerals]
    assert "Approved by" in told.content
    assert winner.id in told.mentions


async def test_a_late_click_or_modal_is_told_the_real_outcome(team, slack):
    await team.start()
    _, card = await team.card()
    await slack.second_approver.click(card, "Edit")
    await slack.approver.click(card, "Reject")
    await slack.approver.submit()

    await slack.second_approver.submit(FERRY)
    assert "Rejected by @Approver" in slack.second_approver.modal.content
    await slack.second_approver.close_modal()
    await slack.second_approver.click(card, "Approve", stale=True)
    await team.told(slack.second_approver, "Rejected by @Approver")
    await team.settle()
    assert slack.searches == []


async def test_an_old_card_does_not_approve_a_new_request(team, slack):
    await team.start()
    question, old = await team.card()
    await slack.approver.click(old, "Approve")
    await team.settle()
    _, new = await team.card("When does the zeppelin dock?", question)
    await slack.approver.click(old, "Approve", stale=True)
    await team.settle()
    assert slack.searches == [REGATTA]
    assert "Approve" in new.buttons


async def test_a_resume_for_another_interrupt_leaves_the_thread_paused(team, slack):
    await team.start()
    question, _ = await team.card()
    await team.settle()
    await team.stop()
    services = team.bot.services
    async with open_database(services.db.url) as db, db.session() as session:
        [approval] = (await ledger.undecided(db))[0].calls
        await votes.decide(
            db,
            approval.id,
            "approve",
            by=APPROVER,
            revision=0,
            quorum=1,
            warnings=(),
            self_approval=True,
        )
        conversation = Conversation(services.assistant, saver_on(session), question.thread_id)
        run = Run(
            RunContext(
                Access(session, Scope(members=True)),
                executor=LedgerExecutor(
                    session,
                    question.thread_id,
                    services.tools,
                    Access(session, Scope(members=True)).lost,
                ),
            )
        )
        stale = Paused("0" * 32, [approval.request])
        position = await conversation.resume(stale, [approval.id], run)
    assert position == Paused(approval.interrupt_id, [approval.request])
    assert slack.searches == []


@pytest.mark.parametrize("label", ["Approve", "Edit", "Reject", "Respond"])
async def test_someone_who_is_no_approver_is_told_privately_and_the_card_stays(team, slack, label):
    await team.start()
    _, card = await team.card()
    await slack.member.click(card, label)
    await team.told(slack.member, "not an approver")
    await team.settle()
    assert slack.member.modal is None
    assert "Approve" in card.buttons
    assert slack.searches == []
    assert (await events(team))[-1][:2] == ("refused", MEMBER)


async def test_only_the_asker_withdraws_and_held_messages_are_then_answered(team, slack):
    await team.start()
    question, card = await team.card()
    await slack.member.say(JAVA, question)
    notice = await team.post_with(question, "Withdraw request")
    await slack.colleague.click(notice, "Withdraw request")
    await team.told(slack.colleague, words(NOT_THE_ASKER))
    await slack.member.click(notice, "Withdraw request")
    await team.post_with(question, "limit of 100")
    assert "Withdrawn by @Member" in card.content
    assert slack.searches == []


async def test_a_card_works_after_a_restart(team, slack):
    await team.start()
    question, card = await team.card()
    await team.start()
    await slack.approver.click(card, "Approve")
    await team.post_with(question, "Gullwing")


async def test_a_card_outlives_the_switching_off_of_its_tool(team, slack):
    await team.start()
    question, card = await team.card()
    await team.start(tavily_api_key=None)
    await slack.approver.click(card, "Approve")
    await team.post_with(question, "switched off")
    assert slack.searches == []


async def test_approvers_get_one_reminder_and_then_the_card_expires(team, slack):
    await team.start(approval_ttl=4)
    question, card = await team.card()
    await slack.member.say(JAVA, question)
    await team.post_with(question, "limit of 100")
    assert "expired" in card.content
    assert card.buttons == []
    [reminder] = (post for post in slack.messages.values() if "Reminder" in post.text)
    assert (APPROVER in reminder.notified, reminder.deleted) == (True, True)

    await slack.approver.click(card, "Approve", stale=True)
    await team.told(slack.approver, "expired")
    assert slack.searches == []
    assert ("expired", "vouch", "") in await events(team)


async def test_a_card_expires_while_the_bot_is_down(team, slack, db):
    await team.start()
    question, card = await team.card()
    await team.stop()
    await db.execute("UPDATE approvals SET expires_at = now()")
    await team.start()
    await slack.until(lambda: "expired" in card.content and len(slack.replies(question)) == 2)


async def test_the_card_is_closed_before_a_slow_search_ends(team, slack):
    await team.start()
    question, card = await team.card()
    slack.faults.add("search", hold := Hold())
    await slack.approver.click(card, "Approve")
    await hold.reached.wait()
    assert card.buttons == []
    await slack.until(lambda: "searching the web" in slack.status(question))
    hold.release()
    await team.post_with(question, "Gullwing")


async def test_a_card_warns_of_what_would_leak_and_shows_what_is_invisible(team, slack):
    await team.start()
    _, card = await team.card("Is kim@example.com sailing in the 2031 re\u200bgatta\u202e?")
    assert "seems to hold an email address" in card.content
    [approval] = (await ledger.undecided(team.db))[0].calls
    shown = approval.action.text.replace("\u200b", "⟨U+200B⟩").replace("\u202e", "⟨U+202E⟩")
    assert shown in card.content
