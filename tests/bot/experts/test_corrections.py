"""Disputing a passage, correcting it, and telling those who were given it."""

import pytest

from bot.changes.corrections import NOT_THEIRS
from bot.changes.handoffs import NOT_AN_EXPERT
from bot.jobs.stranded import close_stranded
from infra.conversations import audit, handoffs
from infra.knowledge.saved_answers import save_answer
from infra.knowledge.types import EVERYONE
from infra.localslack.directory import (
    COLLEAGUE,
    ENGINEERING,
    EXPERT,
    GENERAL,
    MEMBER,
    PRIVATE,
    SECOND_APPROVER,
)
from tests.support.bot import JAVA, LEAVE
from tests.support.phrases import words

WIFI = "What is the office wifi network called?"
NETWORK = "# Office wifi\n\nThe office wifi network is called Osprey.\n"
CLAIM = "That's wrong, the network is now called Kestrel"
RIGHT = "It has been Kestrel-5 since May."


@pytest.fixture
def office(team):
    (team.documents / "wifi.md").write_text(NETWORK)
    team.defaults["experts"] = EXPERT
    return team


async def answer_to(team, text=WIFI, to=GENERAL, by=None):
    question = await team.mention(text, to, by)
    await team.settle()
    return team.slack.replies(question)[-1]


async def vote_down(team, answer, user, claim=CLAIM):
    await user.click(answer, "Not helpful")
    [passages] = (each for each in user.modal.blocks if each["block_id"] == "passage")
    option = passages["element"]["options"][1]["text"]["text"]
    return await user.submit({"text": claim, "passage": option})


async def tab(user, slack, label="Corrections", shows="wait for an edit"):
    await user.open_home()
    await slack.until(lambda: user.home and label in user.home.buttons)
    await user.click(user.home, label)
    await slack.until(lambda: shows in user.home.content)
    return user.home


async def reindex(team):
    await team.slack.admin.command("/vouch reindex")
    await team.settle()


async def test_a_wrong_answer_is_disputed_in_words_and_stays_mended(office, slack, model):
    team = await office.start(openai_base_url=model.url)
    earlier, other = await answer_to(team, by=slack.colleague), await answer_to(team, JAVA)
    wrong = await answer_to(team)
    model.script("chat", [("dispute", {"source": 99})], [("dispute", {"source": 1})])
    card = await team.post_with(await slack.member.say(CLAIM, wrong), "Write a correction")
    assert card.notified >= {EXPERT}
    assert all(part in card.content for part in ("Osprey", CLAIM))

    warned = await answer_to(team, to=ENGINEERING)
    assert "Disputed" in warned.content
    assert "Kestrel" not in warned.content + model.of("chat")[-1].text
    await handoffs.follow_up_due(team.db, ttl=0)
    await slack.member.click(card, "Write a correction")
    await team.told(slack.member, words(NOT_THEIRS))

    await slack.expert.click(card, "Write a correction")
    assert "2 people were given this" in str(slack.expert.modal.blocks)
    await slack.expert.submit(RIGHT)
    await team.settle()
    for thread, asker in [(earlier, COLLEAGUE), (wrong, MEMBER), (warned, MEMBER)]:
        [told] = (each for each in slack.replies(thread) if RIGHT in each.content)
        assert asker in told.notified
    assert (card.buttons, slack.replies(other)) == ([], [])

    # This model repeats the passage and ignores the correction.
    model.script("chat", "It is called Osprey [1].")
    mended = await answer_to(team)
    assert RIGHT in model.of("chat")[-1].text
    assert RIGHT in model.of("Check")[-1].text
    assert mended.content.index(RIGHT) < mended.content.index("Osprey")
    assert "Expert · Correction to Office wifi" in mended.content
    assert "Disputed" not in mended.content
    assert RIGHT in (await tab(slack.expert, slack)).content

    (team.documents / "wifi.md").write_text(NETWORK.replace("Osprey", "Heron"))
    await reindex(team)
    assert RIGHT not in (await answer_to(team)).content
    recorded = [each async for each in audit.entries(team.db)]
    events = [each.event for each in recorded if each.action in ("hand-off", "correction")]
    assert events == ["disputed", "refused", "corrected", "answered"]


async def disputed_section(office, slack):
    (office.documents / "wifi.md").write_text(NETWORK.replace("\n\n", "\n\n## Name\n\n"))
    team = await office.start()
    answer = await answer_to(team)
    await vote_down(team, answer, slack.colleague)
    return team, answer, await team.post_with(answer, "Write a correction")


async def change_document(team, change):
    wifi = team.documents / "wifi.md"
    text = wifi.read_text()
    if change == "renamed":
        wifi.rename(wifi.with_name("network.md"))
    elif change == "retitled":
        wifi.write_text(text.replace("# Office wifi", "# Wifi at the office"))
    else:
        wifi.unlink()
        wifi.with_name("seoul.md").write_text(text.replace("# Office wifi", "# Seoul wifi"))
    await reindex(team)


@pytest.mark.parametrize("change", ["renamed", "retitled", "deleted"])
async def test_a_correction_follows_its_passage_and_no_other(office, slack, change):
    team, _, card = await disputed_section(office, slack)
    await slack.expert.click(card, "Write a correction")
    await slack.expert.submit(RIGHT)
    await team.settle()

    await change_document(team, change)
    now = (await answer_to(team)).content
    assert ("Osprey" in now, RIGHT in now) == (True, change != "deleted")


@pytest.mark.parametrize("change", ["renamed", "retitled"])
async def test_an_open_dispute_follows_its_passage_too(office, slack, change):
    team, answer, card = await disputed_section(office, slack)

    await change_document(team, change)
    await close_stranded(team.bot.services)
    await team.settle()
    await slack.expert.click(card, "Write a correction")
    await slack.expert.submit(RIGHT)
    await team.settle()

    # The card's ending, and the notice to the member who was given the passage.
    assert sum(RIGHT in post.content for post in slack.replies(answer)) == 2
    assert RIGHT in (await answer_to(team)).content


async def test_a_down_vote_goes_to_the_owner_who_may_dismiss_it(office, slack):
    owner = slack.people[SECOND_APPROVER].email
    (office.documents / "wifi.md").write_text(f"---\nowner: {owner}\n---\n\n{NETWORK}")
    team = await office.start()
    answer = await answer_to(team)
    assert "Say what is wrong" in str((await vote_down(team, answer, slack.colleague, "")).body)
    await slack.colleague.close_modal()
    await vote_down(team, answer, slack.colleague)
    card = await team.post_with(answer, "Dismiss")
    assert SECOND_APPROVER in card.notified
    assert EXPERT not in card.notified
    assert "Disputed" in (await answer_to(team)).content

    await slack.member.click(card, "Dismiss")
    await team.told(slack.member, words(NOT_AN_EXPERT))
    await slack.second_approver.click(card, "Dismiss")
    await team.settle()
    assert COLLEAGUE in slack.replies(card)[-1].notified
    assert "Disputed" not in (await answer_to(team)).content

    await vote_down(team, answer, slack.member)
    second = await team.post_with(slack.replies(card)[-1], "Dismiss")
    await slack.second_approver.click(second, "Write a correction")
    await slack.second_approver.submit({"text": RIGHT, "tell": "It is too small to tell them"})
    assert RIGHT in (await answer_to(team)).content
    assert not any("rested on" in each.content for each in slack.messages.values())
    await slack.second_approver.click(await tab(slack.second_approver, slack), "Remove")
    assert RIGHT not in (await answer_to(team)).content


async def test_a_private_dispute_waits_for_its_member_and_ends_with_an_edit(office, slack):
    team = await office.start()
    answer = await answer_to(team, to=slack.member.dm)
    await vote_down(team, answer, slack.member)
    card = await team.post_with(answer, "Send to experts")
    assert slack.history(slack.expert.dm) == []
    assert "Disputed" not in (await answer_to(team)).content

    await slack.member.click(card, "Send to experts")
    await team.settle()
    [copy] = slack.history(slack.expert.dm)
    assert CLAIM in copy.content
    assert WIFI not in copy.content
    await slack.expert.open_home()
    await slack.until(lambda: slack.expert.home and CLAIM in slack.expert.home.content)

    (team.documents / "wifi.md").write_text(NETWORK.replace("Osprey", "Kestrel"))
    await reindex(team)
    await close_stranded(team.bot.services)
    await team.settle()
    assert "The passage has changed" in copy.content
    assert copy.buttons == card.buttons == []


async def test_a_restricted_passage_reaches_only_those_who_may_read_it(team, slack, tmp_path):
    (board := tmp_path / "board").mkdir()
    (board / "wifi.md").write_text(NETWORK)
    slack.channels[PRIVATE].members -= {EXPERT}
    slack.add_channel("C0BOARD", "board", [MEMBER], private=True)
    await team.start(experts=EXPERT, sources=f"{team.documents},{board} {PRIVATE} C0BOARD")
    answer, elsewhere = await answer_to(team, to=PRIVATE), await answer_to(team, to="C0BOARD")
    await vote_down(team, answer, slack.member)
    assert "Nobody who looks after" in slack.member.modal.content

    await slack.expert.join(PRIVATE)
    await slack.member.submit()
    card = await team.post_with(answer, "Send to experts")
    await slack.member.click(card, "Send to experts")
    await team.post_with(answer, "Write a correction")
    slack.channels["C0BOARD"].is_ext_shared = True
    await slack.expert.click(card, "Write a correction")
    await slack.expert.submit(RIGHT)
    await team.settle()

    assert RIGHT in slack.replies(answer)[-1].content
    assert slack.replies(elsewhere) == []
    assert "Osprey" not in (await tab(slack.admin, slack)).content
    assert RIGHT not in (await answer_to(team)).content


async def test_those_who_were_given_a_saved_answer_hear_of_its_correction(office, slack):
    team = await office.start()
    author = {"author_id": EXPERT, "author_name": "Expert", "audience": EVERYONE}
    await save_answer(team.db, question="Where is the gym?", answer="Floor 2.", **author)
    answer = await answer_to(team, "Where is the gym?")
    listed = await answer_to(team, "What documents do you have?")
    assert "Where is the gym?" in listed.content

    await slack.expert.click(await tab(slack.expert, slack, "Saved answers", "Floor 2"), "Correct")
    assert "1 person was given this" in str(slack.expert.modal.blocks)
    await slack.expert.submit("Floor 3.")
    await team.settle()

    [told] = slack.replies(answer)
    assert "Floor 3." in told.content
    assert told.notified == {MEMBER}


@pytest.mark.parametrize("has_model", [True, False])
async def test_two_documents_that_disagree_are_listed(office, slack, model, has_model):
    leave = (office.documents / "leave.md").read_text()
    (office.documents / "leave copy.md").write_text(leave.replace("25", "28"))
    team = await office.start(openai_base_url=model.url if has_model else None)

    def disagreeing(call):
        return {"disagreeing": [each["number"] for each in call.sources if "days" in each["text"]]}

    model.script("Check", disagreeing)
    await answer_to(team, LEAVE)

    home = await tab(slack.expert, slack, shows="28 days")
    assert "25 days" in home.content
    await slack.expert.click(home, "Dismiss")
    await slack.until(lambda: "28 days" not in slack.expert.home.content)
