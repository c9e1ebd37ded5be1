"""Record the stored data and names that later releases must keep: `python -m scripts.make_fixture`.

It writes tests/fixtures/VERSION. Once a version is released, its folder is never made again.
"""

import asyncio
import json
import re
import tomllib
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from infra.config.settings import Settings
from infra.localslack.directory import APPROVER, EXPERT
from infra.localslack.server import LocalSlack
from infra.localslack.surfaces import Message
from infra.postgres.backup import run_client
from infra.postgres.database import open_database
from infra.servers import storage
from scripts.public_names import public_names
from tests.support.bot import DOCUMENTS, JAVA, LEAVE, REGATTA, Team
from tests.support.model_server import ModelServer

CHECKOUT = Path(__file__).resolve().parents[1]
# So that the cards are still open on whatever day the test runs.
CENTURY = 100 * 365 * 24 * 3600
SOURCE = "/srv/handbook"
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

        model.script("Solution", *({"imports": "", "code": f"print(6 / {n})"} for n in (0, 3)))
        question, first = await team.card("Write code to divide six")
        await slack.approver.click(first, "Approve")
        repair = await team.post_with(question, "try 2 of 3")

        part = {"coverage": "partly", "missing": "The regatta.", "web_query": REGATTA}
        model.script("Attempt", part | {"relevant": [1], "answer": "Leave is 25 days [1]."})
        _, partial = await team.card(f"{LEAVE} And where is the regatta?")

        def object_and_stall(_: object) -> dict[str, str]:
            model.hold("Attempt")
            return {"support": "unsupported", "problem": "It names no unit."}

        model.script("Check", object_and_stall)
        drafts = len(model.of("Attempt"))
        cut_off = await team.mention(JAVA)
        await model.wait_for("Attempt", drafts + 2)
        await team.stop()
    return {"remembered": remembered, "repair": repair, "partial": partial, "cut_off": cut_off}


def as_json(slack: LocalSlack, named: dict[str, Message]) -> str:
    """What Slack would still hold: the posted cards' buttons must keep working."""
    names = {message.ts: name for name, message in named.items()}
    fields = ("user", "channel", "ts", "thread_ts", "text", "blocks", "metadata")
    lines = [
        json.dumps({"name": names.get(message.ts)} | {f: getattr(message, f) for f in fields})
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
    dump = re.sub(r"\n{3,}", "\n\n", _NOT_PORTABLE.sub("", dump)).replace(str(documents), SOURCE)
    files = {"database.sql": dump.strip() + "\n", "slack.jsonl": as_json(slack, named)}
    for local in (str(scratch), slack.url):
        if any(local in text or local.encode().hex() in text for text in files.values()):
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
    for story, folder in [(converse, release), (converse_with_a_model, release / "with-model")]:
        if not folder.exists():
            write(story, folder)
    if not (names := release / "names.txt").exists():
        names.write_text("".join(f"{line}\n" for line in public_names()), encoding="utf-8")


if __name__ == "__main__":
    main()
