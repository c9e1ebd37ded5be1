"""The glossary in Slack."""

import pytest

from tests.support.bot import REGATTA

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
    await user.command(f"/vouch term {word}")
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
    await slack.admin.submit("annual leave")
    await slack.admin.close_modal()
    assert "Stage: rules" in await look_up(team, slack.member, "ZQX")
    await slack.admin.click(request, "Dismiss")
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
