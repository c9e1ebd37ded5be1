"""Who may do what, where, through real payloads."""

import pytest

from graphs.text.phrases import Phrase
from infra.errors import VouchError
from infra.glossary import csv_file, store
from infra.localslack.directory import (
    ADMINS,
    APPROVER,
    APPROVERS,
    COLLEAGUE,
    ENGINEERING,
    GENERAL,
    GUEST,
    MEMBER,
    OUTSIDER,
    PRIVATE,
    SECOND_APPROVER,
    SHARED,
    WITH_GUEST,
)
from infra.localslack.faults import Error, HttpError
from tests.support.bot import JAVA, LEAVE, REGATTA
from tests.support.phrases import words

RULES = f"code={COLLEAGUE}; {ENGINEERING}={SECOND_APPROVER}"
DECIDING = {
    "a listed user": ({"approvers": APPROVER}, GENERAL, {APPROVER: True, COLLEAGUE: False}),
    "a group": ({"approvers": APPROVERS}, GENERAL, {SECOND_APPROVER: True, MEMBER: False}),
    "the asker": ({"approvers": "asker"}, GENERAL, {MEMBER: True, APPROVER: False}),
    "four eyes": (
        {"approvers": f"{MEMBER},{APPROVER}", "self_approval": False},
        GENERAL,
        {MEMBER: False, APPROVER: True},
    ),
    "a channel's rule": (
        {"approvers": APPROVER, "approver_rules": RULES},
        ENGINEERING,
        {SECOND_APPROVER: True, APPROVER: False, COLLEAGUE: False},
    ),
    "an action's rule over a channel's": (
        {"approver_rules": f"{GENERAL}={APPROVER}; search={COLLEAGUE}"},
        GENERAL,
        {COLLEAGUE: True, APPROVER: False},
    ),
    "both over either": (
        {"approver_rules": f"search={COLLEAGUE}; search@{GENERAL}={APPROVER}"},
        GENERAL,
        {APPROVER: True, COLLEAGUE: False},
    ),
    "a listed guest": (
        {"approvers": GUEST, "allowed_outsiders": WITH_GUEST},
        WITH_GUEST,
        {GUEST: False},
    ),
    "an allowed guest": (
        {"approvers": GUEST, "allowed_outsiders": GUEST},
        WITH_GUEST,
        {GUEST: True},
    ),
    "an outsider in an allowed channel": (
        {"approvers": f"{OUTSIDER},{APPROVER}", "allowed_outsiders": SHARED},
        SHARED,
        {OUTSIDER: False, APPROVER: True},
    ),
}


@pytest.mark.parametrize(("settings", "channel", "may"), DECIDING.values(), ids=DECIDING)
async def test_who_may_approve(team, slack, settings, channel, may):
    await team.start(**settings)
    for user, allowed in may.items():
        _, card = await team.card(to=channel)
        searches = len(slack.searches)
        await slack.user(user).click(card, "Approve")
        await team.settle()
        assert len(slack.searches) - searches == allowed, user
        assert bool(slack.user(user).ephemerals) != allowed, user


async def test_who_gets_documents_where(team, slack):
    await team.start()

    async def gets_documents(user, channel):
        question = await team.mention(JAVA, channel, slack.user(user))
        await team.settle()
        [reply] = slack.replies(question)
        return "limit of 100" in reply.content

    places = [
        (MEMBER, GENERAL),
        (MEMBER, PRIVATE),
        (GUEST, WITH_GUEST),
        (MEMBER, WITH_GUEST),
        (MEMBER, SHARED),
        (OUTSIDER, SHARED),
    ]
    assert [await gets_documents(*place) for place in places] == [True] * 2 + [False] * 4
    await slack.admin.command(f"/vouch outsiders add <@{GUEST}|guest>")
    await slack.admin.command(f"/vouch outsiders add <#{SHARED}|shared>")
    assert [await gets_documents(*place) for place in places] == [True] * 5 + [False]
    await slack.admin.command(f"/vouch outsiders remove <@{GUEST}>")
    assert not await gets_documents(GUEST, WITH_GUEST)


async def test_no_card_is_raised_that_nobody_could_decide(team, slack):
    await team.start(approvers="asker")
    questions = [
        await team.mention(REGATTA, SHARED, slack.outsider),
        await team.mention(REGATTA, slack.guest.dm, slack.guest),
    ]
    await team.settle()
    for question in questions:
        [reply] = slack.replies(question)
        assert "Approve" not in reply.buttons


async def test_four_eyes_says_why_and_still_lets_the_asker_withdraw(team, slack):
    await team.start(self_approval=False)
    question, card = await team.card(by=slack.approver)
    await slack.approver.click(card, "Approve")
    await team.told(slack.approver, "your own request")
    await slack.approver.open_home()
    home = await slack.until(lambda: slack.approver.home)
    assert "Approve" not in home.buttons
    await slack.approver.click(home, "Withdraw")
    await slack.until(lambda: "Withdrawn" in card.content and len(slack.replies(question)) == 2)


async def test_membership_is_checked_at_the_click_and_again_on_submit(team, slack):
    await team.start(approvers=APPROVERS)
    _, card = await team.card()
    await slack.approver.click(card, "Edit")
    slack.groups[APPROVERS].members.discard(APPROVER)
    await slack.approver.submit("ferry")
    assert "not an approver" in slack.approver.modal.content

    for fault in (HttpError(503), Error("plan_upgrade_required")):
        slack.faults.add("usergroups.users.list", fault)
        await slack.second_approver.click(card, "Approve")
    await team.settle()
    assert len(slack.second_approver.ephemerals) == 2
    assert slack.searches == []
    assert "Approve" in card.buttons


async def test_with_no_approvers_nobody_can_approve_an_open_card(team, slack):
    await team.start()
    _, card = await team.card()
    await team.start(approvers="")
    for user in (slack.approver, slack.admin, slack.member):
        await user.click(card, "Approve")
        await team.told(user, "not an approver")
    assert slack.searches == []


async def test_admins_can_be_a_group_and_nobody_is_one_by_default(team, slack):
    await team.start(admins=ADMINS)
    assert (
        "documents"
        in (await slack.admin.command("/vouch sources")).body["blocks"][0]["text"]["text"]
    )
    await team.start(admins="")
    assert "Only Vouch's admins" in (await slack.admin.command("/vouch sources")).body["text"]


async def test_the_bot_can_be_limited_to_channels(team, slack):
    await team.start(channels=ENGINEERING)
    outside = await team.mention(JAVA)
    await team.post_with(outside, "not switched on in this channel")
    await slack.member.say(LEAVE, outside)
    await team.post_with(await team.mention(JAVA, ENGINEERING), "limit of 100")
    await team.post_with(await team.mention(JAVA, slack.member.dm), "limit of 100")
    await team.settle()
    assert len(slack.replies(outside)) == 1


@pytest.mark.parametrize(
    ("limit", "first", "refusal"),
    [
        ("questions_per_hour", JAVA, "questions an hour"),
        ("open_cards_per_user", REGATTA, "open requests"),
        ("daily_tokens", JAVA, "model budget"),
    ],
)
async def test_past_a_limit_comes_one_clear_refusal(team, slack, model, limit, first, refusal):
    await team.start(openai_base_url=model.url, **{limit: 1})
    allowed = await team.mention(first)
    await team.settle()
    calls = len(model.calls)
    refused = await team.mention(LEAVE)
    await team.settle()
    assert refusal not in slack.replies(allowed)[0].content
    [reply] = slack.replies(refused)
    assert refusal in reply.content
    assert len(model.calls) == calls


async def test_a_restricted_source_stays_in_its_channel(team, slack, tmp_path):
    secret = tmp_path / "board"
    secret.mkdir()
    (secret / "merger.md").write_text("# Merger\n\nThe merger codename is Bluebell.\n")
    await team.start(source_allow=str(tmp_path))
    await slack.admin.command(f"/vouch sources add\xa0{secret}\xa0<#{PRIVATE}|private>")
    await team.settle()
    asked = "What is the merger codename?"
    await team.post_with(await team.mention(asked, PRIVATE), "Bluebell")
    for channel in (GENERAL, slack.member.dm):
        question = await team.mention(asked, channel)
        await team.post_with(question, "Approve")
        await team.settle()
        [card] = slack.replies(question)
        assert "Bluebell" not in str([card.text, card.blocks, card.earlier_blocks])


async def test_with_four_eyes_a_group_of_one_gets_no_card_for_its_own_request(team, slack):
    slack.groups[APPROVERS].members = {APPROVER}
    await team.start(approvers=APPROVERS, self_approval=False)
    await team.post_with(await team.mention(REGATTA, by=slack.approver), words(Phrase.UNKNOWN))


async def test_a_rule_for_an_unknown_action_stops_the_start(team):
    with pytest.raises(VouchError, match="no action called web_search"):
        await team.start(approver_rules=f"web_search={COLLEAGUE}")


async def test_looking_up_a_term_counts_against_the_token_budget(team, slack, model):
    await team.start(openai_base_url=model.url, daily_tokens=1)
    sheet = csv_file.parse(b"term,meaning\nannual leave,Days off\n")
    await store.import_sheet(team.db, sheet, team.bot.services.glossary.rules)
    await slack.member.command("/vouch term zqx")
    await slack.until(lambda: slack.member.ephemerals)
    await slack.member.command("/vouch term zqy")
    await team.told(slack.member, "model budget")
