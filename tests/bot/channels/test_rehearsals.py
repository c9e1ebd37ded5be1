"""Replaying a channel's last month for an admin."""

from infra.conversations import retention
from infra.knowledge.search.evaluation import load_questions
from infra.localslack.directory import ADMIN, BOT, COLLEAGUE, GENERAL, MEMBER, PRIVATE
from tests.bot.channels.test_help_channels import HERE, channels_tab, command
from tests.support.bot import JAVA, LEAVE, REGATTA


async def status_with(slack, button):
    def found():
        return next((m for m in slack.history(slack.admin.dm) if button in m.buttons), None)

    return await slack.until(found, within=30)


async def test_it_says_its_cost_survives_a_restart_and_posts_nothing(team, slack, model, tmp_path):
    java = slack.member.write(JAVA)
    slack.expert.write("A hundred, I think.", java)
    for text in (REGATTA, "Thanks!", f"<@{COLLEAGUE}> lunch?", LEAVE):
        slack.colleague.write(text)
    await team.start(openai_base_url=model.url)
    assert "both in" in await command(team, f"rehearse <#{PRIVATE}>")
    assert "admins" in await command(team, f"rehearse {HERE}", slack.member)

    await command(team, f"rehearse {HERE}")
    status = await status_with(slack, "Start")
    assert "Messages: 4. Those that would go to the model: 2." in status.content
    assert model.calls == []

    model.hold("chat")
    await slack.admin.click(status, "Start")
    await model.wait_for("chat")
    await slack.admin.click(status, "Stop")
    model.release()
    await status_with(slack, "Go on")
    assert "Replayed 1 of 4" in status.content

    model.hold("chat")
    await slack.admin.click(status, "Go on")
    await model.wait_for("chat", 2)
    await team.start(openai_base_url=model.url)
    model.release()
    await team.settle()
    assert "answered 2 of 3 questions (67%)" in status.content
    assert f"{await team.db.value('SELECT tokens FROM daily_usage'):,} tokens" in status.content
    assert {each.channel for each in slack.messages.values() if each.user == BOT} == {
        slack.admin.dm
    }
    assert await team.db.value("SELECT count(*) FROM inbox") == 0

    shown = await channels_tab(slack)
    assert shown.index(JAVA) < shown.index("limit of 100") < shown.index("A hundred, I think.")
    await slack.admin.click(status, "Export questions")
    [file] = await slack.until(lambda: [*slack.files.values()])
    (path := tmp_path / file.name).write_bytes(file.content)
    exported = {each.question: each for each in load_questions(path)}
    assert exported[JAVA].is_answered_in(
        "java.md", "Java code has a column limit of 100 characters"
    )
    assert not exported[REGATTA].answerable

    await retention.erase_member(team.db, MEMBER, by=ADMIN)
    assert JAVA not in await team.db.values("SELECT text FROM rehearsed_messages")
    slack.channels[GENERAL].members.remove(ADMIN)
    team.bot.services.directory.refresh(GENERAL)
    await slack.admin.click(status, "Export questions")
    await team.told(slack.admin, "both in")
