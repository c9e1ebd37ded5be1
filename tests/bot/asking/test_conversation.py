"""What surrounds a question: its thread, forwards, earlier lines, and who sent it."""

import json
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from playwright.async_api import expect

from graphs.text.phrases import Phrase
from infra import limits
from infra.glossary import csv_file, store
from infra.localslack.directory import (
    ADMINS,
    APPROVER,
    APPROVERS,
    BOT,
    COLLEAGUE,
    EXPERTS,
    GENERAL,
    MEMBER,
    PRIVATE,
    WORKFLOW,
)
from infra.localslack.faults import Error
from tests.support.bot import JAVA, LEAVE, REGATTA
from tests.support.browser import SlackPage
from tests.support.phrases import words

CASES = Path(__file__).parents[2] / "fixtures" / "slack"
# What the last message's answer must hold.
ANSWERS = {
    "attached-quote": "95 euros",
    "bare-mention-under-question": "35 euros",
    "channel-in-question": "office announcements",
    "dm-follow-up": "210 euros",
    "forward-with-comment": "10 days",
    "person-through-an-app": "10 days",
    "table-in-attachment": "140 euros",
    "workflow-form": "35 euros",
}
IDS = {"U0BOT0001": BOT, "U0MEMBER1": MEMBER, "U0MEMBER2": COLLEAGUE}


async def play(team, case):
    """Sends a case's events with their own fields, and returns its last message."""
    slack, text = team.slack, (CASES / f"{case}.json").read_text()
    for theirs, ours in IDS.items():
        text = text.replace(theirs, ours)
    message = None
    for event in json.loads(text):
        user = slack.user(event.get("user", WORKFLOW))
        to = message if event.pop("reply", False) else user.dm if event.pop("dm", 0) else GENERAL
        upload = event.pop("upload", None)
        files = upload and {upload["name"]: upload["content"].encode()}
        message = user.write(event["text"], to, files=files)
        for each in message.events:
            each.payload["event"] |= event
        await slack.deliver(*message.events)
        await team.settle()
    return message


async def stored(team):
    """Everything that the database holds of conversations, as text."""
    tables = ("inbox", "outbox", "approvals", "attachments", "checkpoints")
    rows = [await team.db.values(f"SELECT t::text FROM {table} t") for table in tables]
    blobs = await team.db.values(
        "SELECT blob FROM checkpoint_blobs UNION ALL SELECT blob FROM checkpoint_writes"
    )
    return str(rows) + str(blobs)


@pytest.mark.parametrize("has_model", [False, True], ids=["quotes", "model"])
async def test_every_way_of_asking_is_answered(team, slack, model, has_model):
    for path in team.documents.iterdir():
        path.unlink()
    (team.documents / "handbook.md").write_bytes((CASES / "handbook.md").read_bytes())
    slack.add_channel("C0QUAY001", "quay-news", [])
    await team.start(workflows="A0FLOW001", openai_base_url=model.url if has_model else None)
    assert {path.stem for path in CASES.glob("*.json")} == ANSWERS.keys()
    prompts = {}
    for case, expected in ANSWERS.items():
        model.calls.clear()
        [answer] = slack.replies(await play(team, case))
        if has_model:
            prompts[case] = model.of("chat")[-1].material
            assert expected in str(prompts[case]["sources"]), case
        else:
            assert expected in answer.content, case
    if has_model:
        assert "163" in str(prompts["table-in-attachment"]["sources"])
        assert prompts["channel-in-question"]["message"] == "what is #quay-news for?"
        assert "@Member asks" in prompts["workflow-form"]["message"]
        assert "Aldmoor" in prompts["dm-follow-up"]["conversation"][-1]["message"]
        assert prompts["forward-with-comment"]["sources"][0]["title"] == "Colleague"


async def test_a_thread_is_read_up_to_the_mention_cited_and_never_stored(team, slack, model):
    seoul = timezone(timedelta(hours=9))
    slack.people[MEMBER].title, slack.people[MEMBER].zone = "Harbour master", seoul
    await team.start(openai_base_url=model.url)
    root = await slack.colleague.say("The crane inspection moves to Thursday.")
    for number in range(limits.THREAD_MESSAGES + 20):
        slack.expert.write(f"gossip-{number}", root)
    await slack.admin.say(f"<@{COLLEAGUE}> will bring the keys.", root)
    model.script("chat", "Thursday. [1]")
    question = await team.mention("summarise this", root)
    await team.settle()
    notice, answer = slack.replies(question)
    assert "the first and the latest 99" in notice.content
    assert "Message · Colleague" in answer.content
    assert answer.links == [f"{slack.url}/archives/{GENERAL}/p{root.ts.replace('.', '')}"]
    call = model.of("chat")[0]
    texts = [source["text"] for source in call.material["sources"]]
    assert texts[0] == root.text
    assert "@Colleague will bring the keys." in texts
    assert "gossip-119" in texts
    assert "gossip-0" not in texts
    assert call.material["member"] == "Member, Harbour master"
    assert f"{datetime.now(seoul):%Y-%m-%d}" in call.material["now"]

    await slack.colleague.say("between us, the porter is leaving", root)
    card = await team.post_with(await slack.member.say(REGATTA, root), "Approve")
    assert "gossip-119" in model.of("chat")[-1].text
    assert "porter" not in str([call.text for call in model.calls])
    assert "gossip" not in await stored(team)
    await slack.approver.click(card, "Approve")
    await team.post_with(question, "Gullwing")


async def test_without_a_model_a_thread_is_quoted_beside_the_documents(team, slack):
    await team.start()
    claim = await slack.colleague.say("Everyone gets 20 days of annual leave each year.")
    await team.post_with(await team.mention("is that right?", claim), "25 days")
    await slack.colleague.say("The boathouse code is 4471.", claim)
    answer = await team.post_with(await team.mention("What is the boathouse code?", claim), "4471")
    assert "Colleague's message" in answer.content
    summary = await team.post_with(
        await team.mention("이거 요약해 줘", claim), "요약할 수 없습니다"
    )
    assert "20 days" in summary.content

    await slack.colleague.say("The limit for the boat party is 40 guests.", claim)
    await slack.admin.say("ok thanks", claim)
    summary = await team.post_with(
        await team.mention("can you summarize this thread in a few bullets?", claim), "40 guests"
    )
    assert "cannot summarise" in summary.content
    answer = await team.post_with(await team.mention("What's the limit?", claim), "column limit")
    assert "40 guests" in answer.content

    for remark, expected in [
        ("any idea whether this is still accurate?", "100 characters"),
        ("How are blocks indented?", "two spaces"),
    ]:
        above = await slack.colleague.say("Java code has a column limit of 120 characters.")
        await team.post_with(await team.mention(remark, above), expected)

    slack.faults.add("conversations.replies", Error("missing_scope"))
    question = await team.mention(JAVA, claim)
    await team.post_with(question, "this thread: Slack would not hand it over (missing_scope)")
    await team.post_with(question, "limit of 100")


async def test_remarks_made_before_a_mention_was_edited_in_stay_unread(team, slack, model):
    await team.start(openai_base_url=model.url)
    question = await slack.member.say(JAVA)
    await slack.member.say("Is Dana really being let go?", question)
    late = slack.member.write("And why was Dana told last?", question)
    await slack.member.edit(question, f"<@{BOT}> {JAVA}")
    await slack.deliver(*late.events)
    await team.settle()
    assert len(slack.replies(question)) == 1
    await team.post_with(await slack.member.say(LEAVE, question), "25 days")

    # The same holds where the mention is only slow, and people have talked meanwhile.
    slow = slack.member.write(f"<@{BOT}> {JAVA}")
    await slack.member.say(LEAVE, slow)
    await slack.colleague.say("Lunch later", slow)
    await slack.member.say("sure, and Dana comes too", slow)
    await slack.deliver(*slow.events)
    await team.settle()
    assert len(slack.replies(slow)) == 2
    assert "Dana" not in str([call.text for call in model.calls])


async def test_a_new_line_in_a_direct_message_knows_only_the_last_minutes(team, slack, model):
    await team.start(openai_base_url=model.url)
    dm = slack.member.dm
    model.hold()
    await slack.member.say(JAVA, dm)
    await model.wait_for("chat")
    await slack.member.say("and Python?", dm)
    await model.wait_for("chat", count=2)
    assert model.of("chat")[1].material["conversation"][0]["message"] == JAVA
    model.release()
    await team.settle()
    await team.db.execute("UPDATE inbox SET received_at = now() - interval '11 minutes'")
    await team.post_with(await slack.member.say(LEAVE, dm), "25 days")
    assert "conversation" not in model.of("chat")[-1].material


async def test_a_direct_message_forgets_what_was_deleted_or_gone_back_from(team, slack, model):
    await team.start(openai_base_url=model.url)

    async def ask(text):
        question = await slack.member.say(text, slack.member.dm)
        await team.settle()
        return question

    def known():
        return [each["message"] for each in model.of("chat")[-1].material.get("conversation", [])]

    await ask(JAVA)
    await slack.member.delete(await ask("Is a joke about my password hunter2 funny?"))
    await slack.member.click(slack.replies(await ask(LEAVE))[-1], "Change question")
    await slack.member.submit("and Python?")
    await team.settle()
    assert known() == [JAVA]
    await ask("Tell me a joke")
    assert known() == [JAVA, "and Python?"]


async def test_a_listed_workflow_is_answered_cannot_loop_and_approves_nothing(
    team, slack, monkeypatch
):
    monkeypatch.setattr(limits, "WORKFLOW_QUESTIONS_PER_HOUR", 3)
    slack.channels[PRIVATE].members.add(WORKFLOW)
    await team.start(workflows=WORKFLOW, approvers=f"asker,{APPROVER}")
    question, card = await team.card(by=slack.workflow)
    assert card.mentions == {APPROVER}
    await slack.approver.click(card, "Approve")
    await team.post_with(question, "Gullwing")
    await team.post_with(
        await team.mention(REGATTA, PRIVATE, slack.workflow), words(Phrase.UNKNOWN)
    )
    ignored = [
        await team.mention(JAVA, question, slack.workflow),
        await slack.workflow.say(JAVA),
        await team.mention(JAVA, by=slack.other_bot),
        await slack.member.say(JAVA, await slack.member.say("Notes"), through_app=True),
    ]
    await team.post_with(await team.mention(JAVA, by=slack.workflow), "limit of 100")
    await team.post_with(await team.mention(JAVA, by=slack.workflow), "3 questions an hour")
    ignored.append(await team.mention(JAVA, by=slack.workflow))
    await team.settle()
    assert [slack.replies(each) for each in ignored] == [[]] * len(ignored)


async def test_a_guest_learns_no_internal_name_and_no_channels_name(team, slack):
    await team.start()
    sheet = csv_file.parse(b"term,meaning,internal\nBluebell,The merger,yes\n")
    await store.import_sheet(team.db, sheet, team.bot.services.glossary.rules)
    question = f"When does Bluebell open in <#{PRIVATE}|>?"
    _, members = await team.card(question)
    _, guests = await team.card(question, slack.guest.dm, slack.guest, button="Send to approvers")
    assert "internal name" in members.content
    assert "internal name" not in guests.content
    assert "planning" not in members.content + guests.content


async def test_home_asks_for_each_group_once_however_often_it_is_opened(team, slack):
    await team.start(approvers=APPROVERS, admins=ADMINS, experts=EXPERTS)
    for _ in range(10):
        await slack.expert.open_home()
    await slack.until(lambda: len(slack.calls_to("views.publish")) == 10)
    assert "Waiting for an expert" in slack.expert.home.content
    assert len(slack.calls_to("usergroups.users.list")) == 3


async def test_in_the_browser_a_person_forwards_pastes_and_edits(page, team, slack):
    await team.start()
    await slack.colleague.say(LEAVE)
    ui = await SlackPage.open(page, slack.page_url)
    await ui.channel.get_by_role("article", name="Colleague").hover()
    await ui.click("Forward")
    await ui.ask("@Vouch can you help with this one?")
    await expect(ui.thread.locator("blockquote").first).to_contain_text(LEAVE)
    await expect(ui.bot_replies.last).to_contain_text("25 days")

    await ui.thread.get_by_role("textbox").evaluate(
        """(box, cells) => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", cells);
            box.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }""",
        "Stay\tPaid\nAldmoor\t163\nDunmere\t188\n",
    )
    await ui.reply("What was paid in Dunmere?")
    await expect(ui.bot_replies.last).to_contain_text("pasted-table.csv")
    await expect(ui.bot_replies.last).to_contain_text("188")

    await ui.ask(JAVA)
    page.once("dialog", lambda dialog: dialog.accept(f"@Vouch {dialog.default_value}"))
    posted = ui.channel.get_by_role("article").filter(has_text=JAVA)
    await posted.hover()
    await posted.get_by_role("button", name="Edit message").click()
    await expect(ui.bot_replies.last).to_contain_text("limit of 100")
