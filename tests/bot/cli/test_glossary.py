import asyncio
import json

import pytest
from click.testing import CliRunner

from bot.cli import main
from infra.conversations import audit


@pytest.fixture
def invoke(database_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("infra.telemetry.logs.configure_logs", lambda *_: None)
    runner = CliRunner(env={"DATABASE_URL": database_url, "VOUCH_DATA_DIR": str(tmp_path)})
    return lambda *args, input=None: asyncio.to_thread(runner.invoke, main, args, input)


async def test_import_look_up_and_export(invoke, db, tmp_path):
    sheet = "Term;Meaning;Aliases\r\nannual leave;쉬는 날입니다;연차\r\n".encode("cp949")
    assert "1 added" in (await invoke("glossary", "import", "-", input=sheet)).stdout
    assert [entry.action async for entry in audit.entries(db)] == ["glossary"]

    found = await invoke("term", "연차")
    assert found.stdout == "연차 → annual leave (rules, 1.00): 쉬는 날입니다\n"
    listed = await invoke("term", "--json", "-", input="연차를\n\n회의실\n".encode("utf-16"))
    assert [json.loads(line)["stage"] for line in listed.stdout.splitlines()] == ["rules", "person"]

    await invoke("glossary", "export", "out.csv")
    assert "1 unchanged" in (await invoke("glossary", "import", "--replace", "out.csv")).stdout


async def test_bad_input_is_named(invoke):
    imported = await invoke("glossary", "import", "-", input="term,meaning\n,x")
    listed = await invoke("term", "PTO", "?")
    assert (imported.exit_code, listed.exit_code) == (1, 1)
    assert "Line 2: the term is empty" in imported.stderr
    assert "Word 2" in listed.stderr
