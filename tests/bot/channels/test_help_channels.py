"""Answering without being called, and a channel's own settings."""

import pytest

from bot.changes.handoffs import NOT_AN_EXPERT
from bot.policy.roles import NOT_THE_ASKER
from infra.conversations.statistics import insights
from infra.localslack.directory import BOT, COLLEAGUE, ENGINEERING, EXPERT, GENERAL, PRIVATE
from infra.localslack.faults import RateLimited
from tests.support.bot import JAVA, LEAVE, REGATTA
from tests.support.model.server import Status
from tests.support.phrases import words

HERE = f"<#{GENERAL}|general>"


@pytest.fixture
async def helping(team, model):
    settings = {"experts": EXPERT, "sensitive_topics": "parental leave"}
    team.defaults |= {"openai_base_url": model.url, "help_channels": GENERAL, **settings}
    return team


async def replies_to(team, text, by=None, to=GENERAL):
    message = await (by or team.slack.member).say(text, to)
    await team.settle()
    return team.slack.replies(message)


async def command(team, line, by=None):
    ack = await (by or team.slack.admin).command(f"/vouch {line}")
    return str(ack.body)


async def channels_tab(slack):
    await slack.admin.open_home()
    await slack.until(lambda: slack.admin.home and "Channels" in slack.admin.home.buttons)
    await slack.admin.click(slack.admin.home, "Channels")
    await slack.until(lambda: "/vouch rehearse" in slack.admin.home.content)
    return slack.admin.home.content


def notices(slack):
    return [each for each in slack.history(GENERAL) if each.user == BOT]


async def test_an_answer_has_two_buttons_and_its_thread_is_then_like_any_other(helping, slack):
    team = await helping.start()
    [solved], [sent_on] = await replies_to(team, JAVA), await replies_to(team, LEAVE)
    assert "limit of 100" in solved.content
    assert "java.md" in solved.content
    assert solved.buttons == ["This solved it", "Ask an expert"]
    assert await replies_to(team, REGATTA) == await replies_to(team, JAVA, to=ENGINEERING) == []

    await slack.colleague.click(solved, "This solved it")
    await team.told(slack.colleague, words(NOT_THE_ASKER))
    await slack.member.click(solved, "This solved it")
    await team.post_with(solved, "Solved, says @Member")
    await slack.member.click(sent_on, "Ask an expert")
    assert EXPERT in (await team.post_with(sent_on, "Answer")).notified
    [follow_up] = await replies_to(team, "What about indentation?", to=solved)
    assert "Change question" in follow_up.buttons

    assert "2 answered, 1 solved, 1 sent on, 1 left alone" in await channels_tab(slack)
    await team.start()
    await replies_to(team, LEAVE)
    [told] = notices(slack)
    assert "I read each new message" in told.content


async def test_it_is_silent_unless_it_has_a_checked_answer(helping, slack, model):
    team = await helping.start()
    free = [REGATTA, f"<@{COLLEAGUE}> {JAVA}", "thanks!", "How long is parental leave?"]
    assert [await replies_to(team, text) for text in free] == [[]] * len(free)
    assert model.calls == []

    for step, scripted in [
        ("Check", [{"support": "unsupported"}] * 3),
        ("Check", [{"answers": "part"}]),
        ("Check", [{"sensitive": True}]),
        ("chat", [[("stay_silent", {})]]),
        ("chat", [Status(401)]),
    ]:
        model.script(step, *scripted)
        assert await replies_to(team, JAVA) == []

    assert [gap.text for gap in await insights.gaps(team.db)] == [JAVA, JAVA, REGATTA]
    assert "arental" not in str(await team.db.values("SELECT inbox::text FROM inbox"))
    assert await team.db.value("SELECT count(*) FROM checkpoints") == 0
    assert not slack.calls_to("assistant.threads.setStatus")
    assert len(slack.calls_to("chat.postMessage")) == len(notices(slack)) == 1


async def test_it_is_silent_once_a_person_has_replied(helping, slack, model):
    team = await helping.start()
    model.hold("Check")
    question = await slack.member.say(JAVA)
    await model.wait_for("Check")
    # Slack has yet to deliver this.
    slack.colleague.write("It is 100.", question)
    model.release()
    await team.settle()
    assert slack.replies(question) == []

    slack.faults.add("chat.postMessage", RateLimited(1))
    posts = len(slack.calls_to("chat.postMessage"))
    question = await slack.member.say(JAVA)
    await slack.until(lambda: len(slack.calls_to("chat.postMessage")) > posts)
    await slack.member.say("Never mind, I found it", question)
    await team.settle()
    assert slack.replies(question) == []

    [answer] = await replies_to(team, f"<@{BOT}> {LEAVE}", to=question)
    assert "25 days" in answer.content


async def test_uncalled_turns_have_a_limit_and_leave_called_ones_their_worker(
    helping, slack, model
):
    team = await helping.start(uncalled_per_hour=1, workers=1)
    model.hold("chat")
    called = [await team.mention(LEAVE, ENGINEERING) for _ in range(2)]
    await model.wait_for("chat")
    uncalled = await slack.member.say(JAVA)
    await slack.until(lambda: slack.delivery.idle)
    model.release()
    await team.settle()

    assert [call.material["message"] for call in model.of("chat")] == [LEAVE, LEAVE, JAVA]
    assert all(map(slack.replies, [*called, uncalled]))
    assert await replies_to(team, JAVA) == []


async def test_an_admin_gives_a_channel_its_own_settings(team, slack, model, tmp_path):
    await team.start(experts=EXPERT)
    assert "needs a model" in await command(team, f"channel {HERE} help on")

    (platform := tmp_path / "platform").mkdir()
    (platform / "java.md").write_text("# Platform\n\nOur Java code has a line limit of 120.")
    await team.start(
        openai_base_url=model.url, experts=EXPERT, sources=f"{team.documents},{platform}"
    )
    assert await replies_to(team, JAVA) == []
    assert "admins" in await command(team, f"channel {HERE} help on", slack.member)
    assert "both in" in await command(team, f"channel <#{PRIVATE}> help on")
    assert "one of these" in await command(team, f"channel {HERE} help on please")
    assert "members or groups" in await command(team, f"channel {HERE} experts Ada")
    for line in (
        "help on",
        "instructions Answer <!channel> in one line.",
        f"experts <@{COLLEAGUE}>",
        "sources platform",
    ):
        shown = await command(team, f"channel {HERE} {line}")
    assert all(part in shown for part in ("a help channel", COLLEAGUE, "platform", "one line"))

    [answer] = await replies_to(team, JAVA)
    assert model.of("chat")[-1].sources[0]["title"] == "Platform"
    assert "one line" in model.of("chat")[-1].text
    assert "one line" not in model.of("Check")[-1].text
    await slack.member.click(answer, "Ask an expert")
    handoff = await team.post_with(answer, "Answer")
    assert handoff.notified == {COLLEAGUE}
    await slack.expert.click(handoff, "Answer")
    await team.told(slack.expert, words(NOT_AN_EXPERT))

    await replies_to(team, f"<@{BOT}> {JAVA}", to=ENGINEERING)
    assert model.of("chat")[-1].sources[0]["title"] == "Java style"
    assert "one line" not in model.of("chat")[-1].text
    await command(team, f"channel {HERE} help off")
    assert await replies_to(team, JAVA) == []
