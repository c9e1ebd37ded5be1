"""The settings of MCP servers, their processes, and what the doctor says of them."""

import asyncio
import json
import sys
from contextlib import suppress

import psutil
import pytest

from bot.ops.doctor.tools import servers as examine
from bot.policy.approvers import check_rules, listed_approvers, quorum_of
from bot.policy.toolbox import with_mcp_tools
from infra.approvals.tool import OutcomeUnknown, ToolFailure
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.tools.mcp import connection, leash
from infra.tools.mcp.config import read_config
from tests.support import desk
from tests.support.desk import Desk, over_http, write_config


async def test_a_child_gets_only_its_own_variables_and_comes_back_after_dying(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("SLACK_BOT_TOKEN", "xoxb-1")
    entry = {"command": sys.executable, "args": [desk.__file__], "env": {"OWN": "${NO_SUCH:-1}"}}
    entry |= {"tools": ["variables", "exit"], "autoApprove": ["exit"]}
    config = write_config(tmp_path, **{"Help desk": entry, "off": {"disabled": True}})

    async with with_mcp_tools(Settings(mcp_config=config), []) as tools:
        variables, leave = tools
        assert (leave.spec.name, leave.spec.needs_card) == ("Help-desk.exit", True)
        with pytest.raises(OutcomeUnknown):
            await leave.run("{}", {})
        names = json.loads((await variables.run("{}", {})).text)
    assert "OWN" in names
    assert "SLACK_BOT_TOKEN" not in names


def answering(tool, status, body=b"", kind=b"text/plain"):
    """Stands before a server, and answers the calls of one tool itself."""

    def wrap(app):
        async def wrapped(scope, receive, send):
            if dict(scope.get("headers", ())).get(b"mcp-name") != tool.encode():
                return await app(scope, receive, send)
            headers = [(b"content-type", kind)]
            await send({"type": "http.response.start", "status": status, "headers": headers})
            return await send({"type": "http.response.body", "body": body})

        return wrapped

    return wrap


LONG = {"jsonrpc": "2.0", "id": 0, "error": {"code": -32602, "message": "x" * 200_000}}


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        ((403,), ToolFailure),
        ((401,), ToolFailure),
        ((202,), OutcomeUnknown),
        ((200, b"Done."), OutcomeUnknown),
        ((200, json.dumps(LONG).encode(), b"application/json"), OutcomeUnknown),
    ],
    ids=["forbidden", "unauthorized", "accepted", "not MCP", "too long"],
)
async def test_an_odd_answer_ends_its_own_call_alone(tmp_path, monkeypatch, answer, error):
    monkeypatch.setattr(connection, "MESSAGE_BYTES", 100_000)
    served = Desk()
    async with over_http(served.server, wrap=answering("variables", *answer)) as url:
        entry = {"url": url, "tools": ["chart", "variables"]}
        settings = Settings(mcp_config=write_config(tmp_path, desk=entry))
        async with with_mcp_tools(settings, []) as (chart, variables):
            drawing = asyncio.create_task(chart.run("{}", {}))
            await served.called.wait()
            with pytest.raises(ToolFailure) as failure:
                await variables.run("{}", {})
            served.may_finish.set()
            assert (await drawing).files
    assert failure.type is error


DEAF = "import os, signal, time; signal.signal(15, signal.SIG_IGN); print({'pid': os.getpid()})\n"
STARTER = """import os, subprocess, sys
command = [sys.executable, sys.argv[1], str(os.getpid()), "1000", sys.executable, "-uc"]
subprocess.run([*command, sys.argv[2]], start_new_session=True)"""


@pytest.mark.parametrize("then", ["time.sleep(60)", "while True: print(end='x' * 99)"])
async def test_a_server_ends_when_it_floods_or_its_parent_is_killed(then):
    parent = await asyncio.create_subprocess_exec(
        sys.executable, "-c", STARTER, leash.__file__, DEAF + then, stdout=asyncio.subprocess.PIPE
    )
    server = psutil.Process(int((await parent.stdout.readline()).strip(b"{'pid:} \n")))
    if "sleep" in then:
        parent.kill()
    assert await asyncio.wait_for(parent.stdout.read(), 20) == b""
    await parent.wait()
    async with asyncio.timeout(10):
        with suppress(psutil.NoSuchProcess):
            while server.status() != psutil.STATUS_ZOMBIE:  # noqa: ASYNC110
                await asyncio.sleep(0.02)


async def test_the_doctor_names_each_fault_and_a_rule_must_match_a_tool(tmp_path):
    async with over_http(Desk().server, "right") as url:
        config = write_config(
            tmp_path,
            desk={"url": url, "headers": {"Authorization": "Bearer right"}},
            locked={"url": url, "headers": {"Authorization": "Bearer wrong"}},
            astray={"url": f"{url}/not/here", "headers": {"Authorization": "Bearer right"}},
            absent={"command": "/no/such/server"},
            quitter={"command": "true"},
        )
        with pytest.raises(VouchError) as failure:
            await examine(Settings(mcp_config=config))
        assert str(failure.value).splitlines() == [
            "desk: create-ticket, list-tickets, chart, variables, exit.",
            "desk.remote is left out: its schema has a $ref that leads outside it, or nowhere.",
            "locked: it refused the credentials in its headers (HTTP 401).",
            "astray: it cannot be reached at its url, or does not speak MCP there.",
            "absent: its command cannot be started (no such program).",
            "quitter: its command ended or does not speak MCP: run it by hand to see why.",
        ]
        for setting, rule in [
            ("tools_without_card", "desk.list_tickets"),
            ("quorum", "desk.create=2"),
            ("approver_rules", "dsek.*=U1"),
        ]:
            with pytest.raises(VouchError, match=f"VOUCH_{setting.upper()} names d"):
                await examine(Settings(mcp_config=config, **{setting: rule}))


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"url": "http://127.0.0.1/${NO_SUCH}"}, "NO_SUCH, which is not set"),
        ({"command": "a", "channel": ["C1"]}, "write channels"),
        ({"command": "a", "channels": ["general"]}, "not a Slack id"),
        ({"type": "sse", "url": "http://127.0.0.1/"}, "Streamable HTTP"),
        ({"args": ["secret"]}, "either a command or a url"),
        ("secret", "at desk"),
    ],
)
def test_a_faulty_entry_is_named(tmp_path, entry, said):
    with pytest.raises(VouchError, match=said) as failure:
        read_config(write_config(tmp_path, desk=entry))
    assert "secret" not in str(failure.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_file_may_have_been_saved_on_windows(tmp_path, encoding):
    path = write_config(tmp_path, desk={"command": "a", "env": {"PORT": 1}, "tools": ["*"]})
    path.write_text(path.read_text(), encoding=encoding)
    assert read_config(path)["desk"].env == {"PORT": "1"}


@pytest.mark.parametrize("name", ["search", "code", "link", "desk.*"])
def test_only_a_named_mcp_tool_can_be_listed_to_run_without_a_card(name):
    with pytest.raises(ValueError, match="cannot be listed"):
        Settings(tools_without_card=name)


def test_the_narrowest_rule_counts_and_links_follow_searches():
    rules = "desk.*=U1; desk.close=U2; desk.*@C1=U3; C2=U4; search@C1="
    settings = Settings(approvers="U0", approver_rules=rules, quorum="desk.*=2; desk.list=1")
    cases = [("desk.open", "C2"), ("desk.close", "C9"), ("desk.close", "C1"), ("git.log", "C2")]
    found = [listed_approvers(settings, *case) for case in [*cases, ("link", "C1")]]
    assert found == [("U1",), ("U2",), ("U3",), ("U4",), ()]
    assert [quorum_of(settings, name) for name in ("desk.open", "desk.list", "code")] == [2, 1, 1]


@pytest.mark.parametrize(
    "settings",
    [
        {"approvers": "U1,U1"},
        {"approvers": "U1,asker", "self_approval": False},
        {"approvers": "U1,U2", "approver_rules": "C1=U3"},
        {"approvers": "U1,U2", "approver_rules": "desk.close=U3"},
    ],
)
def test_a_quorum_that_cannot_be_met_is_refused(settings):
    check_rules(Settings(quorum="code=2", approvers="U1,asker", approver_rules="C1="), ["code"])
    with pytest.raises(VouchError, match="needs 2 different people"):
        check_rules(Settings(quorum="code=2;desk.*=2", **settings), ["code"])
