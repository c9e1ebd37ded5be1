"""Who sees a source, as admins are asked in Slack."""

from bot.jobs.source_notices import look_for_notices
from infra.conversations import audit
from infra.knowledge.sources.source_store import list_sources
from infra.knowledge.store import withholding
from infra.knowledge.types import Scope
from infra.localslack.directory import ADMIN, ENGINEERING, PRIVATE
from tests.support.bot import LEAVE
from tests.support.services.notion import Notion


async def finds(team, text, channel=None):
    await team.settle()
    return text in str(
        await team.bot.services.knowledge.search(text, Scope(members=True, channel=channel))
    )


async def test_nothing_is_read_until_an_admin_has_said_who_may_see_it(team, slack):
    admin = slack.admin
    slack.channels[PRIVATE].members.add(ADMIN)

    async def add(words=""):
        await admin.command(f"/vouch sources add <{notion.location}> {words}")
        return admin.ephemerals[-1]

    async with Notion() as notion:
        notion.put("Pay", "Engineers start at 90000.")
        await team.start(**notion.settings, sources="")
        assert "only" in (await add(f"<#{PRIVATE}|planning> only")).content
        question = await add("every=2h")
        assert question.buttons == ["Only #planning", "All members", "Cancel"]
        await team.settle()
        assert (notion.requests, await list_sources(team.db)) == ([], [])

        await admin.click(question, "Only #planning")
        assert (await finds(team, "90000"), await finds(team, "90000", PRIVATE)) == (False, True)
        assert (await list_sources(team.db))[0].every == 7_200
        assert (await add("every=1h")).buttons == []

        warning = await add(f"<#{ENGINEERING}|engineering>")
        assert not await finds(team, "90000", ENGINEERING)
        await admin.click(warning, "Add it anyway")
        assert await finds(team, "90000", ENGINEERING)
        await team.told(admin, "no longer used in #planning")


async def test_channels_go_by_name_and_an_operators_source_can_only_be_narrowed(team, slack):
    async def send(text):
        await admin.command(f"/vouch {text}")
        await team.settle()

    admin, planning = slack.admin, f"<#{PRIVATE}|planning>"
    slack.channels[PRIVATE].members.add(ADMIN)
    await team.start()
    await send(f"sources add {team.documents} {planning}")
    await send(f"sources add {team.documents} everyone")
    assert (await finds(team, "25 days"), await finds(team, "25 days", PRIVATE)) == (False, True)

    for text in "add", "confirm", "remove":
        await send(f"sources {text} {planning}")
    for text in "reindex", "reindex nothing", "sources":
        await send(text)
    assert not [each.content for each in admin.ephemerals if PRIVATE in each.content]


async def test_admins_are_told_once_of_a_withheld_source_and_can_confirm_it(team, slack):
    async def notices():
        await look_for_notices(team.bot.services)
        await team.settle()
        return slack.history(admin.dm)

    async def narrow():
        await withholding.note_readers(team.db, source.id, {"ann", "bo"})
        await withholding.note_readers(team.db, source.id, {"ann"})

    admin = slack.admin
    await team.start()
    [source] = await list_sources(team.db)
    await narrow()
    [first] = await notices()
    assert (await notices(), await finds(team, "25 days")) == ([first], False)
    await slack.member.command("/vouch status")
    await team.told(slack.member, "1 source is withheld")

    await admin.command("/vouch sources confirm documents")
    await admin.click(admin.ephemerals[-1], "Keep it for all members")
    assert await finds(team, "25 days")
    assert [each.actor async for each in audit.entries(team.db, action="confirmed")] == [ADMIN]

    await narrow()
    _, second = await notices()
    await admin.click(first, "Keep it for all members")
    assert not await finds(team, "25 days")
    await admin.click(second, "Keep it for all members")
    assert await finds(team, "25 days")

    await team.db.execute("UPDATE knowledge_sources SET withheld_from = now()")
    assert (await notices())[-1].buttons == []
    assert len(await notices()) == 3


async def test_a_start_reads_the_folders_before_it_answers(team, slack):
    await team.start()
    await team.stop()
    (team.documents / "java.md").unlink()
    (team.documents / "leave.md").write_text("# Leave\n\nEveryone gets 30 days of annual leave.\n")
    await team.start()
    assert (await list_sources(team.db))[0].report.removed == ["java.md"]
    await team.post_with(await team.mention(LEAVE), "30 days")
