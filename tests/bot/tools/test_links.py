"""A pasted link, and a person's text in place of a result."""

from tests.support.bot import JAVA
from tests.support.services.website import open_website

TYPED = "# press *#06#*  then _1_\n1. a &amp; b [2]\n  - `x` | <y>"


async def test_a_link_is_read_behind_a_card_unless_it_is_indexed(team, slack):
    slack.web.add_page("long", "Almanac", "Filler here.\n\n" * 4_000 + "High tide is at noon.")
    long, absent = slack.web.address_of("long"), slack.web.address_of("absent")
    async with open_website() as site:
        site.pages["/"] = "<h1>Parking</h1><p>Bicycles are parked behind the boathouse.</p>"
        await team.start(sources=f"{team.documents},{site.url}/")
        question = await team.mention(f"Summarise <{site.url}/#top>")
        answer = await team.post_with(question, "behind the boathouse")
    assert slack.replies(question) == [answer]

    question, card = await team.card(f"When is high tide, according to <{long}>?")
    assert "Read a link" in card.content
    assert slack.web.extracted == []
    await slack.approver.click(card, "Approve")
    answer = await team.post_with(question, "High tide is at noon.")
    assert answer.links == [long]
    assert (slack.web.extracted, slack.searches) == ([long], [])

    question, card = await team.card(f"<{absent}>")
    await slack.approver.click(card, "Approve")
    await team.post_with(question, "The page could not be read")

    await team.post_with(await team.mention(f"{JAVA} <{absent}>"), "100 characters")

    question, card = await team.card()
    await slack.approver.click(card, "Respond")
    await slack.approver.submit(TYPED)
    await team.settle()
    assert [TYPED in post.content for post in slack.replies(question)] == [True, True]


async def test_a_model_can_read_only_an_address_that_was_pasted(team, slack, model):
    address = slack.web.address_of("weather")
    await team.start(openai_base_url=model.url)
    model.script("chat", *([("link", {"address": each})] for each in (f"{address}?a=1", address)))

    question, card = await team.card(f"What does <{address}> say?")
    await slack.approver.click(card, "Approve")

    await team.post_with(question, "[1] Web")
    assert slack.web.extracted == [address]
