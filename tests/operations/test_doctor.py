"""vouch doctor"""

import re
import socket

from bot.ops.doctor import examination
from infra.config.environment import parse_settings
from infra.localslack.faults import Hold
from tests.support.model.server import Fault


async def examine(team, **changes):
    findings = await examination.examine(*parse_settings(team.environment(**changes)))
    return {finding.subject: (finding.verdict, finding.text) for finding in findings}


async def test_a_sound_setup_passes_and_its_modes_are_named(team, slack, model, empty_database_url):
    found = await examine(team, tavily_api_key=None, database_url=empty_database_url)
    assert {verdict for verdict, _ in found.values()} == {"ok"}
    assert "The next start applies 0000_queue" in found["Postgres"][1]
    assert found["Model"][1].startswith("Quote mode")
    assert found["Search"][1].startswith("Off")
    assert found["Sandbox"][1].startswith("Off")

    found = await examine(team, openai_base_url=model.url, fast_model="small", sandbox="auto")
    assert {verdict for verdict, _ in found.values()} == {"ok"}
    assert {call.body["model"] for call in model.calls} == {"small", "gpt-5.4-mini"}
    assert re.match(r"\w+, which passed its self-test", found["Sandbox"][1])
    assert slack.searches == []


async def test_each_subtle_fault_names_its_variable(team, slack, model, db):
    await team.start()
    await team.stop()
    slack.api.scopes.remove("files:write")
    model.always("Readiness", Fault.NOT_JSON)
    changes = {"openai_base_url": model.url, "embeddings": "another", "sandbox": "landlock"}
    found = await examine(team, **changes, slack_app_token=slack.bot_token, sandbox_python="/none")
    failed = {subject: text for subject, (verdict, text) in found.items() if verdict == "FAILED"}
    assert failed.keys() == {"Slack", "Events", "Index", "Model", "Sandbox"}
    assert "SLACK_BOT_TOKEN lacks the scopes files:write" in failed["Slack"]
    assert "SLACK_APP_TOKEN" in failed["Events"]
    assert "VOUCH_EMBEDDINGS" in failed["Index"]
    assert "VOUCH_MODEL=gpt-5.4-mini" in failed["Model"]
    assert "VOUCH_SANDBOX" in failed["Sandbox"]

    await db.execute("INSERT INTO vouch_migrations (name) VALUES ('9999_future')")
    assert "newer release" in (await examine(team))["Postgres"][1]


async def test_a_silent_server_costs_only_its_own_finding(team, slack, monkeypatch):
    monkeypatch.setattr(examination, "PATIENCE_SECONDS", 0.5)
    slack.faults.add("auth.test", Hold())
    found = await examine(team)
    assert found["Slack"][0] == "FAILED"
    assert re.match("No result within .* Check SLACK_BOT_TOKEN, SLACK_API_URL", found["Slack"][1])
    assert found["Search"][0] == "ok"


async def test_everything_wrong_is_reported_at_once_without_traceback_or_secret(vouch, slack):
    (vouch.folder / ".env").write_text('OPENAI_BASE_URL="http://127.0.0.1\nVOUCH_EXPERT=U1\n')
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = f"127.0.0.1:{closed.getsockname()[1]}"
        code, output = await vouch.run(
            "doctor",
            SLACK_API_URL=slack.api_url,
            SLACK_BOT_TOKEN="xoxb-secret-1",
            VOUCH_ADMINS="xapp-secret-2",
            VOUCH_PORT="web",
            DATABASE_URL=f"postgresql://me:secret-3@{down}/vouch",
            CHROMA_URL=f"http://me:secret-4@{down}",
            VOUCH_SANDBOX="docker",
        )
    assert code == 1
    failures = "\n".join(line for line in output.splitlines() if line.startswith("FAILED"))
    for named in [
        *("SLACK_BOT_TOKEN (invalid_auth)", "SLACK_APP_TOKEN", "VOUCH_APPROVERS is empty"),
        *("VOUCH_ADMINS", "VOUCH_PORT", "DATABASE_URL", "CHROMA_URL", "VOUCH_SANDBOX"),
        "Line 1 of .env (OPENAI_BASE_URL)",
    ]:
        assert named in failures
    assert "Did you mean VOUCH_EXPERTS?" in output
    assert re.search("skipped +Model +Mend OPENAI_BASE_URL first", output)
    assert not re.search("Traceback|secret-", output)
