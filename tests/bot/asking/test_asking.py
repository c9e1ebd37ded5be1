"""Which messages get an answer, and that each gets exactly one."""

import asyncio

import pytest

from infra.localslack.directory import BOT, COLLEAGUE, EXPERT, GENERAL
from tests.support.bot import JAVA, LEAVE, REGATTA


@pytest.mark.parametrize("transport", [{}, {"slack_app_token": None}], ids=["socket", "http"])
async def test_a_mention_gets_one_cited_answer_in_its_thread(team, slack, transport):
    await team.start(**transport)
    question = await team.mention(JAVA)
    await team.settle()
    [answer] = slack.replies(question)
    assert "limit of 100" in answer.content
    assert "java.md" in answer.content
    assert question.acknowledged
    assert slack.history(GENERAL) == [question]


async def test_a_follow_up_needs_no_mention_and_stays_in_its_thread(team, slack):
    await team.start()
    question = await team.mention(JAVA)
    await team.post_with(question, "limit of 100")
    follow_up = await slack.member.say("And for Python?", question)
    await team.post_with(follow_up, "limit of 80")

    elsewhere = await team.mention("And for the other one?")
    await team.settle()
    [reply] = slack.replies(elsewhere)
    assert "limit of" not in reply.content


async def test_direct_messages_need_no_mention_and_work_in_korean(team, slack):
    await team.start()
    question = await slack.member.say("국내 출장 숙박비 한도가 얼마예요?", slack.member.dm)
    answer = await team.post_with(question, "12만 원")
    assert "출장.md" in answer.content


async def test_the_bot_stays_out_of_what_is_not_for_it(team, slack):
    await team.start()
    question = await team.mention(JAVA)
    await team.post_with(question, "limit of 100")
    chatter = await slack.member.say(LEAVE)
    await slack.member.say(LEAVE, chatter)
    await slack.member.say(f"<@{COLLEAGUE}> {LEAVE}", question)
    await slack.colleague.say(LEAVE, question)
    by_bot = await team.mention(LEAVE, by=slack.other_bot)
    await team.mention(LEAVE, question, by=slack.other_bot)
    await team.settle()
    assert len(slack.replies(question)) == 1
    assert slack.replies(chatter) == slack.replies(by_bot) == []


async def test_twins_retries_and_edits_are_answered_once(team, slack):
    await team.start()
    question = slack.member.write(f"<@{BOT}> {JAVA}", GENERAL)
    await slack.deliver(*question.events, *question.events)
    await team.settle()
    await slack.deliver(*question.events, retry=1)
    await slack.member.edit(question, f"<@{BOT}> {JAVA} Thanks!")
    await team.settle()
    assert len(slack.replies(question)) == 1


async def test_editing_in_a_forgotten_mention_works(team, slack):
    await team.start()
    question = await slack.member.say(JAVA)
    await team.settle()
    assert slack.replies(question) == []
    await slack.member.edit(question, f"<@{BOT}> {JAVA}")
    await team.settle()
    [answer] = slack.replies(question)
    assert "limit of 100" in answer.content


@pytest.mark.parametrize("order", ["together", "reversed"])
async def test_two_messages_at_once_are_both_answered_in_order(team, slack, order):
    await team.start()
    first = slack.member.write(f"<@{BOT}> {JAVA}", GENERAL)
    second = slack.member.write(LEAVE, first)
    if order == "together":
        await asyncio.gather(slack.deliver(*first.events), slack.deliver(*second.events))
    else:
        await slack.deliver(*second.events)
        await slack.deliver(*first.events)
    await team.settle()
    java, leave = slack.replies(first)
    assert "limit of 100" in java.content
    assert "25 days" in leave.content


async def test_a_message_is_held_while_a_card_is_open(team, slack):
    await team.start()
    question, card = await team.card()
    await slack.member.say(JAVA, question)
    await slack.member.say(LEAVE, question)
    await team.settle()
    _, notice = slack.replies(question)
    assert notice.buttons == ["Withdraw request"]

    await slack.approver.click(card, "Approve")
    await team.settle()
    _, _, web, java, leave = slack.replies(question)
    assert "Gullwing" in web.content
    assert "limit of 100" in java.content
    assert "25 days" in leave.content
    assert notice.buttons == []
    assert slack.searches == [REGATTA]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "word " * 7_990,
        "x" * 39_000,
        f"Java\0 {JAVA}",
        "<!channel> &lt;!here&gt; <@U0ADMIN> hi?",
    ],
    ids=["empty", "many words", "one word", "NUL", "mentions"],
)
async def test_an_odd_message_ends_visibly_and_pings_nobody(team, slack, text):
    await team.start(approvers="asker")
    question = await team.mention(text)
    await team.settle()
    [reply] = slack.replies(question)
    assert "Retry" not in reply.buttons
    assert set(reply.mentions) <= {slack.member.id}


async def test_mentions_in_documents_and_pages_stay_text(team, slack):
    hostile = "<!channel> @here <@U0ADMIN> <http://127.0.0.1:9/x|click>"
    (team.documents / "fire.txt").write_text(f"The fire drill is on Friday. {hostile}")
    slack.web.add_page("zeppelin", f"Zeppelin {hostile}", f"The zeppelin docks at noon. {hostile}")
    await team.start()
    quoted = await team.post_with(await team.mention("When is the fire drill?"), "Friday")
    question, card = await team.card("When does the zeppelin dock?")
    await slack.approver.click(card, "Approve")
    found = await team.post_with(question, "at noon")
    for answer in (quoted, found):
        assert "<!channel>" in answer.content
        assert not answer.mentions
        assert "http://127.0.0.1:9/x|click" in answer.content
    # A document's own address can be clicked, under no other label. A web page's cannot.
    assert quoted.links == ["http://127.0.0.1:9/x"]
    assert not any("127.0.0.1:9" in link for link in found.links)
    posts = slack.calls_to("chat.postMessage")
    assert {(call.args["unfurl_links"], call.args["unfurl_media"]) for call in posts} == {
        (False, False)
    }


async def test_acknowledging_never_waits_for_a_turn(team, slack, model):
    await team.start(openai_base_url=model.url, workers=2)
    model.hold()
    questions = [await team.mention(JAVA) for _ in range(5)]
    await model.wait_for("chat", count=2)
    assert all(question.acknowledged for question in questions)
    assert (await slack.member.command("/vouch status")).acknowledged
    assert not any(map(slack.replies, questions))
    model.release()
    await team.settle()
    for question in questions:
        [answer] = slack.replies(question)
        assert "limit of 100" in answer.content


async def test_a_waiting_message_follows_its_edit_or_its_deletion(team, slack):
    await team.start()
    question, card = await team.card()
    await slack.member.delete(await slack.member.say("Is my password hunter2 weak?", question))
    await slack.member.edit(await slack.member.say(JAVA, question), LEAVE)
    await slack.approver.click(card, "Approve")
    await team.settle()
    assert "25 days" in slack.replies(question)[-1].content
    for gone in ("hunter2", "limit of 100"):
        assert gone not in str([call.args for call in slack.calls])


async def test_after_a_colleague_has_spoken_only_a_question_is_for_the_bot(team, slack):
    await team.start()
    question = await team.mention(JAVA)
    await slack.colleague.say("Send me the slides later", question)
    await slack.member.say("sure, will send them at 2pm", question)
    await team.settle()
    assert len(slack.replies(question)) == 1
    await team.post_with(await slack.member.say(LEAVE, question), "25 days")
    await team.post_with(await slack.member.say("parental leave", question), "twelve weeks")


async def test_remarks_trouble_no_approver_and_no_expert(team, slack):
    await team.start(experts=EXPERT)
    question = await team.mention(JAVA)
    remarks = [
        "Thanks! Very helpful",
        "sounds good",
        "yes",
        "are you sure?",
        "that's wrong",
        "ㅋㅋㅋ",
        "감사합니다 덕분에 해결했어요",
    ]
    for remark in remarks:
        await slack.member.say(remark, question)
    lone_word = await team.mention("test")
    await team.settle()
    replies = [*slack.replies(question)[1:], *slack.replies(lone_word)]
    controls = ["Change question", "Helpful", "Not helpful"]
    ways_on = ["Search the web", "Ask an expert"]
    assert [reply.buttons for reply in replies] == [controls] * len(remarks) + [ways_on + controls]


async def test_two_parts_of_one_section_are_quoted_in_their_own_order(team, slack):
    filler = "The rota is drawn up every spring by the facilities group. " * 18
    rule, aside = "Bicycles are parked in the cellar.", "Where are bicycles parked? Ask the porter."
    (team.documents / "bikes.md").write_text(
        f"# Bikes\n\n{rule} {filler}\n\n{aside} {filler[::-1]}\n"
    )
    await team.start()
    answer = await team.post_with(await team.mention("Where are bicycles parked?"), aside)
    assert answer.content.index(rule) < answer.content.index(aside)
