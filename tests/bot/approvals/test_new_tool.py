"""The example in docs/new-tool.md, followed word for word."""

import inspect
import re
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot import runtime, wiring
from infra.conversations import audit
from infra.localslack.directory import COLLEAGUE

PAGE = Path(__file__).parents[3] / "docs/developers/new-tool.md"


@pytest.fixture
async def tickets(monkeypatch):
    received = []

    async def create(request):
        received.append(await request.json())
        return web.json_response({"id": "IT-7"})

    app = web.Application()
    app.router.add_post("/", create)
    async with TestServer(app) as server:
        monkeypatch.setenv("TICKETS_URL", str(server.make_url("/")))
        yield received


async def test_a_new_tool_gets_its_card_edit_policy_and_audit(
    team, slack, model, tickets, monkeypatch
):
    page = PAGE.read_text(encoding="utf-8")
    new_file, new_line = re.findall(r"```(?:python\n|diff\n\+)(.*?)```", page, re.DOTALL)
    names = dict(vars(wiring))
    exec(new_file, names)
    exec(inspect.getsource(wiring.open_tools).replace("tools = [", f"tools = [{new_line}"), names)
    monkeypatch.setattr(runtime, "open_tools", names["open_tools"])
    settings = {"openai_base_url": model.url, "approver_rules": f"ticket={COLLEAGUE}"}
    await team.start(**settings)

    model.script(
        "chat",
        [("ticket", {"summary": "Printer"})],
        lambda call: f"I opened IT-7. [{call.sources[-1]['number']}]",
    )
    question, card = await team.card("Please tell IT that the printer is jammed")
    assert "for the IT desk" in str(model.of("chat")[0].body["tools"])
    assert "Open a ticket" in card.content
    await slack.approver.click(card, "Approve")
    await team.told(slack.approver, "not an approver")

    await team.start(**settings)
    await slack.colleague.click(card, "Edit")
    await slack.colleague.submit({"Summary": "The printer is jammed"})
    await team.post_with(question, "IT-7")
    assert tickets == [{"summary": "The printer is jammed"}]
    assert "Opened ticket IT-7." in model.of("chat")[-1].text
    events = [entry.event async for entry in audit.entries(team.db, action="ticket")]
    assert events == ["requested", "refused", "edit", "run started", "run finished"]


async def test_the_typed_example_gets_checked_arguments_with_their_defaults():
    names = {}
    for example in re.findall(r"```py(?:thon)?\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        exec(example, names)
    tool = names["TypedTickets"]()

    assert "summary" in tool.spec.problem_with(tool.spec.text_of({"priority": "low"}))
    text = tool.spec.text_of({"summary": "Jam"})
    assert (tool.spec.problem_with(text), text) == (
        None,
        '{"summary": "Jam", "priority": "normal"}',
    )
    assert (await tool.run(text, {})).text == "Opened a ticket of normal priority: Jam"
