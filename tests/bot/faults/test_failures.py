"""Whatever fails, a question ends visibly, and nothing is posted twice."""

import math

import pytest

from bot.listeners import interactions
from bot.listeners.interactions import STILL_WORKING
from bot.policy.roles import NOT_THE_ASKER
from bot.turns import attempt
from infra.approvals import ledger, votes
from infra.conversations.turns import inbox
from infra.localslack.directory import APPROVER, APPROVERS, ENGINEERING
from infra.localslack.faults import Drop, Error, Hold, HttpError, RateLimited
from infra.postgres.database import DatabaseUnavailable
from tests.support.bot import JAVA, REGATTA
from tests.support.model.server import Status
from tests.support.phrases import words


async def test_a_model_failure_ends_in_a_retry_button_that_works_once(team, slack, model):
    await team.start(openai_base_url=model.url)
    model.always("*", Status(500))
    question = await team.mention(JAVA)
    failure = await team.post_with(question, "Retry")
    assert "Traceback" not in failure.content

    model.always("*", None)
    await slack.colleague.click(failure, "Retry")
    await team.told(slack.colleague, words(NOT_THE_ASKER))
    await slack.member.click(failure, "Retry")
    await slack.member.click(failure, "Retry")
    await team.told(slack.member, "retried already")
    await team.settle()
    _, answer = slack.replies(question)
    assert "limit of 100" in answer.content


async def test_retrying_a_failed_search_asks_for_approval_again(team, slack):
    await team.start()
    question, card = await team.card()
    slack.faults.add("search", HttpError(500))
    await slack.approver.click(card, "Approve")
    await slack.member.click(await team.post_with(question, "Retry"), "Retry")
    await team.settle()
    again = slack.replies(question)[-1]
    assert len(slack.searches) <= 1
    await slack.approver.click(again, "Approve")
    await team.post_with(question, "Gullwing")
    assert set(slack.searches) == {REGATTA}


async def test_a_bug_fails_one_turn_and_the_next_starts_clean(team, slack, monkeypatch):
    await team.start()

    async def broken(*args, **kwargs):
        raise KeyError("inner detail")

    with monkeypatch.context() as patch:
        patch.setattr(team.bot.services.knowledge, "search", broken)
        question = await team.mention("How long is parental leave?")
        failure = await team.post_with(question, "Retry")
    assert "inner detail" not in failure.content
    await team.post_with(await slack.member.say(JAVA, question), "limit of 100")


async def test_a_turn_that_keeps_failing_is_given_up(team, slack, monkeypatch):
    monkeypatch.setattr(attempt, "ATTEMPTS", 2)
    await team.start()
    slack.faults.add("users.info", HttpError(503), times=math.inf)
    await team.post_with(await team.mention(JAVA), "Retry")


@pytest.mark.parametrize(
    "fault", [Drop(), HttpError(503), RateLimited(1), Error("fatal_error")], ids=repr
)
async def test_a_post_that_fails_is_delivered_exactly_once(team, slack, fault):
    await team.start()
    slack.faults.add("chat.postMessage", fault)
    question = await team.mention(JAVA)
    await team.settle()
    [answer] = slack.replies(question)
    assert "limit of 100" in answer.content


async def test_an_approvers_copy_is_not_doubled_by_a_dropped_connection(team, slack):
    await team.start()
    _, card = await team.card(to=slack.member.dm, button="Send to approvers")
    slack.faults.add("chat.postMessage", Drop(), when=lambda args: args["channel"] == APPROVER)
    await slack.member.click(card, "Send to approvers")
    await team.settle()
    assert len(slack.history(slack.approver.dm)) == 1


async def test_a_card_that_slack_refuses_stays_undecided_and_can_be_sent_again(team, slack):
    await team.start()
    slack.faults.add("chat.postMessage", Error("invalid_blocks"), times=3)
    question = await team.mention(REGATTA)
    notice = await team.post_with(question, "Retry")
    assert len(await ledger.undecided(team.db)) == 1
    await slack.member.click(notice, "Retry")
    await slack.approver.click(await team.post_with(question, "Approve"), "Approve")
    await team.post_with(question, "Gullwing")


async def test_the_asker_is_told_directly_where_the_bot_cannot_post(team, slack):
    await team.start()
    in_channel = lambda args: args["channel"] == ENGINEERING  # noqa: E731
    slack.faults.add(
        "chat.postMessage", Error("restricted_action"), times=math.inf, when=in_channel
    )
    await team.mention(JAVA, ENGINEERING)
    [notice] = await slack.until(lambda: slack.history(slack.member.dm))
    assert "restricted_action" in notice.content
    assert notice.buttons == ["Retry"]


async def test_an_event_that_cannot_be_stored_is_not_acknowledged(team, slack, monkeypatch):
    await team.start(slack_app_token=None)
    slack.delivery.retry_delays = (1, 1, 1)

    async def down(*args, **kwargs):
        raise DatabaseUnavailable("down")

    with monkeypatch.context() as patch:
        patch.setattr(inbox, "accept", down)
        question = await team.mention(JAVA)
        assert not question.acknowledged
    await team.settle()
    assert len(slack.replies(question)) == 1


async def test_a_click_that_cannot_be_stored_says_so(team, slack, monkeypatch):
    await team.start()
    _, card = await team.card()
    await slack.second_approver.click(card, "Edit")

    async def down(*args, **kwargs):
        raise DatabaseUnavailable("down")

    monkeypatch.setattr(votes, "decide", down)
    await slack.approver.click(card, "Approve")
    await team.told(slack.approver, "not stored")
    ack = await slack.second_approver.submit("ferry")
    assert "not stored" in str(ack.body["errors"])
    assert "Approve" in card.buttons


async def test_the_first_click_needs_no_call_to_slack_of_bolts_own(team, slack):
    await team.start()
    question, card = await team.card()
    slack.faults.add("auth.test", HttpError(503), times=math.inf)
    await slack.approver.click(card, "Approve")
    await team.post_with(question, "Gullwing")


async def test_a_modal_whose_trigger_has_expired_asks_for_another_click(team, slack):
    await team.start()
    _, card = await team.card()
    slack.faults.add("views.open", Error("expired_trigger_id"))
    await slack.approver.click(card, "Edit")
    await team.told(slack.approver, "click again")
    await slack.approver.click(card, "Edit")
    assert slack.approver.modal.title == "Edit and approve"


async def test_a_slow_submission_is_acknowledged_and_its_result_follows(team, slack, monkeypatch):
    monkeypatch.setattr(interactions, "ACKNOWLEDGE_SECONDS", 0.05)
    await team.start(approvers=APPROVERS)
    _, card = await team.card()
    await slack.approver.click(card, "Reject")
    slack.faults.add("usergroups.users.list", hold := Hold())
    assert (await slack.approver.submit()).acknowledged
    assert words(STILL_WORKING) in slack.approver.modal.content
    hold.release()
    await slack.until(lambda: "Done" in slack.approver.modal.content and "Rejected" in card.content)


async def test_the_bot_carries_on_after_its_connections_die(team, slack, db):
    await team.start()
    question, card = await team.card()
    await team.settle()
    await db.execute(
        """SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
           WHERE datname = current_database() AND pid <> pg_backend_pid()"""
    )
    await slack.approver.click(card, "Approve")
    await team.post_with(question, "Gullwing")
