"""/vouch"""

import re

import pytest

from bot.listeners.commands import SUBCOMMANDS
from infra.conversations import audit
from infra.knowledge.sources.source_store import list_sources
from infra.localslack.directory import ADMIN, MEMBER, SHARED
from infra.localslack.faults import Hold
from infra.postgres import queue
from tests.support.bot import JAVA, LEAVE, REGATTA


async def reply_to(user, text):
    await user.command(f"/vouch {text}".strip())
    return user.ephemerals[-1].content


async def confirmed(user, label):
    question = user.ephemerals[-1]
    await user.click(question, label)
    assert question.buttons == []
    return question.content


async def test_help_and_status_are_for_everyone(team, slack):
    await team.start()
    for text in ("", "help", "HELP"):
        help = await reply_to(slack.member, text)
        assert all(f"/vouch {word}" in help for word in SUBCOMMANDS)
    assert "Documents: 4" in await reply_to(slack.member, "status")
    assert "no command called dance" in await reply_to(slack.member, "dance &lt;!channel&gt;")


async def test_only_admins_run_the_admin_commands(team, slack):
    await team.start()
    words = [word for word, each in SUBCOMMANDS.items() if each.for_admins]
    for word in words:
        assert "Only Vouch's admins" in await reply_to(slack.approver, word)
    assert [entry.action async for entry in audit.entries(team.db, action="refused")] == words


async def test_a_reindex_shows_progress_and_reports_what_changed(team, slack):
    await team.start()
    (team.documents / "java.md").unlink()
    (team.documents / "leave.md").write_text("# Leave\n\nEveryone gets 30 days of annual leave.\n")
    (team.documents / "parking.md").write_text("# Parking\n\nPark behind the building.\n")
    (team.documents / "broken.pdf").write_bytes(b"%PDF-1.7 and then nothing")
    await slack.admin.command("/vouch reindex")
    report = await team.told(slack.admin, "Indexed in")
    assert "1 added, 1 changed, 1 removed, 2 unchanged, 1 skipped" in report.content
    assert "skipped broken.pdf: " in report.content
    assert any("Reading" in str(call.args) for call in slack.calls_to("response_url"))

    await team.post_with(await team.mention(LEAVE), "30 days")
    question = await team.mention(JAVA)
    await team.settle()
    assert "limit of 100" not in slack.replies(question)[0].content


async def test_a_report_comes_as_a_direct_message_once_the_command_is_too_old(team, slack):
    await team.start()
    slack.response_url_seconds = 0
    await slack.admin.command("/vouch reindex documents")
    [report] = await slack.until(lambda: slack.history(slack.admin.dm))
    assert "4 unchanged" in report.content


async def test_a_reindex_survives_a_restart(team, slack, monkeypatch):
    monkeypatch.setattr(queue, "SHUTDOWN_SECONDS", 0)
    await team.start()
    (team.documents / "parking.md").write_text("# Parking\n\nPark behind the building.\n")
    slack.faults.add("response_url", progress := Hold())
    await slack.admin.command("/vouch reindex")
    await progress.reached.wait()
    await team.start()
    progress.release()
    await team.told(slack.admin, "5 unchanged")


async def test_a_reindex_runs_on_a_schedule(team, slack):
    await team.start(reindex_interval=1)
    (team.documents / "leave.md").write_text("# Leave\n\nEveryone gets 30 days of annual leave.\n")
    await team.until_indexed("30 days")


async def test_admins_add_list_and_remove_sources(team, slack, tmp_path):
    folder = tmp_path / "office notes"
    folder.mkdir()
    (folder / "parking.md").write_text("# Parking\n\nVisitors park behind the building.\n")
    await team.start(source_allow=str(tmp_path))
    await slack.admin.command(f"/vouch sources add {folder} base=<https://example.com/wiki>")
    await team.told(slack.admin, "1 added")
    answer = await team.post_with(await team.mention("Where do visitors park?"), "behind")
    assert any(link.startswith("https://example.com/wiki/parking.md") for link in answer.links)
    assert "office notes" in await reply_to(slack.admin, "sources")

    assert "and its 1 document?" in await reply_to(slack.admin, "sources remove office notes")
    assert "Nothing was changed" in await confirmed(slack.admin, "Cancel")
    await reply_to(slack.admin, "sources remove office notes")
    assert "Removed" in await confirmed(slack.admin, "Remove")
    assert "office notes" not in await reply_to(slack.admin, "sources list")
    changes = audit.entries(team.db, actor=ADMIN, action="source")
    assert [entry.event async for entry in changes] == ["added", "removed"]


async def test_a_source_from_slack_is_refused_rather_than_misread(team, slack, tmp_path):
    await team.start(source_allow=str(team.documents))
    for arguments, reason in {
        str(tmp_path): "VOUCH_SOURCE_ALLOW",
        f"<{slack.url}/samples/>": "VOUCH_SOURCE_ALLOW",
        f"{team.documents} #no-such-channel": "is not a channel",
        f"{team.documents} CONFIDENTIAL": "is not a channel",
        f"{team.documents} <#{SHARED}|partners>": "shared with another company",
        "": "Write /vouch sources",
    }.items():
        assert reason in await reply_to(slack.admin, f"sources add {arguments}")
    assert "No source is called" in await reply_to(slack.admin, "reindex nothing")
    assert len(await list_sources(team.db)) == 1


async def test_settings_reach_the_graph(team, slack, model):
    await team.start(openai_base_url=model.url, model="usual", fast_model="cheap", models="large")
    await slack.member.command("/vouch settings")
    await slack.member.submit({"Language": "한국어", "Answer length": "Short", "Model": "large"})
    await team.mention(JAVA)
    await team.settle()
    await team.mention(JAVA, by=slack.colleague)
    await team.settle()
    theirs, others = model.of("chat")
    assert (theirs.body["model"], others.body["model"]) == ("large", "usual")
    assert "Korean" in theirs.text
    assert "Korean" not in others.text
    assert {call.body["model"] for call in model.of("Check")} == {"cheap"}


@pytest.mark.parametrize("target", ["thread", "link", "person"])
async def test_erasing_leaves_only_the_audit_and_other_peoples_threads(team, slack, target):
    await team.start()
    question, card = await team.card()
    kept = await team.mention(JAVA, by=slack.colleague)
    await team.settle()
    permalink = f"https://example.com/archives/{card.channel}/p{card.ts.replace('.', '')}"
    link = f"<{permalink}?thread_ts={question.ts}&amp;cid=C>"
    named = {"thread": question.thread_id, "link": link, "person": f"<@{MEMBER}|member>"}[target]
    assert re.search(r"1 (turn|thread)\b", await reply_to(slack.admin, f"erase {named}"))
    assert "erased from Vouch: 1" in await confirmed(slack.admin, "Erase")
    await slack.until(lambda: not card.buttons)
    for table in ("inbox", "outbox", "checkpoints", "checkpoint_blobs"):
        assert await team.db.values(f"SELECT DISTINCT thread_id FROM {table}") == [kept.thread_id]
    [requested] = [entry async for entry in audit.entries(team.db, action="requested")]
    assert requested.text == audit.digest(REGATTA)

    await slack.approver.click(card, "Approve", stale=True)
    await team.told(slack.approver, "no longer exists")
    assert slack.searches == []
