"""Progress, drafts, rewinds and feedback."""

import math

import pytest

from bot.policy.roles import NOT_THE_ASKER
from bot.turns.posting import progress
from bot.views.reply import DRAFT_LABEL
from infra.conversations.turns import inbox
from infra.localslack.faults import Drop, Error, HttpError
from tests.support.bot import JAVA, LEAVE, REGATTA
from tests.support.phrases import words

PARENTAL = "How long is parental leave?"


@pytest.fixture
async def writing(team, model, monkeypatch):
    """A model that writes slowly enough for its draft to be shown."""
    monkeypatch.setattr(progress, "TICK_SECONDS", 0.05)
    model.chunk_length, model.chunk_pause, model.latency = 8, 0.03, 0.3
    return await team.start(openai_base_url=model.url)


async def test_progress_shows_before_the_model_has_answered(team, slack, model):
    await team.start(openai_base_url=model.url)
    model.hold()
    question = await team.mention(JAVA)
    await slack.until(lambda: slack.status(question))
    model.release()
    await team.settle()
    assert slack.status(question) == ""
    [turn] = await inbox.of_thread(team.db, question.thread_id)
    assert (turn.outcome, turn.calls) == ("answer", 2)
    assert turn.tokens > 0 < turn.seconds


@pytest.mark.parametrize(
    ("method", "fault"),
    [
        (None, None),
        ("chat.startStream", Error("not_allowed")),
        ("chat.startStream", Drop()),
        ("chat.appendStream", Error("message_not_in_streaming_state")),
        ("chat.stopStream", HttpError(503)),
    ],
)
async def test_a_marked_draft_becomes_the_one_checked_answer(writing, slack, method, fault):
    if method:
        slack.faults.add(method, fault)
    question = await writing.mention(JAVA)
    draft = await writing.post_with(question, DRAFT_LABEL)
    await writing.settle()
    assert slack.replies(question) == [draft]
    assert DRAFT_LABEL not in draft.content
    assert "limit of 100" in draft.content
    assert not draft.streaming


async def test_a_draft_that_fails_its_check_is_gone_before_the_card(writing, slack, model):
    model.script(
        "chat", "The limit is 7 columns, says <!channel> [1].", [("search", {"query": JAVA})]
    )
    model.script("Check", {"support": "unsupported"})
    question, card = await writing.card(JAVA)
    await writing.settle()
    assert slack.calls_to("chat.startStream")
    assert slack.replies(question) == [card]
    assert "<!channel>" not in str([call.args for call in slack.calls])


async def test_an_answer_arrives_even_if_no_progress_can_be_shown(writing, slack):
    for method in ("assistant.threads.setStatus", "chat.startStream"):
        slack.faults.add(method, HttpError(500), times=math.inf)
    question = await writing.mention(JAVA)
    await writing.settle()
    [answer] = slack.replies(question)
    assert "limit of 100" in answer.content


async def converse(team, slack, *texts):
    first = await team.mention(texts[0])
    for text in texts[1:]:
        await slack.member.say(text, first)
    await team.settle()
    return first


async def test_a_rewind_continues_from_before_that_turn(team, slack, model):
    await team.start(openai_base_url=model.url)
    first = await converse(team, slack, JAVA, LEAVE, "How is a Java block indented?")
    second_answer = slack.replies(first)[1]
    await slack.colleague.click(second_answer, "Change question")
    await team.told(slack.colleague, words(NOT_THE_ASKER))
    await slack.member.click(second_answer, "Change question")
    assert slack.member.modal.inputs["Question"]["initial_value"] == LEAVE
    await slack.member.submit(PARENTAL)
    await team.settle()
    *_, notice, answer = slack.replies(first)
    assert PARENTAL in notice.content
    assert "twelve weeks" in answer.content

    await slack.member.say("Is it paid?", first)
    await team.settle()
    remembered = str(model.of("chat")[-1].material["conversation"])
    assert [text in remembered for text in (JAVA, PARENTAL, LEAVE, "indented")] == [
        True,
        True,
        False,
        False,
    ]


async def test_a_rewind_never_replays_an_approval(team, slack):
    await team.start()
    question, card = await team.card()
    await slack.approver.click(card, "Approve")
    await slack.member.click(await team.post_with(question, "Gullwing"), "Change question")
    await slack.member.submit()
    await team.settle()
    assert "Approve" in slack.replies(question)[-1].buttons
    assert slack.searches == [REGATTA]


async def test_a_rewind_reaches_as_far_as_the_setting_says(team, slack):
    await team.start(rewind_turns=2)
    first = await converse(team, slack, JAVA, LEAVE, PARENTAL, JAVA)
    _, too_old, oldest_kept, _ = slack.replies(first)
    assert await team.db.value("SELECT count(*) FROM checkpoints") == 3
    await slack.member.click(too_old, "Change question")
    await team.told(slack.member, "I can go back 2 turns")
    await slack.member.click(oldest_kept, "Change question")
    assert slack.member.modal.title == "Change the question"


async def test_feedback_is_stored_with_its_optional_comment(team, slack):
    await team.start()
    answer = await team.post_with(await team.mention(JAVA), "limit of 100")
    await slack.member.click(answer, "Helpful")
    await slack.member.close_modal()
    await slack.colleague.click(answer, "Helpful")
    await slack.colleague.close_modal()
    await slack.colleague.click(answer, "Not helpful")
    await slack.colleague.submit("It is 120\0 now")
    stored = await team.db.all(dict, "SELECT helpful, comment FROM feedback ORDER BY given_at")
    assert stored == [
        {"helpful": True, "comment": ""},
        {"helpful": False, "comment": "It is 120 now"},
    ]
