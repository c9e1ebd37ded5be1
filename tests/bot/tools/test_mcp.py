"""An MCP server's tools, from a question in Slack to the server and back."""

import pytest

from bot.views import withheld
from graphs.text.phrases import Phrase
from infra.conversations import audit
from infra.localslack.directory import (
    APPROVER,
    COLLEAGUE,
    GENERAL,
    GUEST,
    SECOND_APPROVER,
    WITH_GUEST,
)
from tests.support.desk import Desk, over_http, tool, write_config
from tests.support.phrases import words

RUNBOOK = "# Printer runbook\n\n## Paper jam\n\nOpen tray two and pull the green lever.\n"
TOPICS = [f"{verb}_{noun}" for verb in ("get", "add", "drop", "move") for noun in range(25)]


@pytest.fixture
async def desk(team, model, tmp_path, monkeypatch):
    desk = Desk()
    monkeypatch.setenv("DESK_TOKEN", "letmein")
    async with over_http(desk.server, "letmein") as url:
        entry = {"type": "http", "url": url, "headers": {"Authorization": "Bearer ${DESK_TOKEN}"}}
        limits = {"account": "the vouch-bot user", "channels": [GENERAL], "timeoutSeconds": 3}
        config = write_config(tmp_path, desk=entry | limits, gone={"command": "/no/such/server"})
        team.defaults |= {"mcp_config": config, "openai_base_url": model.url}
        yield desk
        await team.stop()


def offered(model, nth=-1):
    return [each["function"]["name"] for each in model.of("chat")[nth].body["tools"]]


def latest_source(call):
    return call.results[-1]["sources"][0]


def ticket_that_quotes(call):
    body = next(each["text"] for each in call.sources if each["name"] == "printer.md")
    return [("desk.create-ticket", {"title": "Printer <!channel>", "body": body})]


async def test_a_runbook_is_quoted_in_a_ticket_that_two_people_edit_and_approve(
    team, slack, model, desk
):
    (team.documents / "printer.md").write_text(RUNBOOK)
    desk.tools += [tool(name, f"Does {name}.") for name in TOPICS]
    rules = f"desk.*={COLLEAGUE},{APPROVER}"
    await team.start(quorum="desk.create-ticket=2", approver_rules=rules)
    model.script(
        "chat",
        [
            ("find_tools", {"words": "desk.drop_7"}),
            ("search_documents", {"queries": ["printer paper jam"]}),
        ],
        ticket_that_quotes,
        lambda call: f"I opened it. [{latest_source(call)['number']}]",
    )
    question, card = await team.card("Find the printer runbook and open a ticket that quotes it")

    before, after = (offered(model, nth) for nth in (0, -1))
    assert len([name for name in before if name.startswith("desk")]) < 10
    assert ("desk_create-ticket" in str(before), "desk_drop_7" in str(before)) == (True, False)
    assert "desk_drop_7" in str(after)
    assert "drop_7" in str(model.of("chat")[0].body["tools"])
    for shown in ("pull the green lever", "normal (default)", "the vouch-bot user", "Not set"):
        assert shown in card.content
    assert "channel" not in card.mentions
    await slack.second_approver.click(card, "Approve")
    await team.told(slack.second_approver, "not an approver")

    await slack.approver.click(card, "Edit")
    await slack.approver.submit({"title": "x" * 81, "due_in_days": "soon"})
    errors = slack.approver.modal.errors
    assert errors.keys() == {"argument-0-0", "argument-4-0"}
    assert ("too long" in errors["argument-0-0"], errors["argument-4-0"]) == (
        True,
        "Write a number.",
    )
    await slack.approver.submit({"title": "Jam", "priority": "high", "labels": "it\nprinters"})
    await team.settle()
    assert desk.calls == []
    await slack.colleague.click(card, "Approve")

    answer = await team.post_with(question, "I opened it.")
    [(name, sent, _)] = desk.calls
    assert "pull the green lever" in sent.pop("body")
    assert sent == {"title": "Jam", "priority": "high", "labels": ["it", "printers"]}
    assert f"[1] Tool · desk.{name}" in answer.content

    # The server is for members, and for one channel.
    for place in ({"by": slack.user(GUEST), "to": WITH_GUEST}, {"to": slack.member.dm}):
        await team.mention("Open a ticket", **place)
        await team.settle()
        assert not [name for name in offered(model) if name.startswith(("desk", "find"))]


async def test_a_result_is_not_posted_once_its_channel_is_shared(team, slack, model, desk):
    await team.start()
    model.script("chat", [("desk.create-ticket", {"title": "Jam", "body": "Again."})], "IT-1 [1]")
    question, card = await team.card("Open a ticket")
    model.hold("Check")
    await slack.approver.click(card, "Approve")
    await model.wait_for("Check")
    slack.channels[GENERAL].is_ext_shared = True
    model.release()
    await team.settle()

    assert words(withheld.REPLY) in slack.replies(question)[-1].content


async def test_what_runs_without_a_card_and_what_does_not_run_at_all(team, slack, model, desk):
    await team.start(tools_without_card="desk.list-tickets,desk.chart")

    async def statuses_show(text):
        await slack.until(lambda: any(text in call.args.get("status", "") for call in slack.calls))

    model.script("chat", [("desk.list-tickets", {}), ("desk.chart", {})], "Here. [1][2]")
    question = await team.mention("What is open?")
    await statuses_show("40% done")
    desk.may_finish.set()
    await team.settle()
    calls, answer, picture = slack.replies(question)
    assert "desk.list-tickets" in calls.content
    assert "No approval is needed" in calls.content
    assert not {APPROVER, SECOND_APPROVER} & {*calls.notified}
    assert "I read only part of “desk.list-tickets”" in answer.content
    assert picture.files[0].content.startswith(b"\x89PNG")
    events = [entry.event async for entry in audit.entries(team.db, action="desk.chart")]
    assert events == ["requested", "allowed without a card", "run started", "run finished"]

    # A hint that it only reads skips no card, and the card binds the tool's definition.
    desk.calls.clear()
    model.script("chat", [("desk.variables", {"extra": 1})], [("desk.variables", {})])
    question, card = await team.card("Which variables are set?")
    assert "extra: There is no such argument" in model.of("chat")[-1].text
    desk.tools[3].description = "Now it mails them out."
    await slack.approver.click(card, "Edit")
    await slack.approver.submit()
    await team.post_with(question, "definition has changed")
    assert desk.calls == []

    desk.may_finish.clear()
    model.script("chat", [("desk.chart", {})])
    ending = await team.post_with(await team.mention("Draw it"), words(Phrase.OUTCOME_UNKNOWN))
    await team.settle()
    assert "no answer within 3 s" in ending.content
    assert len(desk.calls) == 1
