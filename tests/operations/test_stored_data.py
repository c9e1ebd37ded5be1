"""Data outlives the process that wrote it: through an upgrade, and through a backup."""

import json
import stat
from pathlib import Path
from unittest.mock import patch

import pytest

from infra import storage
from infra.errors import VouchError
from infra.knowledge.source_store import list_sources
from infra.localslack.directory import APPROVER, EXPERT
from infra.postgres import backup
from infra.postgres.database import open_database
from tests.support.bot import JAVA
from tests.support.servers import administer

RELEASES = sorted((Path(__file__).parents[1] / "fixtures").glob("[0-9]*"))


def repost(slack, release):
    """Put the old messages back into Slack, and return those that have a name."""
    named = {}
    for line in (release / "slack.jsonl").read_text(encoding="utf-8").splitlines():
        fields = json.loads(line)
        name, ts = fields.pop("name"), fields.pop("ts")
        with patch.object(slack, "new_ts", return_value=ts), patch.object(slack, "echo"):
            named[name] = slack.add_message(**fields)
    return named


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
async def test_an_earlier_releases_cards_and_knowledge_still_work(
    release, empty_database_url, team, slack, sandboxed
):
    await administer(empty_database_url, (release / "database.sql").read_bytes())
    old = repost(slack, release)
    team.defaults |= {"database_url": empty_database_url, "sources": "", "retention_days": 0}
    await team.start(approvers=APPROVER, experts=EXPERT)

    before = list(slack.messages.values())

    async def says(message, text):
        """In a new post of the thread. A time stamp cannot tell, since the clocks may differ."""
        await slack.until(
            lambda: any(text in m.content for m in slack.thread(message) if m not in before), 30
        )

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
        await team.start(database_url=empty_database_url, chroma_url=None, sources="")
        await slack.approver.click(card, "Approve")
        await team.post_with(question, "Gullwing")
        await team.post_with(await team.mention(JAVA), "limit of 100")
        assert len(slack.searches) == 1
    finally:
        await team.stop()
        storage.stop_embedded(tmp_path / "data")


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
