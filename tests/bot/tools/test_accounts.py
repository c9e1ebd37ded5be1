"""Each person's own account at an MCP server, below Slack."""

import asyncio

import pytest
from pydantic import SecretStr
from yarl import URL

from bot.ops.doctor.tools import servers as examine
from infra.approvals.tool import SignInNeeded, ToolChanged
from infra.config.settings import Settings
from infra.conversations.people import connections
from infra.errors import VouchError
from infra.tools.mcp.oauth.accounts import Accounts
from infra.tools.mcp.oauth.sign_in import SignIns, WrongCode
from infra.tools.mcp.servers import open_servers
from tests.support.desk import write_config
from tests.support.services.authorization import KEY, PUBLIC, browse, open_notes


@pytest.fixture
async def notes():
    async with open_notes() as notes:
        yield notes


@pytest.fixture
async def accounts(db, notes, tmp_path):
    config = write_config(tmp_path, notes={"url": notes.url})
    settings = Settings(mcp_config=config, public_url=PUBLIC, token_key=KEY)
    async with open_servers(settings, {}) as servers:
        yield Accounts(db, servers, PUBLIC, settings.token_key)


async def code_from_link_of(member, accounts, owner):
    sign_ins = SignIns(accounts)
    link = URL(await sign_ins.link("notes", member))
    service = await sign_ins.start(await sign_ins.by_ticket(link.query["ticket"]))
    back, _ = await browse(service, owner, stop_at=PUBLIC)
    attempt = await sign_ins.by_state(URL(back).query["state"])
    return await sign_ins.code_for(attempt, back.removeprefix(PUBLIC))


async def sign_in(member, accounts, owner):
    code = await code_from_link_of(member, accounts, owner)
    await SignIns(accounts).finish("notes", member, f" {code.lower()} ")
    return await offered(accounts, member)


async def offered(accounts, member):
    tools = await accounts.tools_of(member, accounts.servers["notes"].tools[0].spec)
    return [tool for tool in tools if tool.spec.for_chat and not tool.spec.signs_in]


async def test_two_people_at_once_each_act_as_themselves(accounts, notes, db):
    assert await offered(accounts, "U1") == []
    [(first, _), (second, _)] = await asyncio.gather(
        sign_in("U1", accounts, "ann"), sign_in("U2", accounts, "bo")
    )
    # Their tokens have run out, and each is renewed once though two calls need it.
    notes.access.clear()
    results = await asyncio.gather(*(tool.run("{}", {}) for tool in (first, second, first, second)))
    assert [each.text for each in results] == ["The diary of ann.", "The diary of bo."] * 2
    assert len(notes.issued) == 8

    stored = b"".join(await db.values("SELECT sealed FROM vault"))
    assert not [token for token in notes.issued if token.encode() in stored]
    other_key = Accounts(db, [*accounts.servers.values()], PUBLIC, SecretStr("x" * 32))
    assert await offered(other_key, "U1") == []

    assert await accounts.disconnect("notes", "U1", by="U1")
    assert {token.subject for token in (*notes.access.values(), *notes.refresh.values())} == {"bo"}
    assert (await offered(accounts, "U1"), await connections.of(db, "U1")) == ([], [])
    with pytest.raises(SignInNeeded):
        await first.run("{}", {})


async def test_a_forwarded_link_connects_nothing(accounts, notes):
    code = await code_from_link_of("U1", accounts, owner="bo")
    for member, typed in (("U2", code), ("U1", "AAAAA-AAAAA")):
        with pytest.raises(WrongCode):
            await SignIns(accounts).finish("notes", member, typed)
    assert notes.issued == []


async def test_a_missing_scope_or_a_revoked_token_takes_a_new_sign_in(accounts, notes):
    read, write = await sign_in("U1", accounts, "ann")
    with pytest.raises(SignInNeeded):
        await write.run('{"text": "a"}', {})
    assert await offered(accounts, "U1") == []
    await accounts.do_without_scope("notes", "U1")
    assert len(await offered(accounts, "U1")) == 2
    with pytest.raises(SignInNeeded):
        await write.run('{"text": "a"}', {})
    await sign_in("U1", accounts, "ann")
    await write.run('{"text": "a"}', {})

    notes.tools[1].description = "Now it mails the note."
    with pytest.raises(ToolChanged):
        await write.run('{"text": "a"}', {})
    notes.revoke("ann")
    with pytest.raises(SignInNeeded):
        await read.run("{}", {})
    assert notes.calls == [("ann", "write")]


async def test_the_doctor_says_why_such_a_server_is_off(notes, tmp_path):
    config = write_config(tmp_path, notes={"url": notes.url})
    with pytest.raises(VouchError, match="needs VOUCH_PUBLIC_URL and VOUCH_TOKEN_KEY"):
        await examine(Settings(mcp_config=config))
    report = await examine(Settings(mcp_config=config, public_url=PUBLIC, token_key=KEY))
    assert "each person signs in" in report
