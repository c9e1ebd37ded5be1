"""The Home tab."""

from unittest.mock import AsyncMock

from graphs.text.phrases import Phrase
from infra.knowledge.sources.source_store import list_sources, set_audience
from infra.knowledge.types import Audience
from infra.localslack.directory import ADMIN, APPROVER, ENGINEERING, EXPERT, PRIVATE
from infra.localslack.faults import Error
from tests.infra.approvals.test_approvals import Recorder
from tests.support.bot import JAVA, LEAVE, REGATTA
from tests.support.phrases import words


async def home_of(slack, user, tab=None, showing=""):
    await user.open_home()
    await slack.until(lambda: user.home)
    if tab:
        await user.click(user.home, tab)
    await slack.until(lambda: showing in user.home.content)
    return user.home


async def test_approvers_decide_their_queue_oldest_first(team, slack):
    await team.start()
    question, card = await team.card()
    await team.card("When does the zeppelin dock?")
    home = await home_of(slack, slack.approver)
    assert home.content.index(REGATTA) < home.content.index("zeppelin")

    await slack.approver.click(home, "Approve")
    await team.post_with(question, "Gullwing")
    await slack.until(lambda: REGATTA not in slack.approver.home.content and not card.buttons)
    await slack.approver.click(slack.approver.home, "Reject")
    await slack.approver.submit()
    await slack.until(lambda: "zeppelin" not in slack.approver.home.content)


async def test_members_see_their_own_requests_and_no_admin_page(team, slack):
    await team.start()
    await team.card()
    own, other = await home_of(slack, slack.member), await home_of(slack, slack.colleague)
    assert REGATTA in own.content
    assert own.buttons == ["Settings", "Withdraw"]
    assert REGATTA not in other.content


async def test_a_long_queue_pages_within_block_kits_limits(team, slack):
    await team.start()
    for number in range(25):
        await team.mention(f"Which harbour hosts regatta number {number}?")
    await team.settle()
    first = (await home_of(slack, slack.approver)).buttons.count("Approve")
    await slack.approver.click(slack.approver.home, "Next")
    await slack.until(lambda: "Page 2 of 2" in slack.approver.home.content)
    assert first + slack.approver.home.buttons.count("Approve") == 25


async def test_admins_see_sources_usage_and_feedback(team, slack):
    await team.start()
    answer = await team.post_with(await team.mention(JAVA), "limit of 100")
    await slack.member.click(answer, "Not helpful")
    await slack.member.submit("Out of date")
    _, card = await team.card()
    await slack.approver.click(card, "Approve")
    for greeting in ("Hello", "Thanks!"):
        await team.mention(greeting)
    await slack.member.delete(await team.mention(LEAVE))
    await team.settle()
    home = await home_of(slack, slack.admin, "Overview", "The last 30 days")
    for expected in (
        "4 documents",
        "2, of which 2 answered",
        "0 helpful, 1 not",
        "time to approval",
        "Answered by Vouch: 2",
        f"{JAVA}\nOut of date\nNot helpful",
    ):
        assert expected in home.content
    assert home.links == [
        f"{slack.url}/archives/{answer.channel}/p{answer.root_ts.replace('.', '')}"
    ]


async def test_gaps_are_grouped_by_meaning_and_hide_what_the_admin_cannot_read(
    team, slack, monkeypatch
):
    await team.start(tavily_api_key=None, sensitive_topics="salary")
    for text in (
        "When are salaries paid?",
        "I want a person",
        "Who waters the office plants?",
        "What is the guest wifi password?",
        "what's the password for the guest wi-fi",
        "주차 등록은 어떻게 하나요?",
        "사내 동호회 가입 방법 알려줘",
    ):
        await team.mention(text)
    await team.mention("Am I about to be dismissed?", slack.member.dm)
    await team.mention("When is the takeover announced?", PRIVATE)
    await team.settle()
    content = (await home_of(slack, slack.admin, "Knowledge gaps", "Unanswered")).content
    assert content.index("2×") < content.index("wifi") < content.index("plants")
    assert content.count("1×") == 3
    assert "2 more are from conversations that you cannot read" in content
    assert "dismissed" not in content
    assert "takeover" not in content

    # Each question is embedded once, however often the page is drawn.
    embed = AsyncMock(wraps=team.bot.services.knowledge.embed)
    monkeypatch.setattr(team.bot.services.knowledge, "embed", embed)
    slack.channels[PRIVATE].members.add(ADMIN)
    home = await home_of(slack, slack.admin, "Knowledge gaps", "takeover")
    embed.assert_awaited_once_with(["When is the takeover announced?"])

    # Both wordings are saved with the answer, and a gap that only comes close stays open.
    await team.mention("When does the guest wifi password change?", ENGINEERING)
    await slack.admin.click(home, "Answer")
    await team.settle()
    assert len(slack.admin.modal.inputs) == 4
    await slack.admin.submit("It is sesame.")
    await slack.until(
        lambda: "What is the guest" not in home.content and "wi-fi" not in home.content
    )
    assert "password change" in home.content


async def test_an_old_button_opens_no_page_that_is_no_longer_theirs(team, slack):
    await team.start()
    home = await home_of(slack, slack.admin)
    await team.start(admins="")
    await slack.admin.click(home, "Overview")
    await slack.until(lambda: slack.admin.home.buttons == ["Settings"])
    assert "Sources" not in slack.admin.home.content


async def test_a_channel_that_is_gone_hides_its_rows_and_breaks_no_page(team, slack):
    await team.start()
    await team.card(to=ENGINEERING)
    await team.start()
    slack.channels[ENGINEERING].members.discard(APPROVER)
    slack.faults.add("conversations.info", Error("channel_not_found"))
    home = await home_of(slack, slack.approver)
    assert "Waiting for your decision" in home.content
    assert REGATTA not in home.content


async def test_a_call_that_quotes_a_source_since_restricted_is_neither_listed_nor_run(
    team, slack, model
):
    tool = Recorder(parameters={"properties": {"text": {"type": "string"}}})
    await team.start([tool], openai_base_url=model.url)
    model.script(
        "chat", [("search_documents", {"queries": [LEAVE]})], [("note", {"text": "25 days"})]
    )
    question, card = await team.card("Make a note of what the leave policy says")
    await home_of(slack, slack.approver, showing="25 days")

    [source] = await list_sources(team.db)
    await set_audience(team.db, source.id, Audience(channels=(PRIVATE,)))
    for user, choice in ((slack.approver, "Reject"), (slack.member, "Withdraw")):
        home = await home_of(slack, user, showing="details are hidden")
        assert home.buttons == ["Settings", choice]
        assert "25 days" not in str(home.blocks)
    await slack.approver.click(card, "Approve")
    assert words(Phrase.TOOL_FAILED) in (await team.post_with(question, "Retry")).content
    assert tool.runs == []


async def test_an_open_home_tab_follows_new_and_decided_requests(team, slack):
    await team.start()
    home = await home_of(slack, slack.approver)
    question, card = await team.card()
    await slack.until(lambda: REGATTA in home.content)
    assert home.button("Approve")["confirm"]["text"]["text"] == REGATTA
    await slack.member.click(card, "Withdraw")
    await slack.until(lambda: REGATTA not in home.content)
    assert (await team.post_with(question, words(Phrase.WITHDRAWN))).content == words(
        Phrase.WITHDRAWN
    )


async def test_a_gap_closes_when_it_is_answered_filled_or_dismissed(team, slack):
    await team.start(tavily_api_key=None, experts=EXPERT)
    _, card = await team.card("What is the guest wifi password?", button="Answer")
    for text in ("Where do visitors park?", "Who won the raffle?", "Who waters the office plants?"):
        await team.card(text, button="Answer")
    await slack.expert.click(card, "Answer")
    await slack.expert.submit({"text": "It is sesame.", "audience": "Save it for all members"})
    (team.documents / "parking.md").write_text("# Parking\n\nVisitors park behind the building.\n")
    await slack.admin.command("/vouch reindex")
    await team.settle()

    home = await home_of(slack, slack.admin, "Knowledge gaps", "Unanswered")
    assert home.content.splitlines()[1:] == [
        "1× Who waters the office plants?",
        "1× Who won the raffle?",
    ]
    await slack.admin.click(home, "Answer")
    await slack.admin.submit("Reception waters them.")
    await slack.until(lambda: "plants" not in home.content)
    await slack.admin.click(home, "Dismiss")
    await slack.until(lambda: "raffle" not in home.content)
    await team.post_with(await team.mention("Who waters the office plants?"), "Reception")
    content = (await home_of(slack, slack.admin, "Overview", "The last 30 days")).content
    for line in ("5, of which 2 answered", "by an expert: 1", "Waiting for a person: 3"):
        assert line in content
