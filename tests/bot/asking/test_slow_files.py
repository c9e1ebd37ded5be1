"""Slow files are read or named, and hold up nobody else's."""

import asyncio

from bot.slack import client, files
from bot.turns.evidence import fetching, reading
from bot.views import notices
from infra import readers
from infra.conversations.turns import reading_slots
from infra.localslack.faults import Hold, HttpError, Trickle
from infra.readers import Reader
from infra.telemetry.metrics import REGISTRY

CODE = "What is the door code?"
NOTE = b"The door code is 7291."


async def test_long_scans_hold_up_no_small_file_and_waiting_costs_slack_nothing(
    team, slack, monkeypatch
):
    started, finish = [], asyncio.Event()

    async def read(reader, name, content):
        if name.startswith("scan"):
            started.append(name)
            await finish.wait()
        return await asyncio.to_thread(readers.read, name, content)

    monkeypatch.setattr(Reader, "read", read)
    await team.start()
    monkeypatch.setattr(reading_slots, "QUICK_SECONDS", 0.05)
    monkeypatch.setattr(reading_slots, "WAIT_SECONDS", 0.05)
    scans = []
    for person in (slack.member, slack.colleague, slack.expert):
        root = await person.say("The lease")
        scans.append(await team.mention(CODE, root, person, files={"scan.txt": NOTE}))
        await slack.until(lambda: len(started) == len(scans))
    await team.post_with(scans[-1], notices.FILE_WAITS)
    assert REGISTRY.get_sample_value("vouch_waiting_for_reader") == 1

    monkeypatch.setattr(reading_slots, "QUICK_SECONDS", 60)
    slack.calls.clear()
    await team.post_with(await team.mention(CODE, files={"note.txt": NOTE}), "7291")
    assert scans[-1].thread_ts not in str(slack.calls)
    assert len(started) == 3
    finish.set()
    for question in scans:
        await team.post_with(question, "7291")

    finish.clear()
    monkeypatch.setattr(reading, "TOTAL_SECONDS", 0.05)
    question = await team.mention(CODE, files={"scan-2.txt": NOTE})
    await team.post_with(question, "scan-2.txt: it takes over")


async def test_a_slow_download_is_read_and_a_stalled_one_is_named(team, slack, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 2)
    await team.start()
    slack.faults.add("download", Trickle(2.5 / len(NOTE)))
    await team.post_with(await team.mention(CODE, files={"slow.txt": NOTE}), "7291")

    monkeypatch.setattr(files, "STALL_SECONDS", 0.5)
    monkeypatch.setattr(fetching, "RETRIES", 0)
    for fault, cause in [(Hold(), "stalled"), (HttpError(), "kept breaking off")]:
        slack.faults.add("download", fault)
        question = await team.mention(CODE, files={"bad.txt": b"x", "good.txt": NOTE})
        await team.post_with(question, f"bad.txt: its download {cause}")
        await team.post_with(question, "7291")
