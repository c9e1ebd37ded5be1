"""A mirror at scale: python -m benchmarks.scale.mirror [--documents N] [--folder DIR]

One Confluence space of 10,000 people and 1,000 groups is indexed twice, for everyone and as a
mirror. The two share their vectors, and take turns so that both meet the same load.
"""

import argparse
import asyncio
import logging
import random
import sys
import time
from collections import Counter, defaultdict
from contextlib import AsyncExitStack
from functools import cache
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import structlog
from psycopg.conninfo import make_conninfo

from benchmarks.harness.figures import percentile
from benchmarks.scale import corpus
from benchmarks.scale.measures import timed
from infra.config.settings import Settings
from infra.knowledge.access.sync import sync_rights
from infra.knowledge.indexing.derived.chroma import ChromaServer
from infra.knowledge.indexing.index import Index
from infra.knowledge.indexing.passages import passages_of
from infra.knowledge.knowledge import Knowledge, open_knowledge
from infra.knowledge.sources.source_store import add_source
from infra.knowledge.sources.syncs import look_afresh
from infra.knowledge.store import log
from infra.knowledge.types import EVERYONE, MIRROR, Scope
from infra.localslack.server import LocalSlack
from infra.postgres.database import Database, open_database
from infra.postgres.migrate import migrate
from infra.readers.document import Document, Section
from infra.servers import storage
from infra.servers.chroma import EmbeddedChroma
from infra.servers.postgres import EmbeddedPostgres
from tests.support.services.confluence import Cloud

PEOPLE, GROUPS, GROUP_SIZE, TREE = 10_000, 1_000, 100, 20
SEARCHES, TARGET = 150, 1.5


class Wiki(Cloud):
    """Nothing changes in it, so each listing is worked out once."""

    page_size = 200

    def fill(self, slack: LocalSlack, documents: int) -> None:
        """Of its trees, a quarter are kept to groups and 15% to a few people.

        One page in ten of those is restricted further. Vouch's account may open all.
        """
        dice = random.Random(0)
        for person in slack.people.values():
            person.deactivated = person.bot_id is None
        people = []
        for number in range(PEOPLE):
            slack.add_person(f"U{number}", f"p{number}")
            people.append(self.add_account(slack.people[f"U{number}"].email))
        self.staff.members += people
        groups = [self.add_group(f"g{n}", dice.sample(people, GROUP_SIZE)) for n in range(GROUPS)]
        for group in groups[: GROUPS // 10]:
            group.members.append(dice.choice(groups[GROUPS // 10 :]))
        for number in range(documents):
            readers: list[Any] = []
            if not number % TREE:
                top = self.put(str(number))
                if (share := dice.random()) < 0.4:
                    holders, most = (groups, 2) if share < 0.25 else (people, 5)
                    top.readers = [self.me, *dice.sample(holders, dice.randint(1, most))]
                continue
            if top.readers and dice.random() < 0.1:
                readers = [self.me, dice.choice(groups), *dice.sample(people, 2)]
            self.put(str(number), parent=top, readers=readers)
        vars(self)["listed"] = cache(self.listed)
        vars(self)["searchable"] = cache(self.searchable)


async def _store(db: Database, wiki: Wiki, source_id: int) -> None:
    """One passage a page, written as a sync would but all at once."""
    rows = []
    for page in [*wiki.pages.values()][1:]:
        text = corpus.section(int(page.title)).split("\n\n")[1]
        [passage] = passages_of(Document(page.title, [Section((), text)]), None)
        rows.append((page.id, page.title, passage.digest, passage.text))
    await db.execute(
        """WITH given AS (SELECT * FROM unnest(%b::text[], %b::text[], %b::text[], %b::text[])
                          AS given (key, title, digest, text)),
                added AS (INSERT INTO knowledge_documents
                              (source_id, audience_id, key, name, title, digest)
                          SELECT %s, 0, key, title, title, '' FROM given RETURNING id, key)
           INSERT INTO knowledge_passages (document_id, position, digest, place, text)
           SELECT id, 0, digest, '', text FROM added JOIN given USING (key)""",
        [*map(list, zip(*rows, strict=True)), source_id],
    )
    await db.execute("ANALYZE")


async def _open(stack: AsyncExitStack, server: str, name: str, settings: Settings) -> Knowledge:
    db = await stack.enter_async_context(open_database(make_conninfo(server, dbname=name)))
    await migrate(db)
    knowledge = await stack.enter_async_context(open_knowledge(settings, db))
    knowledge.embedder = corpus.DirectEmbedder()
    return knowledge


async def _create(server: str, name: str, template: str) -> None:
    async with open_database(server, 1) as db, db.session() as session:
        if not await session.value("SELECT true FROM pg_database WHERE datname = %s", [name]):
            await session.connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}".encode())


async def _syncs(mirrored: Knowledge, settings: Settings, wiki: Wiki, slack: LocalSlack) -> bool:
    source = await add_source(mirrored.db, wiki.location, audience=MIRROR)
    for run in "first", "unchanged":
        wiki.requests.clear()
        slack.calls.clear()
        await look_afresh(mirrored.db, [])
        seconds = await timed(sync_rights(mirrored.db, source.id, source.listing(settings)))
        paths = Counter(request.path.rpartition("/")[2] for request in wiki.requests)
        print(f"Rights, {run}: {seconds:.0f} s, {len(slack.calls)} to Slack, {dict(paths)}")
    return not wiki.bodies and len(wiki.requests) + len(slack.calls) < PEOPLE / 2


async def _searches(opened: Knowledge, mirrored: Knowledge, documents: int) -> bool:
    """Each search has another asker, so nothing that is kept for a person helps it."""
    dice, times = random.Random(1), defaultdict(list)
    for sample in range(-5, SEARCHES):
        question = corpus.question(dice.randrange(documents))
        turns = {
            "open": (opened, None),
            "direct message": (mirrored, f"U{dice.randrange(PEOPLE)}"),
            "channel": (mirrored, None),
        }
        for name in dice.sample([*turns], len(turns)):
            knowledge, person = turns[name]
            seconds = await timed(knowledge.search(question, Scope(members=True, person=person)))
            times[name] += [seconds * 1_000] * (sample >= 0)
    ratios = {name: median(each) / median(times["open"]) for name, each in times.items()}
    for name, each in sorted(times.items(), reverse=True):
        slow = percentile(each, 0.95)
        print(f"{name}: median {median(each):.1f} ms ({ratios[name]:.2f}), p95 {slow:.1f} ms")
    return ratios["direct message"] <= TARGET


async def main(documents: int, kept: str | None) -> bool:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    async with AsyncExitStack() as stack:
        folder = Path(kept or stack.enter_context(TemporaryDirectory()))
        stack.callback(storage.stop_embedded, folder)
        wiki = await stack.enter_async_context(Wiki())
        slack = await stack.enter_async_context(LocalSlack())
        wiki.fill(slack, documents)
        server = await asyncio.to_thread(EmbeddedPostgres(folder).url)
        settings = Settings(
            **wiki.settings,
            slack_api_url=slack.api_url,
            slack_bot_token=slack.bot_token,
            chroma_url=await asyncio.to_thread(EmbeddedChroma(folder).url),
            data_dir=folder,
        )
        await _create(server, "opened", "template1")
        async with AsyncExitStack() as building:
            opened, began = await _open(building, server, "opened", settings), time.monotonic()
            source = await add_source(opened.db, wiki.location, audience=EVERYONE)
            if not source.documents:
                await _store(opened.db, wiki, source.id)
            await opened.prepare()
            await opened.db.execute("ANALYZE")
            print(f"Indexed in {time.monotonic() - began:.0f} s", flush=True)
        await _create(server, "mirrored", "opened")
        opened = await _open(stack, server, "opened", settings)
        mirrored = await _open(stack, server, "mirrored", settings)
        own = settings.model_copy(update={"data_dir": folder / "mirrored"})
        parts = own, mirrored.db, ChromaServer(settings), mirrored.embedder, mirrored.throttle
        index = mirrored._index = Index((await opened.index()).id, *parts)
        is_cheap = await _syncs(mirrored, settings, wiki, slack)
        await index.keywords.catch_up(mirrored.db, wait=True)
        head = await log.head(mirrored.db)
        await mirrored.db.execute("UPDATE knowledge_collections SET position = %s", [head])
        await mirrored.db.execute("ANALYZE")
        return await _searches(opened, mirrored, documents) and is_cheap


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--folder", help="keep the indexes here, and go on with those it holds")
    options = parser.parse_args()
    if not asyncio.run(main(options.documents, options.folder)):
        sys.exit("A target was missed.")
