"""Addresses, credentials, the guard, the doctor, and the how-to's example."""

import re
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest
from aiohttp import web

from bot.ops.doctor import sources as doctor
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.search.scoring import reranker
from infra.knowledge.sources import connectors
from infra.knowledge.sources.connectors import normalise, slack
from infra.knowledge.sources.guard import Forbidden, Guard
from infra.knowledge.sources.source_store import add_source, find_source, list_sources
from infra.knowledge.types import EVERYONE, Passage
from tests.support.services.website import open_website

ID = "0123456789abcdef0123456789abcdef"
SITE = "https://acme.atlassian.net/wiki"
HOW_TO = Path(__file__).parents[4] / "docs" / "sources" / "new-connector.md"


@pytest.mark.parametrize(
    ("given", "spelled"),
    [
        (f"{SITE}/spaces/HR/overview?homepageId=1", f"confluence+{SITE}/spaces/HR"),
        (f"{SITE}/spaces/~7a/pages/12/Leave+rules", f"confluence+{SITE}/spaces/~7a/pages/12"),
        (f"{SITE}/x/_--8AQ", f"confluence+{SITE}/pages/viewpage.action?pageId={0x01FCFFFB}"),
        ("git+/srv/handbook", "git+file:///srv/handbook"),
        ("https://example.com:8080/@ann/", "https://example.com:8080/@ann/"),
        (f"https://www.notion.so/a/Leave-{ID}?pvs=4", f"notion+https://www.notion.so/{ID}"),
        (f"https://notion.so/{'f' * 32}?v=1&p={ID}", f"notion+https://www.notion.so/{ID}"),
        (
            "https://drive.google.com/drive/u/1/folders/1A_b-C?usp=sharing",
            "drive+https://drive.google.com/drive/folders/1A_b-C",
        ),
        ("git+https://GitHub.com/a/b/wiki/", "git+https://github.com/a/b.wiki.git"),
        ("https://www.notion.com/help", "https://www.notion.com/help"),
        ("https://github.com/a/b", "https://github.com/a/b"),
        (" slack:C012ABCDE ", "slack:C012ABCDE"),
    ],
)
def test_an_address_has_one_spelling(given, spelled):
    assert (normalise(given), normalise(spelled)) == (spelled, spelled)


@pytest.mark.parametrize(
    "given",
    [
        "slack:D012ABCDE",
        "slack:",
        "git+https://me:hunter22@github.com/a/b",
        "git+https://me:hunter22/x#y@github.com/a/b",
        "git+me:hunter22@github.com/a/b",
        "git+hunter22@github.com/a/b",
        "me:hunter22@example.com/docs",
        "ftp://me:hunter22/x@example.com",
        "https://hunter22@example.com",
        "git+ssh://github.com/a/b",
        "git+--upload-pack=x",
        "git+https://github.com",
        f"confluence+{SITE}/spaces/HR/blog/2030/1",
        "notion+https://www.notion.so/acme",
        "drive+https://docs.google.com/document/d/1/edit",
    ],
)
def test_a_wrong_address_is_refused(given):
    with pytest.raises(VouchError) as refusal:
        normalise(given)
    assert "hunter22" not in str(refusal.value)


async def test_no_password_is_stored_or_quoted_wherever_an_admin_pastes_it(db):
    site = "https://example.com/"
    for attempt in (
        add_source(db, site, base_url="https://me:hunter22@example.com"),
        add_source(db, site, base_url="https://hunter22@example.com"),
        add_source(db, "https://me:hunter22/@example.com"),
        find_source(db, "git+https://me:hunter22@example.com/a/b"),
        connectors.check("me:hunter22@example.com", Guard([])),
        connectors.check(f"{site}a.md?ref=main&private_token=hunter22", Guard([site])),
    ):
        with pytest.raises(VouchError, match="may not hold a password") as refusal:
            await attempt
        assert "hunter22" not in str(refusal.value)
    assert await list_sources(db) == []


async def test_a_sync_of_a_channel_leaves_slacks_limit_room_for_questions(connect, monkeypatch):
    async def sleep(seconds):
        pauses.append(seconds)

    channel, source = await connect("slack")
    for title in "Leave", "Office":
        channel.put(title, "Ask Ann.")
    pauses = []
    monkeypatch.setattr(slack, "asyncio", SimpleNamespace(sleep=sleep))
    monkeypatch.setitem(slack.PAUSES, "127.0.0.1", 3)

    assert len((await (await source.add()).sync()).added) == 2
    await source.sync()
    await source.knowledge.refresh(source.source, [channel.pages["Leave"][0].thread_id])

    assert (pauses, len(channel.bodies)) == ([3, 3], 1)


def test_a_reranker_does_not_lift_chat_over_a_document(monkeypatch):
    monkeypatch.setattr(reranker, "Transformer", lambda *_: None)
    monkeypatch.setattr(reranker.Reranker, "_opinion", lambda _, question, each: each.is_chat)
    policy = Passage(id="policy", source="", title="", place="", link=None, text="", score=1)
    chat = policy.model_copy(update={"id": "chat", "is_chat": True})
    ranked = reranker.Reranker("any").rerank("How much leave?", [policy, chat])
    assert [each.id for each in ranked] == ["policy", "chat"]


async def test_a_crawl_of_the_release_stays_a_crawl(db):
    address = f"{SITE}/spaces/HR/"
    await db.execute("INSERT INTO knowledge_sources (location) VALUES (%s)", [address])
    await add_source(db, address)
    [source] = await list_sources(db)
    assert (source.location, connectors.service_of(address)) == (address, None)


@pytest.mark.parametrize("kind", ["git", "data center"])
async def test_the_guard_holds_when_a_source_is_added_and_at_each_sync(connect, kind, tmp_path):
    service, source = await connect(kind)
    for location in (service.location, f"git+file://{tmp_path}"):
        with pytest.raises(Forbidden):
            await connectors.check(location, Guard([]))
    await connectors.check(service.location, Guard([service.url]))

    report = await (await source.add(guarded=True)).sync()

    assert ("VOUCH_SOURCE_ALLOW" in report.failure, service.requests) == (True, [])


async def test_the_doctor_tries_each_credential_and_names_a_missing_one(connect, library):
    settings = {"database_url": library.db.url}
    assert (await doctor.credentials(Settings(**settings))).startswith("None")
    services = []
    for kind in ("git", "cloud", "notion", "drive"):
        service, source = await connect(kind)
        await source.add()
        services.append(service)
        settings |= service.settings
    services[0].put("Leave", "25 days.")

    found = await doctor.credentials(Settings(**settings))
    assert all(each in found for each in ("Vouch reader", "integration", "vouch@", "handbook"))
    assert not any(service.bodies for service in services)

    services[0].close()
    with pytest.raises(VouchError, match="The repository is gone"):
        await doctor.credentials(Settings(**settings))

    services[0].faults.clear()
    services[0].token = services[1].token = "renewed"
    with pytest.raises(VouchError) as failure:
        await doctor.credentials(Settings(**settings | {"notion_token": None}))
    for advice in ("VOUCH_SOURCE_TOKENS", "VOUCH_CONFLUENCE_TOKEN", "Set VOUCH_NOTION_TOKEN. Make"):
        assert advice in str(failure.value)


async def test_a_new_connector_is_one_file_and_one_line(library, monkeypatch):
    page = HOW_TO.read_text(encoding="utf-8")
    new_file, new_line = re.findall(r"```(?:python\n|diff\n\+)(.*?)```", page, re.DOTALL)
    [(prefix, name)] = eval(f"{{{new_line}}}").items()
    module = ModuleType(name.partition(":")[0])
    exec(new_file, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(connectors.SERVICES, prefix, name)
    articles = [
        {"id": id, "title": title, "revision": 1, "updated": "2030-01-02", "url": "https://a.test"}
        | {"private": title == "Pay"}
        for id, title in enumerate(["Leave", "Pay", "Office"])
    ]
    busy = [web.Response(status=429, headers={"Retry-After": "0"})]

    async def listing(request):
        assert request.headers["Authorization"] == "Bearer s3cret"
        at = int(request.query.get("cursor", 0))
        following = at + 1 if at + 1 < len(articles) else None
        return (
            busy.pop() if busy else web.json_response({"items": [articles[at]], "next": following})
        )

    async with open_website() as site:
        site.pages = {
            "/api/articles": listing,
            **{f"/api/articles/{n}": f"No. {n}" for n in range(3)},
        }
        source = await add_source(library.db, prefix + site.url, audience=EVERYONE)
        knowledge = await library.open(source_tokens=f"{site.url}=s3cret")
        [first] = (await knowledge.reindex()).sources
        articles.pop()
        site.requests.clear()
        [second] = (await knowledge.reindex()).sources

    assert (first.added, len(first.skipped), source.every) == (["Leave", "Office"], 1, 900)
    assert (second.removed, second.unchanged, len(site.requests)) == (["Office"], 1, 2)
