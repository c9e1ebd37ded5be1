"""Asking a person, and keeping what they answer."""

import pytest

from bot.changes.handoffs import NOT_AN_EXPERT
from bot.listeners import interactions
from graphs.text.phrases import Phrase
from infra.conversations import audit, retention
from infra.localslack.directory import ENGINEERING, EXPERT, EXPERTS, GENERAL, PRIVATE, SHARED
from infra.localslack.faults import Hold
from tests.support.bot import JAVA
from tests.support.phrases import words

WIFI = "What is the guest wifi password?"
ANSWER = "The guest wifi password is on the whiteboard in the kitchen."


@pytest.fixture
async def team(team):
    team.defaults |= {"experts": EXPERT, "tavily_api_key": None}
    return team


async def hand_off(team, slack, saving=None, channel=GENERAL):
    question, card = await team.card(WIFI, channel, button="Answer")
    await slack.expert.click(card, "Answer")
    await slack.expert.submit({"Your answer": ANSWER} | ({"audience": saving} if saving else {}))
    await team.settle()
    return question, card


async def test_an_expert_is_called_and_answers_under_their_name(team, slack):
    await team.start()
    question, card = await team.card(WIFI, button="Answer")
    assert EXPERT in card.notified
    assert WIFI in card.content
    assert "Tried:" in card.content
    await team.post_with(await slack.member.say(JAVA, question), "limit of 100")

    await slack.colleague.click(card, "Answer")
    await team.told(slack.colleague, words(NOT_AN_EXPERT))
    await slack.expert.click(card, "Answer")
    await slack.expert.submit(f"{ANSWER} <!channel>")
    await team.settle()
    *_, answer = slack.replies(question)
    assert "@Expert answers" in answer.content
    assert ANSWER in answer.content
    assert "channel" not in answer.mentions
    assert card.buttons == []

    await slack.expert.click(card, "Answer", stale=True)
    await team.told(slack.expert, "Answered by @Expert")


async def test_a_hand_off_after_a_rejection_says_so_once(team, slack):
    await team.start(tavily_api_key=slack.search_key)
    question, card = await team.card(WIFI)
    await slack.approver.click(card, "Reject")
    await slack.approver.submit()
    assert (await team.post_with(question, "Answer")).content.count(words(Phrase.REJECTED)) == 1


async def test_the_experts_answer_enters_the_threads_memory(team, slack, model):
    await team.start(openai_base_url=model.url)
    question, _ = await hand_off(team, slack)
    await slack.member.say("Where was that again?", question)
    await team.settle()
    assert "whiteboard" in model.of("chat")[-1].text


async def test_with_no_experts_the_bot_says_that_it_does_not_know(team, slack):
    await team.start(experts="")
    question = await team.mention(WIFI)
    await team.settle()
    [reply] = slack.replies(question)
    assert "Answer" not in reply.buttons
    assert "know" in reply.content


async def test_a_private_question_reaches_experts_only_after_the_asker_agrees(team, slack):
    await team.start()
    question, card = await team.card(WIFI, slack.member.dm, button="Send to experts")
    await slack.expert.open_home()
    assert WIFI not in (await slack.until(lambda: slack.expert.home)).content
    assert slack.history(slack.expert.dm) == []

    await slack.member.click(card, "Send to experts")
    [copy] = await slack.until(lambda: slack.history(slack.expert.dm))
    await slack.expert.click(copy, "Answer")
    await slack.expert.submit(ANSWER)
    await team.post_with(question, "whiteboard")
    await slack.until(lambda: not copy.buttons)
    assert await team.db.values("SELECT text FROM audit WHERE event = 'answered'") == [
        audit.digest(ANSWER)
    ]

    # They see only the asker's own wording, and not once it is withdrawn.
    _, card = await team.card(f"I am unwell. {WIFI}", PRIVATE, button="Send to experts")
    await slack.member.click(card, "Edit")
    assert (await slack.member.submit(" ")).body["errors"]
    await slack.member.submit(WIFI)
    await team.settle()
    _, copy = slack.history(slack.expert.dm)
    assert WIFI in copy.content
    assert "unwell" not in str(copy.wire())
    await slack.member.click(card, "Close")
    await slack.until(lambda: WIFI not in str(copy.wire()))


async def test_a_topic_that_an_admin_marks_goes_straight_to_a_person(team, slack):
    await team.start()
    await slack.admin.command("/vouch topics add parental leave")
    _, card = await team.card("How long is parental leave?", button="Answer")
    assert "twelve weeks" not in card.content
    await slack.expert.click(card, "Answer")
    assert "even with a saved answer" in slack.expert.modal.content


async def test_a_saved_answer_serves_the_next_person_and_survives_a_reindex(team, slack):
    await team.start()
    await hand_off(team, slack, "Save it for all members")
    await slack.admin.command("/vouch reindex")
    await team.settle()
    question = await team.mention(WIFI, ENGINEERING, slack.colleague)
    await team.settle()
    [answer] = slack.replies(question)
    assert "whiteboard" in answer.content
    assert "Saved answer by Expert" in answer.content


async def test_an_answer_saved_for_a_channel_stays_there(team, slack):
    await team.start()
    await hand_off(team, slack, "Save it for this channel only", ENGINEERING)
    await team.post_with(await team.mention(WIFI, ENGINEERING), "whiteboard")
    _, card = await team.card(WIFI, GENERAL, button="Answer")
    assert "whiteboard" not in card.content


async def test_saved_answers_are_corrected_and_removed_on_the_home_tab(team, slack):
    await team.start()
    await hand_off(team, slack, "Save it for all members")
    await slack.admin.open_home()
    await slack.admin.click(await slack.until(lambda: slack.admin.home), "Saved answers")
    await slack.until(lambda: ANSWER in slack.admin.home.content)
    await slack.admin.click(slack.admin.home, "Correct")
    await slack.admin.submit("The guest wifi password is at reception.")
    await slack.until(lambda: "reception" in slack.admin.home.content)
    await team.post_with(await team.mention(WIFI), "reception")

    assert WIFI in slack.admin.home.button("Remove")["confirm"]["text"]["text"]
    await slack.admin.click(slack.admin.home, "Remove")
    await slack.until(lambda: "reception" not in slack.admin.home.content)
    await team.card(WIFI, button="Answer")


async def test_a_late_answer_is_kept_as_typed_under_its_own_question(team, slack):
    await team.start()
    question, card = await team.card(WIFI, button="Answer")
    await team.post_with(await slack.member.say(JAVA, question), "limit of 100")
    typed = r"It is Kx*7q*Z2, see \\files\_it\__wifi__"
    await slack.expert.click(card, "Answer")
    await slack.expert.submit(typed)
    await team.post_with(question, typed)
    await team.post_with(await slack.member.say(JAVA, question), "limit of 100")
    await team.post_with(await slack.member.say(WIFI, question), typed)


async def test_the_asker_or_an_expert_closes_a_hand_off_and_others_are_audited(team, slack):
    await team.start()
    for closer in (slack.member, slack.expert):
        _, card = await team.card(WIFI, button="Answer")
        await slack.colleague.click(card, "Close")
        await closer.click(card, "Close")
        await team.settle()
        assert (card.buttons, set(card.mentions)) == ([], {closer.id})
    refused = [entry.actor async for entry in audit.entries(team.db, action="refused")]
    assert refused == [slack.colleague.id] * 2


async def test_a_private_question_is_not_offered_for_saving_as_it_stands(team, slack):
    await team.start()
    _, card = await team.card(WIFI, slack.member.dm, button="Send to experts")
    await slack.member.click(card, "Send to experts")
    [copy] = await slack.until(lambda: slack.history(slack.expert.dm))
    await team.post_with(await slack.expert.say(ANSWER, copy), "use the buttons")

    await slack.expert.click(copy, "Answer")
    ack = await slack.expert.submit({"Your answer": ANSWER, "audience": "Save it for all members"})
    assert list(ack.body["errors"]) == ["question"]


async def test_in_a_shared_channel_nobody_is_misled(team, slack):
    await team.start()
    _, card = await team.card(JAVA, SHARED, slack.outsider, button="Answer")
    assert words(Phrase.DOCUMENTS_CLOSED) in card.content
    assert "Searched" not in card.content
    await slack.expert.click(card, "Answer")
    assert "another company, will read" in slack.expert.modal.content
    assert "this channel only" not in str(slack.expert.modal.blocks)


async def saved_answers_of(slack, user):
    await user.open_home()
    await user.click(await slack.until(lambda: user.home), "Saved answers")
    await slack.until(lambda: "Correct" in user.home.buttons)
    return user.home


async def test_a_reply_in_the_thread_answers_and_is_served_only_for_its_question(team, slack):
    dogs, typed = "Are dogs allowed in the office?", "No. To object, press *#06#*"
    await team.start()
    question, card = await team.card(dogs, button="Answer")
    await slack.colleague.say("I think so", question)
    for no_answer in ("Hi!", ":eyes:", "Which office?", "Let me check with IT."):
        await slack.expert.say(no_answer, question)
    await team.settle()
    assert "Answer" in card.buttons

    real = await slack.expert.say(f"<@{slack.member.id}> {typed} in <#{ENGINEERING}>", question)
    await team.settle()
    [prompt] = slack.replies(card)
    assert slack.replies(real) == [prompt]
    await slack.colleague.click(prompt, "It is settled")
    await team.told(slack.colleague, words(NOT_AN_EXPERT))
    await slack.member.click(prompt, "It is settled")
    offer = await team.post_with(question, "Save answer")
    assert (card.buttons, EXPERT in offer.notified) == ([], True)
    await slack.expert.click(offer, "Save answer")
    await slack.expert.submit()
    await slack.until(lambda: not offer.buttons)
    served = await team.post_with(await team.mention("Can I bring my dog to the office?"), typed)
    assert f"The saved answer to “{dogs}” [1]:\n{typed} in #engineering\n" in served.content
    assert served.content.endswith(dogs)


async def test_an_answer_outlives_a_close_and_replaces_only_when_told_to(team, slack):
    await team.start()
    question, card = await team.card(WIFI, button="Answer")
    await hand_off(team, slack, "Save it for all members")
    await slack.expert.click(card, "Answer")
    await slack.member.click(card, "Close")
    await slack.expert.submit({"text": "It is sesame.", "audience": "Save it for all members"})
    for expected in ("Closed by @Member", "has a saved answer already", ANSWER):
        assert expected in slack.expert.modal.content
    await slack.expert.submit()
    await team.post_with(question, "It is sesame.")
    events = [(e.event, e.text) async for e in audit.entries(team.db, action="hand-off")]
    assert events == [("answered", ANSWER), ("closed", ""), ("answered", "It is sesame.")]

    for user in (slack.expert, slack.admin):
        home = await saved_answers_of(slack, user)
        assert ANSWER not in home.content
        await user.click(home, "Correct")
    await slack.expert.submit("It is open sesame.")
    await slack.admin.submit("Ask at reception.")
    assert "It is open sesame." in slack.admin.modal.content
    await slack.admin.submit()
    await slack.until(lambda: "Ask at reception." in slack.admin.home.content)


async def test_a_form_that_is_refused_early_or_late_keeps_what_was_typed(team, slack, monkeypatch):
    await team.start(experts=EXPERTS)
    question, card = await team.card(WIFI, button="Answer")
    expert = slack.expert
    await expert.click(card, "Answer")
    slack.groups[EXPERTS].members.clear()
    await expert.submit({"text": ANSWER, "audience": "Save it for all members", "question": ""})
    assert words(NOT_AN_EXPERT) in expert.modal.content

    slack.groups[EXPERTS].members.add(EXPERT)
    slack.faults.add("usergroups.users.list", hold := Hold())
    with monkeypatch.context() as patch:
        patch.setattr(interactions, "ACKNOWLEDGE_SECONDS", 0.05)
        await expert.submit()
    hold.release()
    await slack.until(lambda: "Please write something" in expert.modal.content)
    assert words(NOT_AN_EXPERT) not in expert.modal.content

    await expert.submit({"question": WIFI})
    await team.post_with(question, ANSWER)
    assert await team.db.values("SELECT answer FROM saved_answers") == [ANSWER]


async def test_an_author_keeps_their_answer_for_a_channel_that_they_cannot_read(team, slack):
    await team.start()
    _, card = await team.card(WIFI, PRIVATE, button="Send to experts")
    await slack.member.click(card, "Send to experts")
    [copy] = await slack.until(lambda: slack.history(slack.expert.dm))
    await slack.expert.click(copy, "Answer")
    audience = "Save it for this channel only"
    await slack.expert.submit({"text": ANSWER, "audience": audience, "question": WIFI})
    await slack.expert.click(await saved_answers_of(slack, slack.expert), "Remove")
    await slack.until(lambda: ANSWER not in slack.expert.home.content)


async def test_a_hand_off_gets_one_reminder_and_expires(team, slack):
    await team.start()
    question, card = await team.card(WIFI, button="Answer")
    age = "UPDATE handoffs SET waiting_since = waiting_since - interval '40 hours'"
    await team.db.execute(age)
    assert EXPERT in (await team.post_with(question, "Reminder")).notified
    await team.db.execute(age)
    assert slack.member.id in (await team.post_with(question, "no expert answered")).notified
    assert (card.buttons, len(slack.replies(question))) == ([], 2)


async def test_an_edit_of_its_document_leaves_a_hand_off_open_and_erasure_ends_it(
    team, slack, model
):
    await team.start(openai_base_url=model.url)
    model.script("Check", {"answers": "part"})
    question, partial = await team.card(JAVA, button="Ask an expert")
    await slack.member.click(partial, "Ask an expert")
    card = await team.post_with(question, "Answer")
    (team.documents / "java.md").write_text("# Java style\n\nThe column limit is now 120.")
    await slack.admin.command("/vouch reindex")
    await team.until_indexed("now 120")

    await slack.expert.open_home()
    home = await slack.until(lambda: slack.expert.home)
    assert JAVA in home.content
    assert "Answer" in home.buttons

    await retention.erase(team.db, [question.thread_id], by=slack.admin.id)
    await team.settle()
    assert (card.content, card.buttons) == ("This question was erased, and needs no answer.", [])
