"""Code in a thread, from the paste to the real sandbox and back."""

import asyncio

import pytest

from infra import limits
from infra.localslack.blocks.markup import to_wire
from infra.localslack.directory import SHARED
from infra.localslack.faults import Drop
from tests.support.bot import JAVA

pytestmark = pytest.mark.usefixtures("sandboxed")


async def paste(team, code, **options):
    return await team.card(to_wire(f"run this ```{code}```", team.slack), **options)


async def run(team, code, **options):
    question, card = await paste(team, code, **options)
    await team.slack.approver.click(card, "Approve")
    await team.settle()
    return team.slack.replies(question)


async def test_pasted_code_runs_as_it_was_typed(team, slack):
    await team.start()
    code = 'print(1 < 2 & 3, "&amp; <!channel> https://example.com/a?b=1&c=2", "a\\0b")'
    card, answer = await run(team, code)
    assert code in card.content
    assert "True &amp; <!channel> https://example.com/a?b=1&c=2 ab" in answer.content
    assert not answer.mentions


@pytest.mark.parametrize("channel", [{}, {"to": SHARED}], ids=["own channel", "shared channel"])
async def test_an_attachment_is_named_and_read_and_a_file_comes_back_once(team, slack, channel):
    await team.start(allowed_outsiders=SHARED)
    slack.faults.add("files.completeUploadExternal", Drop())
    code = "open('out.txt', 'w').write(open('매출.csv').read().upper())"
    card, _, upload = await run(team, code, files={"매출.csv": b"a,b\n"}, **channel)
    assert "csv (4 bytes)" in card.content
    assert [(file.name, file.content) for file in upload.files] == [("out.txt", b"A,B\n")]


async def test_an_attachment_that_cannot_be_used_is_named(team, slack, monkeypatch):
    monkeypatch.setattr(limits, "ATTACHMENT_BYTES", limits.MEGABYTE)
    await team.start()
    question = await team.mention(JAVA, files={"film.mp4": bytes(limits.MEGABYTE + 1)})
    await team.post_with(question, "film.mp4: it is larger than 1 MB")
    await team.post_with(question, "limit of 100")


async def test_long_code_is_shown_and_edited_whole(team, slack):
    await team.start()
    lines = [f"def step_{n}():\n    return {n}  # <&>\n" for n in range(500)]
    code = "".join(lines) + "print('before', step_499())"
    assert 5 * 3_000 < len(code) <= limits.CODE_LENGTH
    question, card = await paste(team, code)
    shown = "\n".join(post.content for post in slack.replies(question))
    assert all(f"def step_{n}():" in shown for n in range(500))

    await slack.approver.click(card, "Edit")
    label, last = [*slack.approver.modal.inputs.items()][-1]
    await slack.approver.submit({label: last["initial_value"].replace("before", "after")})
    await team.post_with(question, "after 499")
    await team.settle()
    assert await team.db.value("SELECT note FROM approvals") == code.replace("before", "after")
    assert not any("Approve" in post.buttons for post in slack.replies(question))


async def test_code_past_the_limit_is_refused_with_the_limit(team, slack):
    await team.start()
    question = await team.mention("run this ```" + "x = 1\n" * 4_000 + "```")
    await team.post_with(question, f"{limits.CODE_LENGTH:,}")
    await team.settle()
    assert not any("Approve" in post.buttons for post in slack.replies(question))


async def test_a_repair_is_a_new_card_that_leads_with_the_error_and_the_diff(team, slack, model):
    await team.start(openai_base_url=model.url)
    model.script("chat", *([("code", {"code": f"print(6 / {n})"})] for n in (0, 3)))
    question, first = await team.card("Write code to divide six")
    assert "try 1 of 3" in first.content
    await slack.approver.click(first, "Approve")
    second = await team.post_with(question, "try 2 of 3")
    places = [
        second.content.index(text) for text in ("ZeroDivisionError", "+print(6 / 3)", "whole of it")
    ]
    assert places == sorted(places)
    await slack.approver.click(second, "Approve")
    await team.post_with(question, "2.0")


async def test_the_bot_answers_while_a_program_runs(team, slack):
    await team.start(sandbox_seconds=600)
    _, card = await paste(team, "import time; time.sleep(600)")
    await slack.approver.click(card, "Approve")
    while await team.db.value("SELECT run FROM approvals") == "not run":  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    await team.post_with(await team.mention(JAVA), "limit of 100")
    assert await team.db.value("SELECT run FROM approvals") == "started"


async def test_an_endless_loop_is_stopped_at_its_limit(team, slack):
    await team.start(sandbox_seconds=2)
    _, answer = await run(team, "while True: pass")
    assert "time limit of 2 seconds" in answer.content


async def test_with_no_sandbox_there_is_no_card(team, slack):
    await team.start(sandbox="off")
    question = await team.mention("run this ```print(1)```")
    await team.settle()
    [reply] = slack.replies(question)
    assert "Approve" not in reply.buttons
    assert "print(1)" in reply.content
