"""Data outlives the process that wrote it: through an upgrade, and through a backup."""

import json
import os
import stat
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from bot.changes.requests import VOID
from bot.ops.restoring import settle_if_restored
from bot.views.approvals.call import RESTORED
from graphs.state.evidence import Evidence
from graphs.state.memory import Memory
from graphs.state.serializer import serializer
from graphs.state.turn import Reply, Turn
from graphs.state.working import Decided
from infra.approvals.types import Request
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.sources.source_store import list_sources
from infra.knowledge.store import withholding
from infra.localslack.directory import APPROVER, EXPERT, PRIVATE, SECOND_APPROVER
from infra.localslack.surfaces import File
from infra.postgres import backup
from infra.postgres.database import open_database
from infra.servers import storage
from tests.support.bot import JAVA
from tests.support.desk import TICKETS, write_config
from tests.support.phrases import words
from tests.support.servers import administer
from tests.support.services.notion import Notion

RELEASES = sorted((Path(__file__).parents[1] / "fixtures").glob("[0-9]*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
CHECKPOINTED = {Evidence, Memory, Reply, Turn, Decided, Request}


def repost(slack, release):
    """Put the old messages back into Slack, and return those that have a name."""
    named = {}
    for line in (release / "slack.jsonl").read_text(encoding="utf-8").splitlines():
        fields = json.loads(line)
        name, ts = fields.pop("name"), fields.pop("ts")
        fields["files"] = [
            File(id, title, f"{slack.url}/files/{id}/{title}", fields["user"], text.encode())
            for id, (title, text) in fields.get("files", {}).items()
        ]
        slack.files |= {file.id: file for file in fields["files"]}
        with patch.object(slack, "new_ts", return_value=ts), patch.object(slack, "echo"):
            named[name] = slack.add_message(**fields)
    return named


async def upgrade(team, url, fixture, **settings):
    """Start on a release's data. Gives its named messages, and a way to wait for new ones."""
    slack = team.slack
    await administer(url, (fixture / "database.sql").read_bytes())
    old = repost(slack, fixture)
    before = list(slack.messages.values())
    team.defaults |= {"database_url": url, "sources": "", "retention_days": 0}
    await team.start(**{"approvers": APPROVER, "experts": EXPERT, **settings})

    async def says(message, text):
        """In a new post of the thread. A time stamp cannot tell, since the clocks may differ."""
        await slack.until(
            lambda: any(text in m.content for m in slack.thread(message) if m not in before), 30
        )

    return old, says


@each_release
async def test_an_earlier_releases_cards_and_knowledge_still_work(
    release, empty_database_url, team, slack, sandboxed
):
    old, says = await upgrade(team, empty_database_url, release)

    await slack.approver.click(old["search"], "Approve")
    await says(old["search"], "Gullwing")
    await says(old["search"], "25 days")

    await slack.approver.click(old["code"], "Approve")
    await says(old["code"], "42")

    await slack.approver.click(old["copy"], "Edit")
    await slack.approver.submit("2031 regatta harbour")
    await says(old["private"], "Gullwing")
    assert slack.searches == ["Which harbour hosts the 2031 regatta?", "2031 regatta harbour"]

    await slack.expert.click(old["handoff"], "Answer")
    await slack.expert.submit({"Your answer": "The caretaker does."})
    await says(old["handoff"], "The caretaker does.")

    await slack.member.say("And for Python?", old["remembered"])
    await says(old["remembered"], "limit of 80")
    await says(await team.mention("What is the guest wifi password?"), "whiteboard")

    await team.settle()
    for card in ("search", "code", "private", "copy", "handoff"):
        assert old[card].buttons == []
    assert [source.location for source in await list_sources(team.db)] == ["/srv/handbook"]


@each_release
async def test_an_earlier_releases_turns_with_a_model_go_on(
    release, empty_database_url, team, slack, sandboxed, model
):
    fixture = release / "with-model"
    old, says = await upgrade(team, empty_database_url, fixture, openai_base_url=model.url)

    # The answer takes the place of the draft that was left.
    assert "limit of 100" in (await team.post_with(old["cut_off"], "Change question")).content

    await slack.approver.click(old["repair"], "Approve")
    await says(old["repair"], "2.0")

    model.script("chat", "Leave is 25 days [1].")
    await slack.approver.click(old["partial"], "Reject")
    await slack.approver.submit(None)
    await says(old["partial"], "Leave is 25 days")

    await slack.member.say("And for Python?", old["remembered"])
    await says(old["remembered"], "limit of")
    assert JAVA in model.of("chat")[-1].text


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)
async def test_an_earlier_releases_votes_tools_sources_and_files_go_on(
    release, empty_database_url, team, slack, sandboxed, model, tmp_path, monkeypatch
):
    monkeypatch.chdir(release.parents[2])
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    async with Notion() as notion:
        notion.put("Office", "The office opens at eight.")
        old, says = await upgrade(
            team,
            empty_database_url,
            release / "with-tools",
            **notion.settings,
            openai_base_url=model.url,
            mcp_config=write_config(tmp_path, desk=TICKETS),
            approvers=f"{APPROVER},{SECOND_APPROVER}",
            quorum="search=2",
            source_allow="/srv",
        )
        await says(old["unsent"], "25 days")

        await slack.approver.click(old["quorum"], "Approve")
        await team.told(slack.approver, "already counted")
        await slack.second_approver.click(old["quorum"], "Approve")
        await says(old["quorum"], "Gullwing")

        await slack.approver.click(old["chat"], "Approve")
        await slack.second_approver.click(old["chat"], "Approve")
        await says(old["chat"], "Gullwing")
        assert len(slack.searches) == 2

        await slack.approver.click(old["ticket"], "Approve")
        await says(old["ticket"], "IT-7")
        await slack.approver.click(old["code"], "Approve")
        await says(old["code"], "170")

        await slack.member.say("Is Gullwing Ltd the tenant?", old["attached"])
        await says(old["attached"], "The tenant is Gullwing Ltd")
        await says(await team.mention("When does the office open?"), "eight")
        await says(await team.mention("Which port does the VPN use?"), "1194")
        await says(await team.mention("Who is the merger with?", PRIVATE), "Quillfeather")
        elsewhere, _ = await team.card("Who is the merger with?")
        assert not any("Quillfeather" in post.content for post in slack.replies(elsewhere))

        await team.settle()
        [asked] = (post for post in slack.history(slack.admin.dm) if post.buttons)
        assert "notion" in asked.content
        await slack.admin.click(asked, "Keep it for all members")
        assert not any(source.doubt for source in await list_sources(team.db))
        await team.stop()


@each_release
async def test_every_checkpointed_type_loads_as_itself(release, empty_database_url):
    await administer(empty_database_url, (release / "with-model" / "database.sql").read_bytes())
    async with open_database(empty_database_url) as db:
        rows = await db.all(
            dict,
            """SELECT type, blob FROM checkpoint_blobs WHERE blob IS NOT NULL
               UNION ALL SELECT type, blob FROM checkpoint_writes""",
        )
    values = [serializer().loads_typed((row["type"], row["blob"])) for row in rows]
    values += [item for value in values if isinstance(value, list) for item in value]
    assert {*map(type, values)} >= CHECKPOINTED


async def test_a_paused_thread_resumes_after_backups_of_both_kinds_of_server(
    team, slack, vouch, database_url, empty_database_url, tmp_path
):
    await team.start()
    question, card = await team.card()
    await team.settle()
    try:
        for arguments, variables in [
            (["backup", "external.dump"], {"DATABASE_URL": database_url}),
            (["restore", "external.dump"], {}),
            (["backup", "embedded.dump"], {}),
            (["restore", "embedded.dump"], {"DATABASE_URL": empty_database_url}),
        ]:
            code, output = await vouch.run(*arguments, **variables)
            assert code == 0, output
        assert stat.S_IMODE((tmp_path / "embedded.dump").stat().st_mode) == 0o600

        # With no sources to read and a new Chroma, only the backup can fill the index.
        team.documents.rename(tmp_path / "unmounted")
        await team.start(database_url=empty_database_url, chroma_url=None)
        again = await team.post_with(question, words(RESTORED))
        await slack.approver.click(card, "Approve", stale=True)
        await team.told(slack.approver, words(VOID))
        await slack.approver.click(again, "Approve")
        await team.post_with(question, "Gullwing")
        assert await withholding.count_withheld(team.db) == 1
        code, output = await vouch.run(
            "index", "--confirm-audience", DATABASE_URL=empty_database_url
        )
        assert code == 0, output
        await team.post_with(await team.mention(JAVA), "limit of 100")
        assert (len(slack.searches), card.buttons) == (1, [])
    finally:
        await team.stop()
        storage.stop_embedded(tmp_path / "data")


async def test_a_restore_with_postgres_own_program_is_noticed_once(
    db, empty_database_url, tmp_path
):
    await db.execute("VACUUM (FULL, FREEZE) restore_mark")
    await backup.dump(db, tmp_path / "a.dump")
    async with open_database(empty_database_url) as restored:
        await backup.load(restored, tmp_path / "a.dump")
        for each, times in [(db, 0), (restored, 1), (restored, 1)]:
            await settle_if_restored(each, Settings())
            assert await each.value("SELECT count(*) FROM audit WHERE event = 'restored'") == times


async def test_a_mistaken_backup_or_restore_loses_nothing(db, empty_database_url, tmp_path):
    good, cut = tmp_path / "good.dump", tmp_path / "cut.dump"
    await backup.dump(db, good)
    saved = good.read_bytes()
    cut.write_bytes(saved[:-200])
    with pytest.raises(VouchError, match="overwrites nothing"):
        await backup.load(db, good)
    with pytest.raises(VouchError, match="Cannot write"):
        await backup.dump(db, tmp_path / "missing" / "a.dump")
    async with open_database(empty_database_url) as empty:
        with pytest.raises(VouchError, match="Nothing was changed"):
            await backup.load(empty, cut)
        with pytest.raises(VouchError, match="holds nothing"):
            await backup.dump(empty, good)
    assert good.read_bytes() == saved
