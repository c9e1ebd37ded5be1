"""A burst with a crash, and a burst under Slack's rate limits: python -m benchmarks.burst"""

import asyncio
from collections.abc import AsyncIterator

from benchmarks.harness.documents import about_documents, new_tag
from benchmarks.harness.figures import Figure, report
from benchmarks.harness.posts import shown_at
from benchmarks.harness.stage import Deployment, Stage
from benchmarks.soaking.checker import Question, Record, check
from infra.localslack.directory import ENGINEERING, GENERAL
from infra.localslack.faults import RateLimited

QUESTIONS = 200
_PROGRESS = ("chat.startStream", "chat.appendStream", "assistant.threads.setStatus")


async def crash(stage: Stage) -> AsyncIterator[Figure]:
    for name in ("Vouch", "the baseline"):
        async with stage.deploy(baseline=name != "Vouch") as bot:
            stage.model.latency = 0.2
            await bot.start()
            questions = await _ask_at_once(bot)
            await bot.kill()
            await bot.start()
            await _until_quiet(bot)
            broken = check(bot.slack, Record([[each] for each in questions]))
            owed = sum(question.owed for question in questions)
        yield Figure(
            f"Answered exactly once by {name}, after kill -9",
            f"{owed - len(broken)} of {owed} acknowledged",
            *(() if bot.is_baseline else (str(QUESTIONS), owed - len(broken) == QUESTIONS)),
        )


async def rate_limits(stage: Stage) -> AsyncIterator[Figure]:
    async with stage.deploy() as bot:
        await bot.start(2)
        await bot.take_turns(8, askers=4)
        stage.model.latency = 1
        bot.slack.faults.limit_rates()
        alone = await bot.wait_for(await bot.ask(to=ENGINEERING))
        calls_before = len(bot.slack.calls)
        questions = await _ask_at_once(bot)
        waits = [await bot.wait_for(await bot.ask(to=ENGINEERING)) for _ in range(8)]
        answers = [await bot.answer_to(question.message, 600) for question in questions]
        broken = check(bot.slack, Record([[each] for each in questions]))
        calls = bot.slack.calls[calls_before:]
    seconds = max(map(shown_at, answers)) - float(questions[0].message.ts)
    yield Figure(
        f"{QUESTIONS} answers in one channel, at about a post a second",
        f"{seconds:.0f} s, {len(broken)} violations",
        "0 violations",
        not broken,
    )
    yield Figure(
        "Slowest answer in another channel meanwhile, against one with no burst",
        f"{max(waits) / alone:.1f} ({max(waits):.1f} s, {alone:.1f} s)",
        "3",
        max(waits) <= 3 * alone,
    )
    progress = sum(call.method in _PROGRESS for call in calls)
    limited = sum(isinstance(call.fault, RateLimited) for call in calls)
    yield Figure("Calls to Slack", f"{len(calls)}: {progress} for progress, {limited} got a 429")


async def _ask_at_once(bot: Deployment) -> list[Question]:
    tags = [new_tag() for _ in range(QUESTIONS)]
    messages = await asyncio.gather(*(bot.ask(about_documents(tag), GENERAL) for tag in tags))
    return [*map(Question, tags, messages)]


async def _until_quiet(bot: Deployment, seconds: float = 10) -> None:
    calls = -1
    while calls != (calls := len(bot.slack.calls)):  # noqa: ASYNC110
        await asyncio.sleep(seconds)


if __name__ == "__main__":
    report(crash, rate_limits)
