"""Record the stored data that later releases must keep: `python -m scripts.make_fixture`.

It writes tests/fixtures/VERSION. Once a version is released, its folder is never made again.
"""

import asyncio
import json
import math
import os
import re
import sys
import tomllib
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from infra.config.settings import Settings
from infra.localslack.directory import (
    ADMIN,
    APPROVER,
    ENGINEERING,
    EXPERT,
    PRIVATE,
    SECOND_APPROVER,
)
from infra.localslack.faults import HttpError
from infra.localslack.server import LocalSlack
from infra.localslack.surfaces import Message
from infra.postgres.backup import run_client
from infra.postgres.database import open_database
from infra.servers import storage
from tests.support.bot import DOCUMENTS, JAVA, LEAVE, REGATTA, Team
from tests.support.desk import TICKETS, write_config
from tests.support.model.server import ModelServer
from tests.support.services.notion import Notion

CHECKOUT = Path(__file__).resolve().parents[1]
# So that the cards are still open on whatever day the test runs.
CENTURY = 100 * 365 * 24 * 3600
SOURCE = "/srv/handbook"
WORKSPACE = "https://acme.slack.com"
Story = Callable[[Team, LocalSlack], Awaitable[dict[str, Message]]]
# What only psql, or only a later Postgres, understands, and the comments that name versions.
_NOT_PORTABLE = re.compile(
    r"^(\\\w+ .*|SET transaction_timeout.*|--$|-- (Name|Data|Dump).*)\n", re.M
)


async def converse(team: Team, slack: LocalSlack) -> dict[str, Message]:
    """Leave one of everything that outlives a restart. Returns the messages that the test uses."""
    await team.start(tavily_api_key=None)
    _, answered = await team.card("What is the guest wifi password?", button="Answer")
    await slack.expert.click(answered, "Answer")
    answer = "The guest wifi password is on the whiteboard in the kitchen."
    await slack.expert.submit({"Your answer": answer, "audience": "everyone"})
    _, handoff = await team.card("Who waters the office plants?", button="Answer")

    await team.start()
    remembered = await team.mention(JAVA)
    question, search = await team.card()
    await slack.member.say(LEAVE, question)
    _, code = await team.card("run this ```print(6 * 7)```")
    _, private = await team.card(to=slack.member.dm, button="Send to approvers")
    await slack.member.click(private, "Send to approvers")
    await team.settle()
    await team.stop()
    [copy] = slack.history(slack.approver.dm)
    return {
        "handoff": handoff,
        "remembered": remembered,
        "search": search,
        "code": code,
        "private": private,
        "copy": copy,
    }


async def converse_with_a_model(team: Team, slack: LocalSlack) -> dict[str, Message]:
    """Leave every type that a checkpoint can hold, some of which only a model's turns have."""
    async with ModelServer() as model:
        await team.start(openai_base_url=model.url)
        remembered = await team.mention(JAVA)
        await team.post_with(remembered, "limit of 100")
        await team.settle()

        model.script("chat", *([("code", {"code": f"print(6 / {n})"})] for n in (0, 3)))
        question, first = await team.card("Write code to divide six")
        await slack.approver.click(first, "Approve")
        repair = await team.post_with(question, "try 2 of 3")

        model.script("chat", [("search", {"query": REGATTA})])
        _, partial = await team.card(f"{LEAVE} And where is the regatta?")

        def object_and_stall(_: object) -> dict[str, str]:
            model.hold("chat")
            return {"support": "unsupported", "problem": "It names no unit."}

        model.script("Check", object_and_stall)
        drafts = len(model.of("chat"))
        cut_off = await team.mention(JAVA)
        await model.wait_for("chat", drafts + 2)
        await team.stop()
    return {"remembered": remembered, "repair": repair, "partial": partial, "cut_off": cut_off}


async def converse_with_tools(team: Team, slack: LocalSlack) -> dict[str, Message]:
    """Leave votes, a tool's card, sources of each kind, a file, and a post that is not yet sent."""
    scratch = team.documents.parent
    (scratch / "deals").mkdir()
    (scratch / "deals" / "merger.md").write_text("# Merger\n\nThe merger is with Quillfeather.\n")
    async with ModelServer() as model, Notion() as notion:
        notion.put("Office", "The office opens at eight.")
        await team.start(
            **notion.settings,
            openai_base_url=model.url,
            mcp_config=write_config(scratch, desk=TICKETS),
            approvers=f"{APPROVER},{SECOND_APPROVER}",
            admins=ADMIN,
            quorum="search=2",
            source_allow=str(scratch),
        )
        await slack.expert.say("The VPN uses port 1194.", ENGINEERING)
        for source in (f"{scratch}/deals <#{PRIVATE}>", notion.location, f"slack:{ENGINEERING}"):
            await slack.admin.command(f"/vouch sources add {source}")
            await team.settle()

        _, quorum = await team.card()
        await slack.approver.click(quorum, "Approve")

        _, chat = await team.card("What is the weather in Gullwing harbour?")
        model.script("chat", [("desk.create-ticket", {"title": "The printer is jammed"})])
        _, ticket = await team.card("Open a ticket for the printer")

        lease = {"lease.txt": b"The tenant is Gullwing Ltd. The notice period is three months."}
        attached = await team.mention("What is the notice period?", files=lease)
        await team.post_with(attached, "three months")
        table = {"laptops.csv": b"office,laptops\nSeoul,70\nLisbon,100\n"}
        program = (
            "import csv\nprint(sum(int(r[1]) for r in [*csv.reader(open('laptops.csv'))][1:]))"
        )
        model.script("chat", [("code", {"code": program})])
        _, code = await team.card("Calculate how many laptops we have", files=table)
        await team.settle()

        for method in ("chat.postMessage", "chat.startStream"):
            slack.faults.add(method, HttpError(503), times=math.inf)
        unsent = await team.mention(LEAVE)
        await slack.until(
            lambda: any(c.fault and c.method == "chat.postMessage" for c in slack.calls)
        )
        await team.stop()
    named = {"quorum": quorum, "chat": chat, "ticket": ticket, "code": code}
    return named | {"attached": attached, "unsent": unsent}


def as_json(slack: LocalSlack, named: dict[str, Message]) -> str:
    """What Slack would still hold: the posted cards' buttons must keep working."""
    names = {message.ts: name for name, message in named.items()}
    fields = ("user", "channel", "ts", "thread_ts", "text", "blocks", "metadata")
    lines = [
        json.dumps(
            {"name": names.get(message.ts)}
            | {field: getattr(message, field) for field in fields}
            | {"files": {file.id: [file.name, file.content.decode()] for file in message.files}}
        )
        for message in slack.messages.values()
        if not message.deleted
    ]
    return "\n".join(lines) + "\n"


async def record(story: Story, scratch: Path) -> dict[str, str]:
    documents = scratch / Path(SOURCE).name
    documents.mkdir()
    for name, text in DOCUMENTS.items():
        (documents / name).write_text(text, encoding="utf-8")
    url = await storage.database_url(Settings(data_dir=scratch))
    async with LocalSlack() as slack, open_database(url) as db:
        settings = {
            "slack_api_url": slack.api_url,
            "slack_bot_token": slack.bot_token,
            "slack_app_token": slack.app_token,
            "tavily_api_key": slack.search_key,
            "tavily_api_url": slack.search_url,
            "approvers": APPROVER,
            "experts": EXPERT,
            "approval_ttl": CENTURY,
            "sources": str(documents),
            "database_url": url,
            "data_dir": scratch,
            "port": 0,
        }
        team = Team(slack, documents, settings)
        try:
            named = await story(team, slack)
        finally:
            await team.stop()
        dump = await run_client(db, "pg_dump", "--inserts", "--no-owner", "--no-privileges")
    dump = re.sub(r"\n{3,}", "\n\n", _NOT_PORTABLE.sub("", dump))
    files = {"database.sql": dump.strip() + "\n", "slack.jsonl": as_json(slack, named)}
    if len(slack.url) == len(WORKSPACE):
        # Checkpoints hold links to messages, each behind its length.
        stored, portable = slack.url.encode().hex(), WORKSPACE.encode().hex()
        files["database.sql"] = files["database.sql"].replace(stored, portable)
    for local, portable in {str(scratch): str(Path(SOURCE).parent), slack.url: WORKSPACE}.items():
        files = {name: text.replace(local, portable) for name, text in files.items()}
        if any(local.encode().hex() in text for text in files.values()):
            raise SystemExit(f"The fixture would depend on this machine: it holds {local}.")
    return files


def write(story: Story, folder: Path) -> None:
    with TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        try:
            files = asyncio.run(record(story, scratch))
        finally:
            storage.stop_embedded(scratch)
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    print(f"Wrote {folder}.")


def main() -> None:
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    release = CHECKOUT / "tests" / "fixtures" / version
    os.chdir(CHECKOUT)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    stories = {"": converse, "with-model": converse_with_a_model, "with-tools": converse_with_tools}
    for name, story in stories.items():
        if not (release / name).exists():
            write(story, release / name)


if __name__ == "__main__":
    main()
