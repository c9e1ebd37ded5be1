"""Each person is answered from what they may open at the source."""

import pytest

from infra.conversations import audit
from infra.localslack.directory import (
    ADMIN,
    ENGINEERING,
    EXPERT,
    GUEST,
    MEMBER,
    PRIVATE,
    WITH_GUEST,
)
from infra.localslack.faults import Hold
from tests.support.services.confluence import DataCenter

SEVERANCE = "How many weeks of severance do people in Project Falcon get?"
CANTEEN = "When does the canteen open?"


@pytest.fixture
async def wiki(team, slack):
    """All staff may open the page on the canteen, and only the member the one on severance."""
    async with DataCenter() as wiki:
        wiki.page_size = 100
        people = (each for each in slack.people.values() if each.bot_id is None)
        wiki.of = {each.id: wiki.add_account(each.email) for each in people}
        wiki.staff.members += wiki.of.values()
        wiki.board = wiki.add_group("board", [wiki.me, wiki.of[MEMBER], wiki.of[GUEST]])
        wiki.put("Canteen", "The canteen opens at 11:45 every day.")
        falcon = "People in Project Falcon get 37 weeks of severance."
        wiki.falcon = wiki.put("Falcon", falcon, readers=[wiki.board])
        await team.start(**wiki.settings, sources="", experts=EXPERT, source_allow=wiki.url)
        await slack.admin.command(f"/vouch sources add {wiki.location}")
        await slack.admin.click(slack.admin.ephemerals[-1], "Mirror (suggested)")
        await team.settle()
        yield wiki


async def said(team, text, to, by=None):
    question = await team.mention(text, to, by)
    await team.settle()
    return " ".join(each.content for each in team.slack.replies(question))


async def told(admin, line):
    await admin.command(f"/vouch {line}")
    return admin.ephemerals[-1].content


async def test_a_thread_never_hints_at_what_its_asker_is_told_directly(team, slack, wiki):
    member, colleague, admin = slack.member, slack.colleague, slack.admin
    assert "11:45" in await said(team, CANTEEN, ENGINEERING)
    assert slack.history(member.dm) == []

    to_member = await said(team, SEVERANCE, ENGINEERING)
    to_colleague = await said(team, SEVERANCE, ENGINEERING, colleague)
    assert to_member.replace("@Member", "@Colleague") == to_colleague
    [opener] = slack.history(member.dm)
    await team.post_with(opener, "37 weeks")
    assert "37" not in await said(team, SEVERANCE, colleague.dm, colleague)
    assert "Falcon" not in str([each.content for each in admin.ephemerals])
    assert "Documents: 2," in await told(colleague, "status")

    # An admin's leave does not reach into a mirror, though Confluence would admit this guest.
    await admin.command(f"/vouch outsiders add <@{GUEST}>")
    assert "11:45" not in await said(team, CANTEEN, slack.guest.dm, slack.guest)
    assert "11:45" not in await said(team, CANTEEN, WITH_GUEST)

    link = f"{wiki.site}/pages/viewpage.action?pageId={wiki.falcon.id}"
    why = await told(admin, f"access <@{colleague.id}|A colleague> <{link}>")
    assert ("❌" in why, "board" in why, "Falcon" in why) == (True, True, False)
    await admin.command(f"/vouch match <@{colleague.id}> user_{wiki.of[MEMBER].id}")
    await admin.click(admin.ephemerals[-1], "Match")
    assert "❌" not in await told(admin, f"access <@{colleague.id}> <{link}>")
    assert [each.actor async for each in audit.entries(team.db, action="match")] == [ADMIN]

    # They become a guest while their answer is being worked out.
    slack.faults.add("assistant.threads.setStatus", hold := Hold())
    question = await member.say(SEVERANCE, member.dm)
    await hold.reached.wait()
    await member.change(is_restricted=True)
    hold.release()
    await team.settle()
    assert "37" not in str([each.content for each in slack.replies(question)])


async def test_an_asker_is_told_before_their_own_documents_may_leave(team, slack, wiki):
    member, expert = slack.member, slack.expert
    answer = await team.post_with(asked := await member.say(SEVERANCE, member.dm), "37 weeks")
    await member.click(answer, "Ask an expert")
    card = await team.post_with(asked, "Send to experts")
    assert "🔒" in card.content
    await member.click(card, "Send to experts")
    [copy] = await slack.until(lambda: slack.history(expert.dm))
    assert "🔒" not in copy.content
    await expert.click(copy, "Answer")
    saved = {"text": "Ask HR.", "question": SEVERANCE, "audience": "Save it for all members"}
    assert "audience" in (await expert.submit(saved)).body["errors"]

    answer = await team.post_with(asked := await member.say(SEVERANCE, member.dm), "37 weeks")
    await member.click(answer, "Search the web")
    assert "🔒" in (await team.post_with(asked, "Withdraw")).content

    # What was open to all when its card was drawn is then kept to the board.
    wiki.falcon.status = "trashed"
    await slack.admin.command("/vouch reindex")
    await team.settle()
    answer = await team.post_with(asked := await member.say(CANTEEN, member.dm), "11:45")
    await member.click(answer, "Search the web")
    card = await team.post_with(asked, "Withdraw")
    assert "🔒" not in card.content
    wiki.viewers = [wiki.board]
    await slack.admin.command("/vouch reindex")
    await team.settle()
    await member.click(card, "Send to approvers")
    await team.settle()
    assert "canteen" not in str([each.content for each in slack.history(slack.approver.dm)])


async def test_a_private_channel_follows_its_members_and_is_reread(team, slack):
    member, expert, admin = slack.member, slack.expert, slack.admin
    question = "Which bank account do we pay the caterer to?"
    slack.channels[PRIVATE].members.add(ADMIN)
    reply = slack.colleague.write("Pay to account 1111.", member.write(question, PRIVATE))
    await team.start(sources="")
    await admin.command(f"/vouch sources add <#{PRIVATE}|planning>")
    await admin.click(await team.told(admin, "I suggest"), "Mirror (suggested)")
    await team.settle()
    assert "1111" in await said(team, question, member.dm)
    assert "1111" not in await said(team, question, expert.dm, expert)

    await expert.join(PRIVATE)
    await member.leave(PRIVATE)
    assert "1111" not in await said(team, question, member.dm)

    # No event tells of these edits.
    slack.revise(reply, text="Pay to account 2222.")
    await admin.command("/vouch reindex")
    await team.settle()
    assert "2222" in await said(team, question, expert.dm, expert)
    slack.revise(reply, text="Pay to account 3333.")
    await team.start(sources="")
    await team.settle()
    assert "3333" in await said(team, question, PRIVATE, expert)
