"""Where a guest can read, a member is answered directly."""

import math

import pytest

from bot.slack import roster
from bot.slack.client import Identity, SlackBusy, open_slack
from bot.slack.directory import Directory
from infra.config.settings import Settings
from infra.localslack.directory import BOT, BOT_ID, ENGINEERING, GUEST, MEMBER, TEAM, WITH_GUEST
from infra.localslack.faults import Drop, Error, Hold
from tests.support.bot import JAVA, LEAVE


def read_in(slack, channel):
    return " ".join(each.content for each in slack.messages.values() if each.channel == channel)


async def test_a_member_is_answered_directly_and_the_thread_is_told(team, slack, tmp_path):
    folder = tmp_path / "rates"
    folder.mkdir()
    (folder / "rates.md").write_text("# Rates\n\nThe day rate for contractors is 640 euros.\n")
    await team.start(source_allow=str(tmp_path))
    slack.add_channel("C0RATES", "rates", [MEMBER, slack.admin.id, GUEST], private=True)
    await slack.admin.command(f"/vouch sources add {folder} <#C0RATES>")
    await team.settle()

    # The reply to the post that opens the direct thread is lost, and it is still opened once.
    slack.faults.add("chat.postMessage", Drop(), when=lambda args: args["channel"] == MEMBER)
    root = await slack.guest.say("The launch is planned for the ninth of March.", "C0RATES")
    question = await team.mention(JAVA, root)
    await team.settle()
    [told] = slack.replies(question)
    [opener] = slack.history(slack.member.dm)
    assert slack.name_of(MEMBER) in told.content
    assert JAVA in opener.content
    await team.post_with(opener, "limit of 100")

    # Its channel's documents, its thread and its files go along, into the same direct thread.
    await slack.member.say("What is the day rate for contractors?", root)
    await team.post_with(opener, "640 euros")
    await team.mention("When is the launch planned?", root)
    await team.post_with(opener, "ninth of March")
    with_file = await team.mention(
        "What is the door code?", root, files={"a.txt": b"The door code is 7291."}
    )
    await team.post_with(opener, "7291")
    await slack.member.say(LEAVE, opener)
    await team.post_with(opener, "25 days")
    assert slack.history(slack.member.dm) == [opener]
    await slack.member.delete(with_file)
    await team.settle()
    assert "7291" not in str(await team.db.values("SELECT parts FROM attachments"))
    assert not any(text in read_in(slack, "C0RATES") for text in ("limit of 100", "640", "25 days"))

    slack.channels["C0RATES"].members.remove(MEMBER)
    team.bot.services.directory.refresh("C0RATES")
    again = await slack.member.say("What is the day rate for contractors?", opener)
    await team.settle()
    assert "640" not in str([each.content for each in slack.replies(again)])


async def test_a_guest_who_joins_reads_nothing_from_then_on(team, slack):
    await team.start()
    await team.post_with(await team.mention(LEAVE, ENGINEERING), "25 days")

    # They join between the question and its answer.
    hold = Hold(after=True)
    slack.faults.add("conversations.info", hold)
    question = await team.mention(JAVA, ENGINEERING)
    await hold.reached.wait()
    await slack.until(lambda: slack.calls_to("conversations.info")[-1].response)
    slack.channels[ENGINEERING].members.add(GUEST)
    hold.release()
    await slack.member.click(await team.post_with(question, "Retry"), "Retry")
    [opener] = await slack.until(lambda: slack.history(slack.member.dm))
    await team.post_with(opener, "limit of 100")
    assert "limit of 100" not in read_in(slack, ENGINEERING)

    # Where Slack takes no direct message, the question still ends visibly.
    direct = lambda args: args["channel"] == slack.colleague.id  # noqa: E731
    slack.faults.add("chat.postMessage", Error("restricted_action"), times=math.inf, when=direct)
    question = await team.mention(JAVA, WITH_GUEST, slack.colleague)
    notice = await team.post_with(question, "restricted_action")
    slack.faults.clear()
    await slack.colleague.click(notice, "Retry")
    [opener] = await slack.until(lambda: slack.history(slack.colleague.dm))
    await team.post_with(opener, "limit of 100")


@pytest.fixture
async def directory(slack):
    settings = Settings(slack_api_url=slack.api_url, slack_bot_token=slack.bot_token)
    async with open_slack(settings) as client:
        yield Directory(client, Identity(BOT, BOT_ID, TEAM, None))


async def test_a_channel_of_thousands_takes_a_few_calls(slack, directory):
    people = [f"U{number:06}" for number in range(4_500)]
    for id in people:
        slack.add_person(id, id, is_restricted=id in people[-2:])
    slack.people[people[-1]].deactivated = True
    slack.add_channel("C0ALL", "all", people)
    slack.faults.limit_rates()
    for _ in range(100):
        directory.refresh("C0ALL", sparingly=True)
        assert await directory.outsiders_in("C0ALL") == {people[-2]}
    assert not [call for call in slack.calls if call.fault]
    counts = [len(slack.calls_to(each)) for each in ("users.list", "conversations.members")]
    assert (counts, slack.calls_to("users.info")) == ([5, 5], [])

    # Newcomers are looked up, a few at a time, and count as outsiders until then.
    for number in range(roster.MOST_LOOKUPS + 1):
        slack.add_person(f"U0NEW{number}", "New")
        slack.channels["C0ALL"].members.add(f"U0NEW{number}")
    directory.refresh("C0ALL")
    assert len(await directory.outsiders_in("C0ALL")) == 2


async def test_a_guest_who_takes_a_members_place_is_noticed(slack, directory):
    assert await directory.outsiders_in(ENGINEERING) == set()
    slack.channels[ENGINEERING].members ^= {MEMBER, GUEST}
    directory.note_joined(ENGINEERING, GUEST)
    assert await directory.outsiders_in(ENGINEERING) == {GUEST}


async def test_nobody_passes_for_a_member_before_slack_has_said_so(slack, directory, monkeypatch):
    monkeypatch.setattr(roster, "PATIENCE_SECONDS", 0.05)
    slack.faults.add("users.list", hold := Hold())
    with pytest.raises(SlackBusy):
        await directory.outsiders_in(WITH_GUEST)
    hold.release()
    monkeypatch.undo()
    assert await directory.outsiders_in(WITH_GUEST) == {GUEST}
