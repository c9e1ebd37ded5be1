"""The glossary in Slack."""

import pytest

from graphs.text.phrases import Phrase
from infra.conversations import audit
from infra.glossary import store
from tests.support.bot import REGATTA
from tests.support.phrases import words

SHEET = (
    "용어집\r\nterm;meaning;aliases;internal\r\n"
    "annual leave;Paid days off;PTO, 연차;\r\nBluebell;The merger;;yes\r\n"
)


@pytest.fixture
async def team(team, slack):
    await team.start()
    await slack.admin.command("/vouch glossary import")
    await slack.admin.submit({"A CSV file": {"terms.csv": SHEET.encode("cp949")}})
    assert "2 added" in slack.admin.modal.content
    await slack.admin.close_modal()
    return team


async def look_up(team, user, word):
    before = len(user.ephemerals)
    await user.command(f"/vouch term {word}", user.dm)
    await team.slack.until(lambda: len(user.ephemerals) > before)
    return user.ephemerals[-1].content


async def test_a_term_comes_with_its_meaning_stage_and_confidence(team, slack):
    said = await look_up(team, slack.member, "연차")
    for expected in ("annual leave", "Paid days off", "Stage: rules", "Confidence: 1.00"):
        assert expected in said
    assert "for members" in await look_up(team, slack.guest, "PTO")


async def test_jargon_finds_the_document_and_an_internal_name_is_flagged(team, slack):
    await team.post_with(await team.mention("How many days of PTO do I get?"), "25 days")
    _, card = await team.card(f"{REGATTA} Is Bluebell sponsoring it?")
    assert "the internal name Bluebell" in card.content


async def test_an_unsure_word_goes_to_an_admin_once_and_becomes_a_rule(team, slack):
    for _ in range(2):
        assert "gone to an admin" in await look_up(team, slack.member, "zqx")
    [request] = slack.history(slack.admin.dm)
    await slack.admin.open_home()
    await slack.admin.click(await slack.until(lambda: slack.admin.home), "Glossary")
    await slack.until(lambda: "zqx" in slack.admin.home.content)

    await slack.admin.click(request, "Choose the term")
    await slack.admin.submit({"term": "annual leave", "meaning": "Something else"})
    assert "keeps its meaning: Paid days off" in slack.admin.modal.content
    await slack.admin.close_modal()
    assert "Stage: rules" in await look_up(team, slack.member, "ZQX")
    await slack.until(lambda: not request.buttons)
    await slack.admin.click(request, "Dismiss", stale=True)
    await team.told(slack.admin, "already decided")


async def test_the_export_arrives_as_a_file(team, slack):
    await slack.admin.command("/vouch glossary export")
    [message] = await slack.until(lambda: slack.history(slack.admin.dm))
    [file] = message.files
    assert "연차" in file.content.decode("utf-8-sig")


async def test_a_bad_sheet_imports_nothing_and_names_its_line(team, slack):
    await slack.admin.command("/vouch glossary import")
    await slack.admin.submit({"A CSV file": {"bad.csv": b"term,meaning\nzqx,fine\n,no term\n"}})
    assert "ine 3" in slack.admin.modal.content
    await slack.admin.close_modal()
    assert "gone to an admin" in await look_up(team, slack.member, "zqx")


async def test_replacing_asks_first_and_the_audit_keeps_what_went(team, slack):
    async def replace_with(content):
        await slack.admin.command("/vouch glossary import")
        entries = {"file": {"new.csv": content}, "mode": "Replace the whole glossary"}
        await slack.admin.submit(entries)
        return slack.admin.modal.content

    assert "no terms under it" in await replace_with(b"term,meaning\n")
    warning = await replace_with(b"term,meaning\nsabbatical,A year off\n")
    assert "2 terms will be removed" in warning
    assert "annual leave, Bluebell" in warning
    assert len(await store.entries(team.db)) == 2

    await slack.admin.submit()
    assert "1 added, 0 changed, 2 removed" in slack.admin.modal.content
    [replaced] = [entry async for entry in audit.entries(team.db, action="replaced")]
    assert '"Bluebell","The merger","","yes"' in replaced.text


async def test_topics_are_split_and_match_plurals_and_aliases(team, slack):
    await slack.admin.command('/vouch topics add salary, "Annual leave"')
    assert "• annual leave\n• salary" in slack.admin.ephemerals[-1].content
    for question in ("When are salaries paid?", "How many days of PTO do I get?"):
        await team.post_with(await team.mention(question), words(Phrase.FOR_A_PERSON))
    await slack.admin.command("/vouch topics remove layoffs")
    await team.told(slack.admin, "nothing to remove")
    await slack.admin.command("/vouch outsiders add CONFIDENTIAL")
    await team.told(slack.admin, "Name one person")
