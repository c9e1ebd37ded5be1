"""Nothing blocks a thread for ever, and nobody is left waiting on nothing."""

import asyncio
import math

import pytest
from procrastinate.manager import JobManager

from bot.jobs import stranded
from bot.turns import attempt
from bot.turns.posting import delivery, progress
from bot.views import notices, reply
from bot.views.approvals import card as card_view
from infra.approvals import ledger
from infra.conversations import files
from infra.conversations.posts import outbox
from infra.localslack.directory import APPROVER, BOT, EXPERT, GENERAL, SECOND_APPROVER
from infra.localslack.faults import Error, Hold, HttpError
from infra.postgres import queue
from tests.support.bot import JAVA, LEAVE, REGATTA
from tests.support.phrases import words


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(delivery, "backoff", lambda failures: 0.01)
    monkeypatch.setattr(attempt, "TOKEN_WAIT_SECONDS", 0.01)
    monkeypatch.setattr(progress, "TICK_SECONDS", 0.02)
    monkeypatch.setattr(queue, "POLL_SECONDS", 0.05)


async def test_a_card_closes_while_every_worker_waits_for_the_model(team, slack, model):
    await team.start(workers=1)
    # An update's limit counts each emoji as its shortcode.
    question, card = await team.card(REGATTA + "🙂" * 300)
    await team.start(workers=1, openai_base_url=model.url)
    model.hold()
    await team.mention(JAVA)
    await model.wait_for()

    await slack.approver.click(card, "Reject")
    await slack.approver.submit()
    await slack.until(lambda: "Rejected" in card.content and not card.buttons)
    assert slack.replies(question) == [card]
    model.release()
    await slack.until(lambda: len(slack.replies(question)) > 1)


async def test_a_thread_outlives_whatever_breaks_in_it(team, slack, db, monkeypatch):
    await team.start()
    question, card = await team.card()

    with monkeypatch.context() as patch:
        patch.setattr(card_view, "in_thread", lambda card: 1 / 0)
        await db.execute("UPDATE approvals SET remind_at = now()")
        await team.post_with(question, "withdrawn")
    assert words(notices.UNDRAWABLE) in card.content
    assert not card.buttons

    slack.faults.add("upload", HttpError(504), times=math.inf)
    file = await files.store(db, question.thread_id, "chart.png", b"chart")
    await outbox.put_file(db, question.thread_id, "file", file.id, None)
    again = await slack.member.say(JAVA, question)
    await team.post_with(again, "limit of 100")
    notice = await team.post_with(again, "would not take")
    slack.faults.clear()
    await slack.member.click(notice, "Retry")
    await slack.until(lambda: any(post.files for post in slack.replies(again)))

    card = await team.post_with(await team.mention(REGATTA, question), "Approve")
    await team.settle()
    await db.execute("UPDATE checkpoint_blobs SET blob = '\\xc1'")
    last = await slack.member.say(LEAVE, question)
    await team.post_with(last, "damaged")
    await team.post_with(last, "25 days")
    await team.settle()
    assert "Withdrawn" in card.content
    assert await ledger.undecided(db) == []


async def test_a_card_that_nobody_can_act_on_is_closed(team, slack):
    await team.start(experts=EXPERT)
    services = team.bot.services
    question, card = await team.card()
    await slack.deliver(*slack.remove(card))
    await team.post_with(question, words(notices.CARD_DELETED))
    await team.post_with(question, "withdrawn")

    question, card = await team.card()
    slack.people[APPROVER].deactivated = True
    services.directory.person.cache_clear()
    await stranded.close_stranded(services)
    assert len(await ledger.undecided(team.db)) == 1
    slack.people[SECOND_APPROVER].deactivated = True
    services.directory.person.cache_clear()
    await stranded.close_stranded(services)
    await team.post_with(question, "withdrawn")
    assert "active account" in card.content
    assert not card.buttons

    question, handoff = await team.card(button="Answer")
    slack.people[EXPERT].deactivated = True
    services.directory.person.cache_clear()
    await stranded.close_stranded(services)
    await team.post_with(question, words(notices.NO_EXPERT))
    assert not handoff.buttons
    assert slack.searches == []


async def test_no_unchecked_draft_stays(team, slack, model, monkeypatch):
    await team.start(openai_base_url=model.url)
    model.chunk_pause = 0.03
    is_answer = lambda args: "Change question" in str(args)  # noqa: E731
    for refusals, ending in (
        # The local Slack then refuses the notice too, as block_mismatch, so it is posted anew.
        ({"chat.update": ("invalid_blocks", is_answer)}, "would not take"),
        ({"chat.update": ("cant_update_message", bool)}, "limit of 100"),
        ({"chat.update": ("restricted_action", bool)}, None),
    ):
        slack.faults.clear()
        for method, (code, when) in refusals.items():
            slack.faults.add(method, Error(code), times=math.inf, when=when)
        drafts = len(slack.calls_to("chat.startStream"))
        question = await team.mention(JAVA)
        await team.settle()
        assert len(slack.calls_to("chat.startStream")) == drafts + 1
        posts = [post.content for post in slack.replies(question)]
        assert reply.DRAFT_LABEL not in str(posts)
        assert [ending in post for post in posts] == [True] if ending else posts == []

    slack.faults.clear()
    [notice] = slack.history(slack.member.dm)
    await slack.member.click(notice, "Retry")
    await team.post_with(question, "limit of 100")

    # A late answer is a new message, since an edit would notify nobody.
    monkeypatch.setattr(delivery, "WATCHED_SECONDS", 0)
    slack.faults.add("assistant.threads.setStatus", Error("method_deprecated"), times=math.inf)
    statuses = len(slack.calls_to("assistant.threads.setStatus"))
    question = await team.mention(JAVA)
    draft = await team.post_with(question, reply.DRAFT_LABEL)
    await team.settle()
    [answer] = slack.replies(question)
    assert draft.deleted
    assert "limit of 100" in answer.content
    assert len(slack.calls_to("assistant.threads.setStatus")) == statuses + 1


async def test_nothing_stays_in_the_channel_when_the_question_is_deleted(team, slack):
    await team.start()
    for text in (JAVA, REGATTA):
        slack.faults.add("chat.postMessage", hold := Hold())
        question = await team.mention(text)
        await hold.reached.wait()
        await slack.member.delete(question)
        hold.release()
        await team.settle()
    assert slack.calls_to("chat.delete")
    assert [post for post in slack.history(GENERAL) if post.user == BOT] == []
    assert await ledger.undecided(team.db) == []


async def test_a_deleted_question_is_taken_back_from_approvers_and_experts(team, slack):
    await team.start(experts=EXPERT, sensitive_topics="salary")
    for text, person in [(REGATTA, slack.approver), ("What is my salary?", slack.expert)]:
        question, card = await team.card(text, slack.member.dm, button="Edit")
        await slack.member.click(card, card.buttons[0])
        await team.settle()
        [copy] = slack.history(person.dm)
        assert text in copy.content
        await slack.member.delete(question)
        await team.settle()
        assert (text in copy.content, copy.buttons) == (False, [])


async def test_questions_wait_while_the_token_is_revoked(team, slack):
    await team.start()
    slack.faults.add("*", Error("token_revoked"), times=math.inf)
    question = await team.mention(JAVA)
    await slack.until(lambda: len(slack.calls_to("users.info")) > attempt.ATTEMPTS + 1)
    slack.faults.clear()
    await team.settle()
    [answer] = slack.replies(question)
    assert "Retry" not in answer.buttons


async def test_a_job_whose_end_is_slow_to_record_is_not_taken_for_abandoned(db, monkeypatch):
    monkeypatch.setattr(queue, "ABANDONED_SECONDS", 0)
    finish, requeued = JobManager.finish_job, asyncio.Queue()

    async def finish_slowly(*args, **kwargs):
        requeued.put_nowait(await queue.requeue_abandoned(db))
        await finish(*args, **kwargs)

    async def job(session):
        pass

    monkeypatch.setattr(JobManager, "finish_job", finish_slowly)
    async with db.transaction() as tx:
        await queue.enqueue(tx, "job", lock="one")
    worker = asyncio.create_task(queue.work(db, db, {"job": job}, 1))
    count = await requeued.get()
    worker.cancel()
    await asyncio.wait([worker])
    assert count == 0
    assert not await db.value("SELECT count(*) FROM procrastinate_jobs WHERE lock = 'one'")
    assert not await db.is_locked("one")
