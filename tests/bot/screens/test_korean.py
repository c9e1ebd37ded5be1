"""Who is shown which language, and whose clock."""

import re
from datetime import timedelta, timezone

from infra.localslack.browser.screen import screen
from infra.localslack.directory import ADMIN, APPROVER, APPROVERS, GENERAL, MEMBER, PRIVATE
from tests.support.bot import JAVA

SEOUL = timezone(timedelta(hours=9))


async def test_each_reader_gets_their_own_language_and_time(team, slack):
    people = slack.people
    people[APPROVER].locale = people[ADMIN].locale = "ko-KR"
    people[MEMBER].zone = SEOUL
    await team.start(approvers=APPROVERS)

    # A Korean question gets a Korean reply, whatever the language of the asker's Slack.
    reply = await team.post_with(await team.mention("국내 출장 숙박비 한도는 얼마인가요?"), "12만")
    assert reply.buttons == ["웹 검색", "질문 바꾸기", "도움이 됨", "도움이 안 됨"]
    assert "[1] 문서" in reply.content

    # The thread follows the asker, and each copy its reader.
    question, card = await team.card(to=PRIVATE, button="Send to approvers")
    deadline = (await team.db.value("SELECT expires_at FROM approvals")).astimezone(SEOUL)
    shown = screen(slack, slack.member, PRIVATE, question.ts)
    assert f"{deadline:%Y-%m-%d %H:%M}" in str(shown)
    await slack.member.click(card, "Send to approvers")
    await team.settle()
    [korean], [english] = (
        slack.history(each.dm) for each in (slack.approver, slack.second_approver)
    )
    assert korean.buttons[:3] == ["승인", "수정", "거절"]
    assert english.buttons[:3] == ["Approve", "Edit", "Reject"]
    assert "웹 검색" in korean.content
    assert "Tavily로 전송됩니다" in korean.content

    await slack.approver.click(korean, "수정")
    await slack.approver.submit({"검색어": " "})
    assert "검색어 항목이 비어 있습니다." in slack.approver.modal.errors.values()
    await slack.approver.submit({"검색어": "ferry timetable"})
    await team.settle()
    assert "@Approver 님이 수정 후 승인했습니다." in korean.content
    assert "Edited and approved by @Approver." in card.content

    # A refusal is Korean for its reader, and English in the audit record.
    await slack.approver.command("/vouch reindex")
    await team.told(slack.approver, "관리자만 할 수 있습니다")
    assert "Only Vouch's admins can do that." in await team.db.values("SELECT text FROM audit")

    (team.documents / "empty.md").write_text("")
    await slack.admin.command("/vouch reindex")
    await team.told(slack.admin, "건너뜀 empty.md: 비어 있음")

    await slack.admin.open_home()
    assert "현황" in (await slack.until(lambda: slack.admin.home)).buttons

    # A setting comes before the locale.
    await slack.admin.command("/vouch settings")
    await slack.admin.submit({"언어": "English"})
    await slack.admin.command("/vouch help")
    await team.told(slack.admin, "Mention me")


async def test_the_operators_language_holds_in_channels_and_for_cards_already_open(team, slack):
    await team.start()
    _, card = await team.card()
    await team.start(language="ko")

    await slack.colleague.click(card, "Approve")
    await team.told(slack.colleague, "You are not an approver")
    await slack.approver.click(card, "Approve")
    await team.settle()
    assert "@Approver 님이 승인했습니다." in card.content

    reply = await team.post_with(await team.mention(JAVA, GENERAL), "100")
    assert reply.buttons == ["웹 검색", "질문 바꾸기", "도움이 됨", "도움이 안 됨"]
    assert "팀 문서에서 인용" in reply.content
    direct = await team.post_with(await team.mention(JAVA, slack.member.dm), "100")
    assert not re.search("[가-힣]", direct.content + str(direct.buttons))
