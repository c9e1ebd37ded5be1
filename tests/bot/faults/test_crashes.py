"""kill -9 before every step of every kind of job, with real `vouch serve` processes.

Each channel holds one kind of job. Its nth thread is halted before its nth step, and there are
more threads than steps, so that one kill leaves behind every state that a crash can.
"""

import asyncio
import time
from collections import Counter

import pytest

from benchmarks.harness import documents
from benchmarks.harness.posts import is_card, is_ending, is_open_card
from benchmarks.harness.probes import Staircase, programs_run
from benchmarks.harness.stage import open_stage
from benchmarks.soaking import tickets
from benchmarks.soaking.checker import Consent, Question, Record, check
from graphs.text.phrases import Phrase
from infra.localslack.directory import APPROVER, MEMBER, SECOND_APPROVER
from tests.support.desk import CLOSE, Desk, over_http, write_config
from tests.support.phrases import words
from tests.support.services.authorization import (
    KEY,
    PUBLIC,
    code_on,
    come_back,
    consent,
    open_notes,
)

THREADS = 32
CHANNELS = ("C0ANSWER", "C0CARD", "C0SEARCH", "C0PROGRAM", "C0TICKET")
ANSWERS, CARDS, SEARCHES, PROGRAMS, TICKETS = CHANNELS
TOPICS = {
    ANSWERS: documents.about_documents,
    CARDS: documents.about_the_web,
    SEARCHES: documents.about_the_web,
    PROGRAMS: documents.to_run_code,
    TICKETS: documents.for_a_ticket,
}


class Scene:
    def __init__(self, bot, record):
        self.bot = bot
        self.slack = bot.slack
        self.record = record
        self.asked = {channel: [] for channel in CHANNELS}

    async def ask(self, channel):
        self.slack.add_channel(channel, channel.lower(), [MEMBER, APPROVER, SECOND_APPROVER])
        for _ in range(THREADS):
            tag = documents.new_tag()
            question = Question(tag, await self.bot.ask(TOPICS[channel](tag), channel))
            self.asked[channel].append(question.message)
            self.record.threads.append([question])

    async def approve(self, channel):
        for question in self.asked[channel]:
            await self.until(lambda question=question: self.shows(question, is_open_card))
            [card] = self.shows(question, is_open_card)
            self.record.consents.append(Consent(card, card.content.splitlines(), time.monotonic()))
            assert (await self.slack.approver.click(card, "Approve")).acknowledged

    async def vote(self, approver):
        for question in self.asked[TICKETS]:
            [card] = self.shows(question, is_open_card)
            assert await tickets.approve(self.record, approver, card)

    async def kill_on(self, stairs, goals):
        """Once each thread is halted or at its goal. Some get there, so no step is left out."""
        for channel, goal in goals.items():
            await self.until(
                lambda channel=channel, goal=goal: all(
                    each.thread_id in stairs.halted or self.shows(each, goal)
                    for each in self.asked[channel]
                )
            )
        await asyncio.sleep(1)
        await self.bot.kill()
        halted = Counter(thread_id.partition(":")[0] for thread_id in stairs.halted)
        assert all(10 < halted[each] < len(self.asked[each]) for each in goals), halted

    def shows(self, question, kind):
        return [*filter(kind, self.slack.replies(question))]

    def endings(self, channel):
        return [post for each in self.asked[channel] for post in self.shows(each, is_ending)]

    async def until(self, condition):
        async with asyncio.timeout(120):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.1)


@pytest.mark.timeout(600)
async def test_a_kill_before_any_step_loses_nothing_and_doubles_nothing(tmp_path):
    # A halted job keeps its worker and its slot, and an MCP server gets a quarter of the workers.
    settings = {"sandbox": "auto", "workers": 4 * THREADS, "passages": 50}
    record = Record()
    async with (
        open_stage() as stage,
        tickets.serving_tickets(tmp_path, record) as tools,
        stage.deploy(**settings, **tools) as bot,
    ):
        scene, slack = Scene(bot, record), bot.slack
        slack.delivery.ack_seconds = 30

        stairs = Staircase({ANSWERS, CARDS}, tmp_path / "first", calls={})
        await bot.start(1, stairs)
        await asyncio.gather(*map(scene.ask, CHANNELS))
        await scene.kill_on(stairs, {ANSWERS: is_ending, CARDS: is_open_card})

        # A halted job must be the one that a click began, so every card is out before then.
        await bot.start()
        waiting = [each for name in CHANNELS[1:] for each in scene.asked[name]]
        await scene.until(lambda: all(scene.shows(each, is_open_card) for each in waiting))
        # The first of a ticket's two votes has to outlive a kill.
        await scene.vote(slack.approver)
        await bot.until_idle()
        await bot.kill()
        assert record.tool_calls == []

        acting = {SEARCHES, PROGRAMS, TICKETS}
        calls = {scene.asked[channel][-1].thread_id: 1 for channel in acting}
        stairs = Staircase(acting, tmp_path / "second", calls)
        await bot.start(1, stairs)
        await asyncio.gather(*map(scene.approve, (CARDS, SEARCHES, PROGRAMS)))
        await scene.vote(slack.second_approver)
        await scene.kill_on(stairs, dict.fromkeys(acting, is_ending))

        await bot.start()
        await bot.until_idle()
        scene.record.searches = [(call.args["query"], call.at) for call in slack.web.calls]
        scene.record.programs = programs_run(bot.programs)
        assert check(slack, scene.record) == []
        for channel in (ANSWERS, CARDS, SEARCHES):
            assert ["Retry" in post.buttons for post in scene.endings(channel)] == [False] * THREADS
        assert len(slack.searches) > len(set(slack.searches)) == 2 * THREADS

        opened = {arguments["title"] for _, arguments, _ in record.tool_calls}
        unknown = [post for post in scene.endings(TICKETS) if "Retry" in post.buttons]
        assert unknown
        assert all(words(Phrase.OUTCOME_UNKNOWN) in post.content for post in unknown)
        assert THREADS - len(unknown) <= len(opened) == len(record.tool_calls)

        cut_off = [post for post in scene.endings(PROGRAMS) if "Retry" in post.buttons]
        assert cut_off
        assert all(words(Phrase.INTERRUPTED) in post.content for post in cut_off)
        await slack.member.click(cut_off[0], "Retry")
        await bot.until_idle()
        assert programs_run(bot.programs) == scene.record.programs
        [card] = scene.shows(cut_off[0], is_open_card)
        await slack.approver.click(card, "Approve")
        await bot.until_idle()
        assert len(programs_run(bot.programs)) == len(scene.record.programs) + 1
        assert words(Phrase.RAN) in slack.replies(card)[-1].content


def job_of_three_calls(call):
    """Asked to close N, it closes N and N+1 together, then N+2. Else it has the asker sign in."""
    if not (number := call.material["message"].partition("Close ")[2]):
        return "You are connected." if call.called else [("notes.connect_account", {})]
    if len(call.called) == 3:
        return f"All closed. [{call.sources[-1]['number']}]"
    offsets = (2,) if call.called else (0, 1)
    return [("desk.close-ticket", {"id": int(number) + offset}) for offset in offsets]


@pytest.mark.timeout(600)
async def test_a_kill_before_any_step_of_a_batch_a_grant_or_a_sign_in(tmp_path):
    desk, jobs = Desk(), range(0, 640, 10)
    desk.tools = [CLOSE]
    async with open_stage() as stage, over_http(desk.server) as url, open_notes() as notes:
        stage.model.replies["chat"] = job_of_three_calls
        servers = {"desk": {"url": url}, "notes": {"url": notes.url}}
        config = write_config(
            tmp_path, **{name: entry | {"concurrency": 100} for name, entry in servers.items()}
        )
        settings = {"mcp_config": config, "public_url": PUBLIC, "token_key": KEY, "workers": 128}
        async with stage.deploy(passages=10, **settings) as bot:
            scene, slack, member = Scene(bot, Record()), bot.slack, bot.slack.member
            slack.delivery.ack_seconds = 30
            slack.add_channel(TICKETS, "tickets", [MEMBER, APPROVER])

            def port():
                return bot.processes[-1].settings["VOUCH_PORT"]

            await bot.start()
            scene.asked[TICKETS] = [await bot.ask(f"Close {id}", TICKETS) for id in jobs]
            scene.asked[member.dm] = [await bot.ask("My notes?", member.dm) for _ in range(THREADS)]
            await bot.until_idle()
            await member.click(slack.replies(scene.asked[member.dm][0])[-1], "Connect")
            way_back = await consent(member.modal, "ann", port())
            await bot.kill()

            calls = {scene.asked[TICKETS][-count].thread_id: count for count in (1, 2, 3)}
            stairs = Staircase({TICKETS, member.dm}, tmp_path / "halted", calls)
            await bot.start(1, stairs)
            await member.submit(code_on(await come_back(way_back, port())))
            for question in scene.asked[TICKETS]:
                [card] = scene.shows(question, is_open_card)
                while slack.approver.modal:
                    await slack.approver.close_modal()
                await slack.approver.click(card, "Allow in this thread…")
                await slack.approver.submit({"id": "Any value"})
            await scene.kill_on(stairs, dict.fromkeys([TICKETS, member.dm], is_ending))

            await bot.start()
            await bot.until_idle()
            connected = ["You are connected." in post.content for post in scene.endings(member.dm)]
            assert connected == [True] * THREADS
            ran = [arguments["id"] for _, arguments, _ in desk.calls]
            cut_off_at = set()
            for first, question in zip(jobs, scene.asked[TICKETS], strict=True):
                [ending], [_] = scene.shows(question, is_ending), scene.shows(question, is_card)
                own = [id - first for id in ran if first <= id < first + 10]
                assert own == [0, 1, 2][: len(own)]
                if "Retry" in ending.buttons:
                    assert words(Phrase.OUTCOME_UNKNOWN) in ending.content
                    assert ending.content.count("Ran: ") == len(own) - 1
                    cut_off_at.add(len(own))
                else:
                    assert len(own) == 3
            assert cut_off_at == {1, 2, 3}
