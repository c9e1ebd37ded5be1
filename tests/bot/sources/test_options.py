"""The words after a source, in Slack and in VOUCH_SOURCES, and what the setting does at a start."""

import shutil

import pytest

from bot.changes import sources
from bot.changes.configured import apply_setting
from bot.changes.source_options import SourceOptions, parse
from infra.config.settings import Settings
from infra.conversations import audit
from infra.errors import VouchError
from infra.knowledge.sources.source_store import list_sources
from infra.knowledge.types import EVERYONE, Audience

LINK = "https://drive.google.com/drive/folders/1A?usp=sharing"
PEOPLE = Audience(channels=("C01",))
SPACE = "https://acme.atlassian.net/wiki/spaces/HR"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"<{LINK}> <#C01|our people>", SourceOptions(LINK, PEOPLE)),
        (f"<{LINK}><#C01>,<#C01>,", SourceOptions(LINK, PEOPLE)),
        (f"{LINK}  Everyone every=1h", SourceOptions(LINK, EVERYONE, every=3_600)),
        ("git+<https://a.example/b/c> C01", SourceOptions("git+https://a.example/b/c", PEOPLE)),
        (
            "/srv/Ann's  notes base=<https://a.b>",
            SourceOptions("/srv/Ann's  notes", None, "https://a.b"),
        ),
        ("“/srv/for everyone here” C01", SourceOptions("/srv/for everyone here", PEOPLE)),
        ("`/srv/docs` every=off", SourceOptions("/srv/docs", every=0)),
        ("<#C01|people>", SourceOptions("slack:C01")),
    ],
)
def test_options_follow_the_location(text, options):
    assert parse(text) == options


@pytest.mark.parametrize("location", [LINK, f"<{LINK}>", "git+/srv/repository", "/srv/my docs"])
@pytest.mark.parametrize(
    "words",
    [
        *("<#C01|people> only", "<#C01|people> every 1h", "<#C01> and <#C02>", "#people"),
        *("<#C01> everyone", "<@U01>", "<!here>", "@hr", "--channel C01", "CONFIDENTIAL"),
    ],
)
def test_a_word_that_is_not_understood_is_refused(location, words):
    with pytest.raises(VouchError):
        parse(f"{location} {words}")


@pytest.mark.parametrize("words", ["people only", "for <#C01>", "private"])
def test_an_address_is_one_word(words):
    with pytest.raises(VouchError, match=words.split()[0]):
        parse(f"{LINK} {words}")


@pytest.fixture
def start(db):
    async def start(*entries, is_whole=True, **settings):
        await apply_setting(db, Settings(sources=entries, **settings), is_whole=is_whole)
        return {each.name: each.channels for each in await list_sources(db)}

    return start


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "docs").mkdir()
    return str(tmp_path / "docs")


async def by_admin(db, location, audience=None):
    async with db.transaction() as tx:
        await sources.add(tx, Settings(), "U01", SourceOptions(location, audience), guarded=False)


async def test_a_restart_undoes_neither_a_restriction_nor_a_removal(db, start, docs):
    assert await start(f"{docs} everyone") == {"docs": None}
    await by_admin(db, docs, PEOPLE)
    assert await start(f"{docs} everyone") == {"docs": ["C01"]}
    assert await start(f"{docs} everyone every=2h") == {"docs": ["C01"]}
    async with db.transaction() as tx:
        await sources.remove(tx, "U01", "docs")
    assert await start(f"{docs} everyone every=2h") == await start(docs) == {}
    assert await start(f"{docs} C02 C03") == {"docs": ["C02", "C03"]}
    entries = [(each.event, each.actor) async for each in audit.entries(db)]
    setting = ("added", "VOUCH_SOURCES")
    assert entries == [setting, ("added", "U01"), setting, ("removed", "U01"), setting]


async def test_what_only_the_setting_added_leaves_with_it(db, start, docs):
    site = "https://docs.example/"
    await start(docs, site)
    await by_admin(db, site)
    shutil.rmtree(docs)
    assert await start(f"{docs} C01", site) == {"docs": ["C01"], "docs.example": None}
    assert len(await start(is_whole=False)) == 2
    assert await start() == {"docs.example": None}
    assert [each.actor async for each in audit.entries(db, action="removed")] == ["VOUCH_SOURCES"]


async def test_the_setting_must_state_the_audience_of_what_a_credential_opens(db, start, docs):
    repository, token = "git+https://git.example/a/b", {"source_tokens": "https://git.example=t"}
    for entry in SPACE, repository:
        with pytest.raises(VouchError, match="everyone, mirror, or channel ids"):
            await start(docs, entry, **token)
    assert await list_sources(db) == []
    started = await start(f"{SPACE} C01", repository, "slack:C012ABCDE")
    assert [*started.values()] == [["C01"], None, None]


async def test_each_source_has_a_schedule_that_the_setting_can_change(db, start, docs):
    async def intervals(**settings):
        await start(
            docs, "https://a.example", f"{SPACE} C01", "https://b.example every=2h", **settings
        )
        return [each.every for each in await list_sources(db)]

    assert await intervals() == [900, 86_400, 900, 7_200]
    assert await intervals(reindex_interval=60) == [60, 60, 60, 7_200]
    assert await intervals(reindex_interval=0) == [None, None, 900, 7_200]
