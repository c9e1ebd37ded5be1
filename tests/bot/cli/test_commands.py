"""The `vouch` command, against real Postgres and Chroma."""

import asyncio
import csv
import io
import json
import subprocess
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner
from structlog.testing import capture_logs

from bot.cli import main
from bot.cli.demo import open_local_slack
from infra.config.settings import Settings
from infra.conversations import audit
from infra.errors import VouchError
from tests.support.bot import JAVA, LEAVE, REGATTA
from tests.support.desk import Desk, over_http, write_config


@pytest.fixture
def vouch(team, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("infra.telemetry.logs.configure_logs", lambda *_: None)
    # Only the main thread may set a signal's handler.
    monkeypatch.setattr(asyncio.SelectorEventLoop, "add_signal_handler", lambda *_: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    async def invoke(*args, input=None, code=0, **settings):
        runner = CliRunner(env=team.environment(sources=None, **settings))
        with capture_logs():
            result = await asyncio.to_thread(runner.invoke, main, [*map(str, args)], input)
        assert result.exit_code == code, (result.output, result.exception)
        return result.output if code else result.stdout

    return invoke


@pytest.fixture
async def indexed(vouch, team):
    assert "4 added" in await vouch("index", team.documents)


def test_help_imports_nothing_heavy():
    probe = "import sys, bot.cli; print({'pydantic', 'asyncio', 'langgraph'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


@pytest.mark.usefixtures("indexed")
async def test_search_prints_a_line_of_json_for_each_query(vouch):
    queries = [JAVA, "숙박비 한도가 얼마예요?", REGATTA]
    for encoding in ("utf-8-sig", "cp949", "utf-16"):
        printed = await vouch("search", "-", "--json", input="\r\n".join(queries).encode(encoding))
        lines = [json.loads(line) for line in printed.splitlines()]
        assert [(line["query"], line["answerable"]) for line in lines] == [
            *zip(queries, [True, True, False], strict=True)
        ]
    best = lines[0]["passages"][0]
    assert (best["source"], "limit of 100" in best["text"], best["score"] > 0) == (
        "java.md",
        True,
        True,
    )
    assert "1. java.md" in await vouch("search", *JAVA.split())


async def test_index_restricts_reports_and_removes_sources(vouch, team, tmp_path):
    assert "missing" in await vouch("index", team.documents, tmp_path / "missing", code=1)
    assert "no sources yet" in await vouch("index")
    assert "not a channel id" in await vouch("index", team.documents, "--channel", "#hr", code=1)
    await vouch("index", team.documents, "--channel", "C0HR")
    assert "25 days" not in await vouch("search", LEAVE)
    assert "25 days" in await vouch("search", LEAVE, "--channel", "C0HR")

    team.documents.rename(tmp_path / "unmounted")
    assert "FAILED, and its documents are kept" in await vouch("index", code=1)
    assert "25 days" in await vouch("search", LEAVE, "--channel", "C0HR")
    await vouch("index", "--remove", "documents")
    assert "25 days" not in await vouch("search", LEAVE, "--channel", "C0HR")


@pytest.mark.usefixtures("indexed")
@pytest.mark.parametrize(
    ("typed", "searches", "said"),
    [
        ("what?\na\n", [REGATTA], "Gullwing"),
        ("e\n2031 regatta\n", ["2031 regatta"], "Gullwing"),
        ("r\nNo need\n", [], "No need"),
        ("s\nTeal Harbour\n", [], "Teal Harbour"),
        ("", [], "withdrawn"),
    ],
)
async def test_ask_searches_only_what_the_terminal_approves(vouch, slack, typed, searches, said):
    assert said in await vouch("ask", REGATTA, input=typed)
    assert slack.searches == searches


async def test_ask_shows_trims_and_edits_a_batch_but_has_no_tool_that_takes_a_quorum(
    vouch, model, tmp_path, monkeypatch
):
    desk = Desk()
    monkeypatch.setattr("click.edit", lambda text, **_: text.replace("Jam", "Paper jam"))
    model.script("chat", [("desk.create-ticket", {"title": each}) for each in ("Roof", "Jam")])
    async with over_http(desk.server) as url:
        settings = {"mcp_config": write_config(tmp_path, desk={"url": url}), "quorum": "search=2"}
        typed = "a 2\nk 1\ne 1\ne 2\na\n"
        said = await vouch("ask", "Ticket!", input=typed, openai_base_url=model.url, **settings)

    assert '"title":\n    Jam\n"priority":\n    normal' in said
    assert [call[1] for call in desk.calls] == [{"title": "Paper jam", "priority": "normal"}]
    assert "search" not in [each["function"]["name"] for each in model.of("chat")[0].body["tools"]]


@pytest.mark.usefixtures("indexed")
async def test_ask_holds_a_conversation_that_thread_can_show(vouch, db):
    printed = await vouch("ask", input=f"{JAVA}\nAnd for Python?\n")
    assert printed.index("limit of 100") < printed.index("limit of 80")
    shown = await vouch("thread", await db.value("SELECT id FROM threads"))
    assert "Next step: none" in shown
    assert shown.count("answer: ") == 2
    assert "holds no thread" in await vouch("thread", "C1:1.0", code=1)


async def test_thread_shows_an_open_request(vouch, team):
    await team.start()
    question, _ = await team.card()
    shown = await vouch("thread", question.thread_id)
    assert "Next step: quote (waits for approval)" in shown
    assert "(search, open until" in shown


async def test_serve_will_not_start_without_approvers(vouch, slack):
    assert "VOUCH_APPROVERS is empty" in await vouch("serve", code=1, approvers="")
    assert slack.calls == []


async def test_graph_prints_mermaid(vouch):
    assert "guard" in await vouch("graph")
    assert "propose_search -. &nbsp;a query&nbsp; .-> approval" in await vouch("graph", "research")
    manual = Path(__file__).parents[3] / "docs" / "glossary.md"
    assert (await vouch("graph", "glossary")).strip() in manual.read_text(encoding="utf-8")
    assert "Choose from" in await vouch("graph", "nothing", code=1)


@pytest.mark.usefixtures("indexed")
async def test_eval_scores_search_and_answers_and_never_searches_the_web(
    vouch, slack, model, tmp_path
):
    questions = [
        {"question": JAVA, "source": "java.md", "evidence": "limit of 100"},
        {"question": LEAVE, "source": "leave.md", "evidence": "forty days"},
        {"question": REGATTA, "source": None, "evidence": None},
    ]
    file = tmp_path / "questions.jsonl"
    file.write_text("\n".join(map(json.dumps, questions)))
    assert f"not found: {LEAVE}" in await vouch("eval", file)

    scores = json.loads(await vouch("eval", file, "--json", openai_base_url=model.url))
    assert (scores["recall"], scores["balanced_accuracy"]) == (0.5, 1.0)
    assert (scores["answers"]["right_refusals"], scores["answers"]["wrong_refusals"]) == (1.0, 0.0)
    assert len(model.of("Verdict")) == 2
    assert (scores["in_prompt"], scores["not_in_prompt"]) == (0.5, [LEAVE])
    assert slack.searches == []

    file.write_text(json.dumps(questions[0] | {"earlier": [JAVA], "question": "In characters?"}))
    scores = json.loads(await vouch("eval", file, "--json"))
    assert (scores["mrr"], scores["in_prompt"], scores["misses"]) == (1, 1, [])


async def test_audit_filters_and_keeps_text_as_text(vouch, db):
    formula = '=HYPERLINK("x")\n\x1b[2J한글'
    await audit.record(db, "requested", actor="U1", action="search", text=formula)
    await audit.record(db, "refused", actor="U2", action="code")

    async def actors(*filters):
        return [
            json.loads(line)["actor"]
            for line in (await vouch("audit", "--json", *filters)).splitlines()
        ]

    assert await actors("--since", "2020-01-01") == ["U1", "U2"]
    assert await actors("--until", "2020-01-01") == []
    assert await actors("--user", "U2") == await actors("--action", "refused") == ["U2"]
    assert await actors("--action", "search") == ["U1"]

    first, _ = csv.DictReader(io.StringIO((await vouch("audit", "--csv")).removeprefix("\ufeff")))
    assert first["text"] == f"'{formula}"
    table = await vouch("audit")
    assert len(table.splitlines()) == 3
    assert "\x1b" not in table


async def test_the_demo_moves_off_a_taken_port_unless_that_port_was_chosen(slack):
    taken = urlsplit(slack.url).port
    async with AsyncExitStack() as stack:
        by_default = Settings.model_construct(_fields_set=set(), port=taken)
        assert (await open_local_slack(stack, by_default, [])).url != slack.url
        with pytest.raises(VouchError, match="VOUCH_PORT"):
            await open_local_slack(stack, Settings(port=taken), [])


async def test_ask_reads_a_file_and_keeps_it_for_the_conversation(vouch, tmp_path):
    (tmp_path / "lease.md").write_text("## Notice\n\nThe notice period is three months.\n")
    thread = ("--thread", "terminal:lease")
    answer = await vouch("ask", *thread, "--file", "lease.md", "What is the notice period?")
    assert "three months" in answer
    assert "[1] lease.md · Notice" in answer
    assert "three months" in await vouch("ask", *thread, "How long is the notice period?")
