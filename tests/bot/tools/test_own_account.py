"""A person's own account, from a question in a channel to its shared answer."""

import pytest

from bot.views.approvals.account import NOT_CONNECTED
from infra.conversations.people import connections
from infra.localslack.directory import BOT, MEMBER
from tests.support.desk import write_config
from tests.support.phrases import words
from tests.support.services.authorization import KEY, PUBLIC, code_on, open_notes, sign_in_page

DIARY = "The diary of ann."


def reader(call):
    """Connects if it must, calls the tool that the message names, and quotes the result."""
    if results := [source for source in call.sources if source["kind"] == "tool"]:
        return f"{results[-1]['text']} [{results[-1]['number']}]"
    if any("connect_account" in name for name in call.offered):
        return [("notes.connect_account", {})]
    is_write = "Add" in call.material["message"]
    return [("notes.write", {"text": "Hi"}) if is_write else ("notes.read", {})]


@pytest.fixture
async def notes(team, model, tmp_path):
    async with open_notes() as notes:
        team.defaults |= {
            "mcp_config": write_config(tmp_path, notes={"url": notes.url}),
            "openai_base_url": model.url,
            "public_url": PUBLIC,
            "token_key": KEY,
        }
        model.always("chat", reader)
        yield notes
        await team.stop()


def posts_in(slack, channel):
    found = slack.messages.values()
    return [m for m in found if (m.user, m.channel) == (BOT, channel) and not m.deleted]


async def click(team, user, label):
    """The latest such button in their direct messages."""
    await team.settle()
    *_, post = (each for each in posts_in(team.slack, user.dm) if label in each.buttons)
    await user.click(post, label)
    return post


async def test_a_question_waits_for_a_sign_in_and_its_answer_for_share(team, slack, notes, caplog):
    member = slack.member
    await team.start()
    question = await team.mention("What is in my notes?")
    await click(team, member, "Connect")
    page = await sign_in_page(member.modal, "ann", team.bot.port)

    await team.start()
    await member.submit("AAAAA-AAAAA")
    assert (bool(member.modal), notes.issued) == (True, [])
    await member.submit(code_on(page))
    card = await click(team, member, "Send to approvers")
    assert "the account of @Member" in card.content
    assert notes.calls == []
    await click(team, slack.approver, "Approve")
    await team.settle()
    assert notes.calls == [("ann", "read")]
    assert {m.channel for m in slack.messages.values() if DIARY in m.content} == {member.dm}

    answer = await click(team, member, "Share")
    await member.click(answer, "Share")
    await team.settle()
    [shared] = (post for post in slack.replies(question) if DIARY in post.content)
    assert not shared.buttons
    everything = f"{[call.args for call in slack.calls]} {caplog.text}"
    assert not [token for token in notes.issued if token in everything]

    await slack.admin.command(f"/vouch erase <@{MEMBER}>")
    await slack.admin.click(await team.told(slack.admin, "Erase"), "Erase")
    await team.told(slack.admin, "erased")
    assert (notes.access, notes.refresh, await connections.of(team.db, MEMBER)) == ({}, {}, [])


async def test_a_refused_consent_a_missing_scope_and_disconnecting(team, slack, notes):
    member = slack.member
    await team.start(approvers="asker")

    async def connect(owner):
        card = await click(team, member, "Connect")
        code = code_on(await sign_in_page(member.modal, owner, team.bot.port))
        await (member.submit(code) if code else member.close_modal())
        await team.settle()
        return card

    await team.mention("Add a note", member.dm)
    assert words(NOT_CONNECTED) in (await connect(None)).content

    await team.mention("Add a note, please", member.dm)
    await connect("ann")
    await click(team, member, "Approve")
    await click(team, member, "Retry")
    assert notes.calls == []
    await connect("ann")
    await click(team, member, "Approve")
    await team.settle()
    assert notes.calls == [("ann", "write")]
    assert "Share" not in posts_in(slack, member.dm)[-1].buttons

    await member.open_home()
    await slack.until(lambda: member.home and "Disconnect" in member.home.buttons)
    await member.click(member.home, "Disconnect")
    await slack.until(lambda: "Disconnect" not in member.home.buttons)
    assert (notes.access, notes.refresh) == ({}, {})
