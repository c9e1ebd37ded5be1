"""Each limit of infra/limits.py, tried past its value: python -m benchmarks.limits [PART...]

A process that passes the cap on memory or on time is killed, and counts as a miss.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from benchmarks.harness.documents import about_the_web, new_tag
from benchmarks.harness.figures import Figure, report
from benchmarks.harness.posts import is_open_card
from benchmarks.harness.probes import vouch
from benchmarks.harness.processes import Process
from benchmarks.harness.stage import Deployment, Stage
from infra import limits
from infra.limits import MEGABYTE
from infra.localslack.directory import BOT
from tests.support.model.server import Call

MOST_SECONDS = 10
MOST_BYTES = 1_024 * MEGABYTE
TIMES_PAST = 10


async def in_slack(stage: Stage) -> AsyncIterator[Figure]:
    async with stage.deploy(sandbox="auto") as bot:
        await bot.start()
        await bot.take_turns(1, askers=1)
        stage.model.replies["chat"] = _never_stops
        stage.model.replies["Vetting"] = _finds_nothing
        attempts: dict[str, tuple[Callable[[], Awaitable[str]], str]] = {
            "QUESTION_LENGTH": (
                partial(_say, bot, _past(limits.QUESTION_LENGTH)),
                f"{limits.QUESTION_LENGTH:,} characters",
            ),
            "QUERY_LENGTH": (partial(_edit_query, bot), f"of {limits.QUERY_LENGTH} allowed"),
            "CODE_LENGTH": (
                partial(_say, bot, f"Run this: ```x = '{'x' * limits.CODE_LENGTH}'```"),
                f"of {limits.CODE_LENGTH:,} allowed",
            ),
            "ATTACHMENTS_PER_MESSAGE": (
                partial(_attach, bot, TIMES_PAST * limits.ATTACHMENTS_PER_MESSAGE, 1),
                f"at most {limits.ATTACHMENTS_PER_MESSAGE} files",
            ),
            "ATTACHMENT_BYTES": (
                partial(_attach, bot, 1, TIMES_PAST * limits.ATTACHMENT_BYTES),
                f"larger than {limits.ATTACHMENT_BYTES // MEGABYTE} MB",
            ),
            "FILES_PER_RUN": (
                partial(_approve_all, bot, "Run this: ```for n in range(99): open(f'{n}', 'w')```"),
                "Files not collected",
            ),
            "SEARCHES_PER_TURN": (
                partial(_approve_all, bot, about_the_web(new_tag())),
                f"Cards: {limits.SEARCHES_PER_TURN}.",
            ),
            "TRIES_PER_TURN": (
                partial(_approve_all, bot, "Run this: ```1 / 0```"),
                f"Cards: {limits.TRIES_PER_TURN}. I ran this",
            ),
        }
        for name, (attempt, refusal) in attempts.items():
            yield await _capped(name, bot.processes[0], attempt(), refusal)


async def on_the_command_line(stage: Stage) -> AsyncIterator[Figure]:
    terms = "term\n" + "".join(f"term {n}\n" for n in range(TIMES_PAST * limits.GLOSSARY_TERMS))
    async with stage.deploy() as bot:
        huge = _file(bot.folder / "huge" / "huge.txt", "")
        with huge.open("ab") as file:
            file.truncate(TIMES_PAST * limits.DOCUMENT_BYTES)
        # Ten times this limit would be refused for its bytes.
        long = _file(bot.folder / "long" / "long.txt", "word " * limits.DOCUMENT_TEXT_LENGTH)
        attempts: dict[str, tuple[list[object], str]] = {
            "DOCUMENT_BYTES": (["index", huge.parent], "larger than 50 MB"),
            "DOCUMENT_TEXT_LENGTH": (["index", long.parent], "10,000,000 characters"),
            "GLOSSARY_BYTES": (["glossary", "import", huge], "at most 5 MB"),
            "GLOSSARY_TERMS": (
                ["glossary", "import", _file(bot.folder / "terms.csv", terms)],
                f"at most {limits.GLOSSARY_TERMS:,} terms",
            ),
            "TERM_LENGTH": (
                ["term", _past(limits.TERM_LENGTH)],
                f"at most {limits.TERM_LENGTH} characters",
            ),
        }
        for name, (arguments, refusal) in attempts.items():
            bot.log.write_text("")
            process = bot.spawn(partial(vouch, *map(str, arguments)))
            yield await _capped(name, process, _output(bot, process), refusal)


async def _capped(name: str, process: Process, attempt: Awaitable[str], refusal: str) -> Figure:
    started, peak = time.monotonic(), 0
    task = asyncio.ensure_future(attempt)
    while not task.done() and peak < MOST_BYTES and time.monotonic() - started < MOST_SECONDS:
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            peak = max(peak, sum(p.memory_info().rss for p in [parent, *parent.children(True)]))
        await asyncio.wait([task], timeout=0.02)
    if not task.done():
        task.cancel()
        await process.end()
        verdict = "killed"
    else:
        verdict = "refused" if refusal in task.result() else f"said {task.result()[-200:]!r}"
    return Figure(
        f"`{name}`",
        f"{verdict} in {time.monotonic() - started:.1f} s, at {peak / 1e6:.0f} MB",
        f"{MOST_SECONDS} s, {MOST_BYTES // MEGABYTE:,} MB",
        verdict == "refused",
    )


async def _say(bot: Deployment, text: str, files: dict[str, bytes] | None = None) -> str:
    question = await bot.slack.member.say(f"<@{BOT}> {text}", files=files)
    await bot.until_idle()
    return "\n".join(post.content for post in bot.slack.replies(question))


async def _attach(bot: Deployment, count: int, size: int) -> str:
    return await _say(bot, "What is this?", {f"{n}.csv": bytes(size) for n in range(count)})


async def _edit_query(bot: Deployment) -> str:
    approver = bot.slack.approver
    question = await bot.ask(about_the_web(new_tag()))
    await bot.until_idle()
    await approver.click(bot.slack.replies(question)[0], "Edit")
    assert approver.modal
    # Slack's own box stops at the limit, so this stands for a client that does not.
    for box in approver.modal.inputs.values():
        box.pop("max_length", None)
    return str((await approver.submit("x" * (limits.QUERY_LENGTH + 1))).body)


async def _approve_all(bot: Deployment, text: str) -> str:
    question, approved = await bot.ask(text), 0
    await bot.until_idle()
    while cards := [*filter(is_open_card, bot.slack.replies(question))]:
        await bot.slack.approver.click(cards[0], "Approve")
        await bot.until_idle()
        approved += 1
    return f"Cards: {approved}. {(await bot.answer_to(question)).content}"


def _finds_nothing(call: Call) -> dict[str, object]:
    pages = call.material["pages"]
    ratings = [{"number": p["number"], "topic": "off topic", "official": False} for p in pages]
    return {"ratings": ratings}


def _never_stops(call: Call) -> object:
    if "Run this" in call.material["message"]:
        return [("code", {"code": f"{new_tag()}()"})]
    return [("search", {"query": about_the_web(new_tag())})]


async def _output(bot: Deployment, process: Process) -> str:
    await process.wait(MOST_SECONDS)
    return bot.log.read_text()


def _past(length: int) -> str:
    return "x" * (TIMES_PAST * length)


def _file(path: Path, text: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


if __name__ == "__main__":
    report(in_slack, on_the_command_line)
