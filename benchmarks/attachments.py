"""Peak memory while people hand programs the largest attachments that Slack lets through.

Run with `python -m benchmarks.attachments`. It takes about a minute.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

import psutil

from benchmarks.harness.figures import Figure, report
from benchmarks.harness.posts import is_open_card
from benchmarks.harness.stage import Deployment, Stage
from infra.limits import MEGABYTE
from infra.localslack.directory import BOT
from infra.localslack.user import User

ADVISED_MB = 1_024
PROGRAM = "import os, time; time.sleep(3); print(sum(map(os.path.getsize, os.listdir())), 'bytes')"
ROW = b"2031-05-17,Gullwing harbour,rope,12,480.50\n"


def resident_mb(pid: int) -> float:
    """The bot with its readers and sandboxes."""
    bot = psutil.Process(pid)
    total = 0
    for process in (bot, *bot.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / MEGABYTE


async def run_program(bot: Deployment, user: User, files: dict[str, bytes]) -> None:
    question = await user.say(f"<@{BOT}> run this ```{PROGRAM}```", files=files)
    [card] = await bot.slack.until(
        lambda: [*filter(is_open_card, bot.slack.replies(question))], within=300
    )
    await bot.slack.approver.click(card, "Approve")
    await bot.slack.until(
        lambda: any("Output" in post.content for post in bot.slack.replies(question)), within=300
    )


async def memory(stage: Stage) -> AsyncIterator[Figure]:
    table = ROW * int(19.9 * MEGABYTE / len(ROW))
    files = {f"sales-{number}.csv": table for number in range(10)}
    async with stage.deploy(passages=8, sandbox="auto", embeddings="local") as bot:
        await bot.start()
        await bot.answer_to(await bot.ask())
        pid, slack = bot.processes[0].pid, bot.slack
        yield Figure("Idle", f"{resident_mb(pid):,.0f} MB")
        for people in ([slack.member], [slack.colleague, slack.expert, slack.admin]):
            running = asyncio.gather(*(run_program(bot, user, files) for user in people))
            peak = 0.0
            while not (await asyncio.wait([running], timeout=0.05))[0]:
                peak = max(peak, resident_mb(pid))
            await running
            yield Figure(
                f"Ten files of 19.9 MB for a program, {len(people)} at once",
                f"{peak:,.0f} MB",
                f"{ADVISED_MB:,} MB",
                peak <= ADVISED_MB,
            )


if __name__ == "__main__":
    report(memory)
