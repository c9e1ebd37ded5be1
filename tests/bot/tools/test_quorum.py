"""Requests that take several people, and approved actions that wait for a slot."""

import asyncio

import pytest

from graphs.text.phrases import Phrase
from infra.approvals.slots import Slots
from infra.approvals.tool import Output
from infra.approvals.types import ToolSpec
from infra.errors import VouchError
from infra.localslack.directory import APPROVER, APPROVERS, COLLEAGUE, MEMBER, SECOND_APPROVER
from tests.support.bot import JAVA
from tests.support.phrases import words

FERRY = "When does the ferry leave? Tell kim@example.com"


async def test_a_quorum_takes_different_people_who_approve_the_same_text(team, slack):
    everyone = f"{APPROVER},{SECOND_APPROVER},{COLLEAGUE},{MEMBER}"
    await team.start(quorum="search=2", approvers=everyone, self_approval=False)
    question, card = await team.card()
    assert card.buttons == ["Approve", "Edit", "Reject", "Withdraw"]
    assert "2 different people must approve" in card.content

    await slack.member.click(card, "Approve")
    await team.told(slack.member, "your own request")
    await slack.approver.click(card, "Approve")
    await slack.approver.click(card, "Approve")
    await team.told(slack.approver, "already counted")
    await team.settle()
    assert "Approved so far by @Approver. Approvals still needed: 1." in card.content

    before_the_edit = card.button("Approve")
    await slack.second_approver.click(card, "Edit")
    await slack.second_approver.submit(FERRY)
    await slack.colleague.press(card, before_the_edit)
    await team.told(slack.colleague, "edited meanwhile")
    await team.settle()
    assert "regatta" not in card.content.partition("Why:")[0]
    assert "an email address" in card.content
    assert "@Approver." not in card.content.partition("Waiting for")[0]
    notice = await team.post_with(question, "needs approving as it is now")
    assert APPROVER in notice.notified
    assert notice.content.startswith("@Second approver edited")
    assert slack.searches == []

    last = card.button("Approve")
    await asyncio.gather(slack.approver.press(card, last), slack.colleague.press(card, last))
    await team.settle()
    assert (slack.searches, card.buttons) == ([FERRY], [])
    assert "Edited by @Second" in card.content

    question, card = await team.card()
    await slack.approver.click(card, "Approve")
    await slack.colleague.click(card, "Reject")
    assert "Search the web · Asked by @Member" in slack.colleague.modal.content
    await slack.colleague.submit("Ask the harbour master")
    await team.settle()
    assert (slack.searches, card.buttons) == ([FERRY], [])
    assert sum(post.content.count("harbour master") for post in slack.replies(question)) == 1


async def test_a_quorum_larger_than_its_group_is_refused_at_start(team):
    with pytest.raises(VouchError, match="search needs 9 different people"):
        await team.start(quorum="search=9", approvers=APPROVERS)


class SlowCode:
    spec = ToolSpec(name="code", title="Run", description="", terms="Slow.", multiline=True)

    def __init__(self):
        self.slots = Slots("code", 1)
        self.may_end = asyncio.Event()
        self.runs = []

    async def run(self, text, files):
        self.runs.append(text)
        await self.may_end.wait()
        return Output("done", {"ok": True, "stage": "program", "output": "done"})


async def test_programs_that_wait_for_a_slot_hold_no_worker_and_have_not_started(team, slack):
    tool = SlowCode()
    await team.start([tool], workers=2)
    asked = [await team.card(f"run this ```print({number})```") for number in range(4)]
    for _, card in asked:
        await slack.approver.click(card, "Approve")

    await team.post_with(await team.mention(JAVA), "100 characters")
    runs = await team.db.values("SELECT run FROM approvals ORDER BY run")
    assert runs == ["not run"] * 3 + ["started"]

    tool.may_end.set()
    for question, _ in asked:
        await team.post_with(question, words(Phrase.RAN))
    assert sorted(tool.runs) == [f"print({number})" for number in range(4)]
