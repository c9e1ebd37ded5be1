"""Connectors as admins and members meet them in Slack."""

from bot.jobs.syncs import request_due_syncs
from bot.views.admin.indexing import NOT_YOUR_CHANNEL
from infra.knowledge.sources.source_store import list_sources
from infra.knowledge.types import Scope
from infra.localslack.directory import ADMIN, BOT, ENGINEERING, GENERAL, MEMBER, PRIVATE, dm_of
from infra.localslack.events import wrap
from infra.localslack.faults import Error
from tests.support.bot import LEAVE
from tests.support.phrases import words
from tests.support.services.base import TOKEN
from tests.support.services.notion import Notion


async def test_a_channel_as_a_source(team, slack):
    async def chat(channel=GENERAL):
        await team.settle()
        query = """SELECT string_agg(text, ' ') FROM visible_documents(true, %s, NULL) d
                   JOIN knowledge_passages p ON p.document_id = d.id WHERE authors IS NOT NULL"""
        return await team.db.value(query, [channel]) or ""

    async def erase(subject):
        await admin.command(f"/vouch erase {subject}")
        question = await slack.until(lambda: [e for e in admin.ephemerals if "Erase" in e.buttons])
        await admin.click(question[0], "Erase")
        await slack.until(lambda: not any("Erase" in each.buttons for each in admin.ephemerals))

    member, expert, admin = slack.member, slack.expert, slack.admin
    await team.start()
    vpn = await member.say("Which port does the VPN use?", ENGINEERING)
    printer = await member.say("Where is the printer? :eyes:", ENGINEERING)
    await member.say("Please note that the lift is out of order.", ENGINEERING)
    await expert.say("Everyone gets how many days of annual leave: 30, I heard.", ENGINEERING)
    await team.post_with(await team.mention("How is a Java block indented?", ENGINEERING), "two")
    await member.say("The offsite is in Lisbon.", PRIVATE)
    answer = await expert.say(f"Port 1194, <@{MEMBER}>.", vpn)
    assert await chat() == ""
    # There is nothing to erase yet, so this keeps nothing out later.
    await erase(vpn.thread_id)

    await admin.command(f"/vouch sources add <#{PRIVATE}|planning>")
    await team.told(admin, words(NOT_YOUR_CHANNEL))
    await admin.command(f'/vouch sources add " slack:{PRIVATE}"')
    assert len(await list_sources(team.db)) == 1
    slack.channels[PRIVATE].members.add(ADMIN)
    await admin.command(f"/vouch sources add <#{PRIVATE}|planning> everyone")
    await team.told(admin, "Added #planning for #planning")
    await admin.command("/vouch sources add #engineering")
    await team.told(admin, "Pick it from Slack's suggestions")
    await admin.command(f"/vouch sources add slack:{ENGINEERING}")
    await team.told(admin, "stores what people write")
    text = await chat()
    assert "Member: Which port does the VPN use?\n\nExpert: Port 1194, @Member." in text
    assert "lift" in text
    assert [each.report.skipped for each in await list_sources(team.db)] == [[], [], []]
    assert not any(word in text for word in ("Java", "two spaces", "Lisbon"))
    assert "Lisbon" in await chat(PRIVATE)

    reply = await team.post_with(await team.mention("Which port does the VPN use?"), "1194")
    assert f"{slack.url}/archives/{ENGINEERING}/p{vpn.ts.replace('.', '')}" in reply.links
    found = await team.bot.services.knowledge.search(LEAVE, Scope(members=True))
    assert [passage.is_chat for passage in found.passages[:2]] == [False, True]
    assert found.passages[0].source == "leave.md"

    late = await expert.say("On the second floor.", printer)
    await expert.edit(answer, "Port 443.")
    text = await chat()
    assert ("second floor" in text, "Port 443" in text, "1194" in text) == (True, True, False)
    await expert.delete(late)
    assert "second floor" not in await chat()

    # A reply whose event never came.
    expert.write("By the kitchen.", printer)
    await member.say("Only from the office.", vpn)
    await erase(printer.thread_id)
    recorded = "SELECT subject FROM audit WHERE event = 'erased'"
    assert await team.db.values(recorded) == [printer.thread_id]
    await admin.command(f"/vouch reindex <#{ENGINEERING}|engineering>")
    await team.told(admin, "Reindexing #engineering")
    assert "kitchen" not in await chat()
    await erase(f"<@{MEMBER}>")
    assert "Member:" not in await chat(PRIVATE)
    await admin.command("/vouch reindex")
    text = await chat(PRIVATE)
    assert ("Member:" in text, "Port 443" in text) == (False, True)

    slack.channels[ENGINEERING].type = "group"
    await admin.command("/vouch reindex")
    assert ("Port 443" in await chat(), "Port 443" in await chat(ENGINEERING)) == (False, True)
    slack.channels[ENGINEERING].members.remove(BOT)
    await admin.command("/vouch reindex")
    assert await chat(ENGINEERING) == ""


async def test_a_channel_that_turns_private_is_closed_without_waiting_for_a_sync(team, slack):
    async def found(channel):
        await team.settle()
        return "Lisbon" in str(
            await team.bot.services.knowledge.search(
                "offsite", Scope(members=True, channel=channel)
            )
        )

    await team.start(sources="")
    slack.member.write("The offsite is in Lisbon.", ENGINEERING)
    await slack.admin.command(f"/vouch sources add slack:{ENGINEERING}")
    assert await found(GENERAL)

    event = {"type": "message", "subtype": "channel_convert_to_private", "user": ADMIN}
    await slack.deliver(wrap(event | {"channel": ENGINEERING, "ts": slack.new_ts(), "text": ""}))

    assert (await found(GENERAL), await found(ENGINEERING)) == (False, True)
    assert len(slack.calls_to("conversations.history")) == 1

    ids = {"old_channel_id": "G0OLD", "new_channel_id": ENGINEERING}
    await slack.deliver(wrap({"type": "channel_id_changed", **ids}))
    await slack.until(lambda: any("G0OLD" in each.content for each in slack.history(dm_of(ADMIN))))


async def test_removing_a_source_warns_of_the_copies_that_it_keeps_closed(team, slack):
    async with Notion() as notion:
        pay = notion.put("Pay", "Engineers start at 90000.")
        await team.start(**notion.settings, sources="")
        await slack.admin.command(f"/vouch sources add {notion.location} everyone")
        tree = f"https://www.notion.so/{pay.id}"
        await slack.admin.command(f"/vouch sources add {tree} <#{PRIVATE}|planning>")
        await team.settle()

        await slack.admin.command(f"/vouch sources remove {tree}")

        question = await team.told(slack.admin, "Remove the source")
        assert "1 of its documents is also in" in question.content
        assert notion.root.id in question.content


async def test_a_source_syncs_on_its_schedule_and_admins_hear_of_failure_once(team, slack):
    async def when_due():
        await team.db.execute("UPDATE knowledge_sources SET due_at = due_at - interval '2 h'")
        await request_due_syncs(team.bot.services)
        await team.settle()
        return [message.content for message in slack.history(dm_of(ADMIN))]

    async with Notion() as notion:
        await team.start(**notion.settings, sources="")
        await slack.admin.command(f"/vouch sources add <{notion.location}> every=soon")
        await team.told(slack.admin, "30m, 2h, 1d or off")
        await slack.admin.command(f"/vouch sources add <{notion.location}> everyone every=2h")
        await team.told(slack.admin, "Notion does not say who may read a page")
        await team.told(slack.admin, "1 added")
        notion.put("Office", "The office opens at eight.")
        await when_due()
        assert [(each.documents, each.every) for each in await list_sources(team.db)] == [(2, 7200)]

        notion.token = "renewed"
        slack.faults.add("chat.postMessage", Error("internal_error"))
        told = [await when_due() for _ in range(5)]
        assert [len(messages) for messages in told] == [0, 0, 0, 1, 1]
        assert "VOUCH_NOTION_TOKEN" in told[-1][0]
        await slack.member.command("/vouch status")
        await team.told(slack.member, "1 source failed its last sync")
        await slack.admin.open_home()
        home = await slack.until(lambda: slack.admin.home)
        await slack.admin.click(home, "Overview")
        await slack.until(lambda: "failing since" in slack.admin.home.content)

        notion.token = TOKEN
        await when_due()
        assert not (await list_sources(team.db))[0].failing_since
        assert TOKEN not in str([call.args for call in slack.calls])
