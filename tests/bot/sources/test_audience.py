"""Text reaches a conversation only if its documents are for it at the moment of posting."""

import json
import math

import pytest

from bot.slack.directory import BURST_LOOKUPS
from bot.views import withheld
from graphs.text.phrases import Phrase
from infra.knowledge.saved_answers import correct_answer, save_answer
from infra.knowledge.sources.source_store import list_sources, set_audience
from infra.knowledge.types import Audience
from infra.localslack.directory import BOT, EXPERT, GENERAL, PRIVATE
from infra.localslack.faults import HttpError
from tests.operations.test_stored_data import RELEASES, upgrade
from tests.support.assistant import program, search
from tests.support.bot import JAVA, REGATTA
from tests.support.phrases import words

SECRET = "Quillfeather"
MERGER = "Which company is the merger with?"
PARTLY = [search(REGATTA, reason_for_approver=f"No document says where {SECRET} is based.")]


class Secrets:
    """A source that starts out open, and ways to take it from a conversation."""

    def __init__(self, team, model, folder):
        self.team, self.slack, self.model, self.folder = team, team.slack, model, folder

    async def give_to(self, audience):
        await self.slack.admin.command(f"/vouch sources add {self.folder} {audience}")

    async def channel(self):
        await self.give_to("everyone")
        await self.team.settle()
        id = f"C0TALK{len(self.slack.channels)}"
        people = [self.slack.member.id, self.slack.approver.id, BOT]
        self.slack.add_channel(id, id.lower(), people)
        return id

    async def take_from(self, channel, how):
        if how == "shared":
            self.slack.channels[channel].is_ext_shared = True
        else:
            await self.give_to(f"<#{PRIVATE}>")
        self.slack.calls.clear()

    def posted(self):
        return SECRET in json.dumps([call.args for call in self.slack.calls if not call.fault])

    def prompted(self):
        return any(SECRET in call.text for call in self.model.calls)


@pytest.fixture
async def secrets(team, model, tmp_path):
    folder = tmp_path / "deals"
    folder.mkdir()
    (folder / "merger.md").write_text(f"# Merger\n\nThe merger is with the company {SECRET}.\n")
    await team.start(openai_base_url=model.url, source_allow=str(tmp_path), experts=EXPERT)
    return Secrets(team, model, folder)


def use_up_lookups(team, channel):
    for _ in range(BURST_LOOKUPS):
        team.bot.services.directory.refresh(channel)


async def test_a_busy_channels_card_is_not_redrawn_on_an_old_lookup(secrets, team, slack, model):
    channel = await secrets.channel()
    model.script("chat", PARTLY)
    await team.start(quorum="search=2", openai_base_url=model.url)
    use_up_lookups(team, channel)
    _, card = await team.card(MERGER, channel)
    await team.settle()
    await secrets.take_from(channel, "shared")
    await slack.approver.click(card, "Approve")
    await team.settle()

    assert not secrets.posted()
    assert words(withheld.DETAILS) in card.content


async def test_a_quiet_channel_is_looked_up_however_busy_the_others(secrets, team, model):
    channel = await secrets.channel()
    use_up_lookups(team, GENERAL)
    team.bot.services.directory.refresh(channel)
    model.hold("Check")
    question = await team.mention(MERGER, channel)
    await model.wait_for("Check")
    await secrets.take_from(channel, "shared")
    model.release()
    await team.settle()

    assert words(withheld.REPLY) in team.slack.replies(question)[-1].content


async def test_nothing_that_waits_outlives_its_audience(secrets, team, slack, model):
    for how, decision in [("shared", "Withdraw"), ("restricted", "Approve")]:
        # A paused turn, and its card's reason.
        channel = await secrets.channel()
        model.script("chat", PARTLY)
        question, card = await team.card(MERGER, channel)
        assert SECRET in card.content
        await secrets.take_from(channel, how)
        model.calls.clear()
        await (slack.member if decision == "Withdraw" else slack.approver).click(card, decision)
        await team.settle()
        ending = slack.replies(question)[-1].content
        assert (
            "has been restricted" if decision == "Approve" else words(Phrase.WITHDRAWN)
        ) in ending
        assert slack.searches == []
        assert words(withheld.DETAILS) in card.content
        assert not card.buttons
        assert not secrets.posted()
        assert not secrets.prompted()

        # A thread's memory, and a rewind into it.
        channel = await secrets.channel()
        question = await team.mention(MERGER, channel)
        await team.post_with(question, SECRET)
        second = await team.post_with(await slack.member.say(JAVA, question), "limit of 100")
        await secrets.take_from(channel, how)
        model.calls.clear()
        await slack.member.click(second, "Change question")
        await slack.member.submit("Tell me a joke about it")
        await slack.member.say("Now a joke in Korean please", question)
        await team.settle()
        if how == "restricted":
            assert MERGER in model.of("chat")[-1].text
            assert not secrets.prompted()
        else:
            # The asker is answered directly, where the source is still theirs to see.
            assert "direct message" in slack.replies(question)[-1].content
            assert SECRET not in str([c.args for c in slack.calls if channel in c.args.values()])

        # A reply in the outbox.
        channel = await secrets.channel()
        for method in ("chat.postMessage", "chat.startStream"):
            slack.faults.add(method, HttpError(503), times=math.inf)
        slack.calls.clear()
        question = await team.mention(MERGER, channel)
        await slack.until(lambda: any(call.fault for call in slack.calls))
        await secrets.take_from(channel, how)
        slack.faults.clear()
        assert words(withheld.REPLY) in (await team.post_with(question, "Retry")).content
        assert not secrets.posted()

        # A draft, written while the audience changed.
        channel = await secrets.channel()
        model.calls.clear()
        model.hold("chat")
        model.latency = 0.8
        question = await team.mention(MERGER, channel)
        await model.wait_for("chat")
        await secrets.take_from(channel, how)
        model.release()
        await team.settle()
        model.latency = 0
        assert slack.replies(question)[-1].buttons
        assert not secrets.posted()


async def test_a_table_that_is_restricted_during_its_card_reaches_no_retry(
    sandboxed, secrets, team, slack, model
):
    (secrets.folder / "bids.csv").write_text(f"bidder,bid\n{SECRET},9\nOther,7\n")
    channel = await secrets.channel()
    model.script("chat", program("print(len(open('bids.csv').read()))"))
    question, card = await team.card("Calculate the highest bid", channel)
    assert "bids.csv" in card.content
    await slack.approver.click(card, "Edit")
    await secrets.take_from(channel, "restricted")
    await slack.approver.submit("print(open('bids.csv').read())")

    await slack.member.click(await team.post_with(question, words(Phrase.RAN_UNSHOWN)), "Retry")
    await team.settle()

    assert "Approve" in slack.replies(question)[-1].buttons
    assert "bids.csv" not in slack.replies(question)[-1].content
    assert not secrets.posted()


async def test_a_waiting_question_is_hidden_on_home_and_from_its_experts_answer(
    secrets, team, slack, model
):
    channel = await secrets.channel()
    question = await team.mention(MERGER, channel)
    await team.post_with(question, SECRET)
    reworded = f"Where is {SECRET} based?"
    model.script("chat", [("ask_a_person", {"why": "asked for", "question": reworded})])
    handoff = await team.post_with(await slack.member.say("Where are they?", question), "Answer")
    model.script("chat", [search(reworded)])
    await team.card(MERGER, channel)
    slack.channels[channel].members.add(EXPERT)
    await slack.expert.click(handoff, "Answer")
    await secrets.take_from(channel, "restricted")
    model.calls.clear()

    for user in (slack.member, slack.approver, slack.expert):
        await user.open_home()
        await slack.until(lambda user=user: user.home)
    assert not secrets.posted()

    await slack.expert.submit("They are based in Dunmere.")
    model.script("chat", "In Dunmere [1].")
    await team.post_with(await slack.member.say("So where are they based?", question), "In Dunmere")
    assert not secrets.posted()
    assert not secrets.prompted()


async def test_a_corrected_saved_answer_is_read_again(secrets, team, slack, model):
    author = {"author_id": EXPERT, "author_name": "Expert"}
    wifi = "What is the guest wifi password?"
    saved = await save_answer(
        team.db, question=wifi, answer=f"It is {SECRET}.", audience=Audience(), **author
    )
    await team.until_indexed(SECRET)
    model.script("chat", PARTLY)
    question, card = await team.card(wifi)
    await correct_answer(team.db, saved.id, answer="It is Marzipan.", **author)
    await team.until_indexed("Marzipan")
    slack.calls.clear()

    await slack.approver.click(card, "Reject")
    await slack.approver.submit(None)

    await team.post_with(question, "Marzipan")
    assert not secrets.posted()


async def test_a_turn_that_the_first_release_paused_is_screened_too(
    empty_database_url, team, slack, model, sandboxed
):
    fixture = RELEASES[0] / "with-model"
    old, says = await upgrade(team, empty_database_url, fixture, openai_base_url=model.url)
    await team.settle()
    [source] = await list_sources(team.db)
    await set_audience(team.db, source.id, Audience(channels=(PRIVATE,)))
    model.calls.clear()

    await slack.approver.click(old["partial"], "Reject")
    await slack.approver.submit(None)
    await says(old["partial"], "I don't know")
    await slack.approver.click(old["repair"], "Approve")
    await says(old["repair"], "did run, but I cannot show")
    await slack.member.say("Tell me a joke about it", old["remembered"])
    await team.settle()

    assert not any(text in call.text for call in model.calls for text in ("25 days", "of 100"))
