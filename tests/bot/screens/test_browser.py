"""The product as people use it: in a browser, on the local Slack's page."""

import pytest
from playwright.async_api import expect

from infra.localslack.directory import EXPERT
from tests.support.bot import JAVA, REGATTA
from tests.support.browser import SlackPage
from tests.support.demo import running_demo

CHART = "import matplotlib.pyplot as plt\nplt.bar(['a', 'b'], [1, 2])\nplt.savefig('chart.png')\n"


async def test_the_demo_from_a_cited_answer_to_a_reindex(page, team, tmp_path):
    async with running_demo(tmp_path, team.documents) as address:
        ui = await SlackPage.open(page, address)
        await expect(page.get_by_text("stand-in for Slack")).to_be_visible()
        await ui.ask(f"@Vouch {JAVA}")
        await expect(ui.bot_replies).to_contain_text(["limit of 100"])
        await expect(ui.bot_replies.last).to_contain_text("java.md")
        await ui.reply("And for Python?")
        await expect(ui.bot_replies.last).to_contain_text("limit of 80")

        await ui.reply(REGATTA)
        card = ui.bot_replies.nth(2)
        await expect(card).to_contain_text("sample pages")
        await ui.click("Approve")
        await expect(ui.thread).to_contain_text("not an approver")
        await ui.switch_to("Approver")
        await ui.click("Approve")
        await expect(ui.bot_replies.last).to_contain_text("Gullwing Harbour")
        await expect(ui.bot_replies.last.get_by_role("link")).to_contain_text("Sample page")
        await expect(card).to_contain_text("Approved by")
        await expect(card.get_by_role("button")).to_have_count(0)

        await ui.reply("@Vouch When does the boat sail?")
        await ui.click("Edit")
        await ui.fill_modal("ferry timetable")
        await expect(ui.bot_replies.nth(4)).to_contain_text("Edited and approved")
        await ui.reply("@Vouch Who won the chess final in Oslo?")
        await expect(ui.bot_replies.last).to_contain_text("Search the web")
        await ui.click("Reject")
        await ui.fill_modal("Not for work")
        await expect(ui.bot_replies.last).to_contain_text("I don't know")

        await ui.command("/vouch reindex")
        await expect(ui.channel).to_contain_text("Only Vouch's admins")
        await ui.switch_to("Admin")
        for command, said in {
            "reindex": "4 unchanged",
            "status": "Documents: 4",
            "help": "Mention me",
        }.items():
            await ui.command(f"/vouch {command}")
            await expect(ui.channel).to_contain_text(said)


@pytest.mark.usefixtures("sandboxed")
async def test_pasted_code_is_edited_approved_and_draws_a_chart(page, team, slack):
    await team.start()
    ui = await SlackPage.open(page, slack.page_url)
    await ui.ask(f"@Vouch run this ```python\n{CHART}print(6 * 9)```")
    await expect(ui.bot_replies.last).to_contain_text("Run Python code")
    await ui.switch_to("Approver")
    await ui.click("Edit")
    await ui.fill_modal(f"{CHART}print('the answer is', 6 * 7)")
    await expect(ui.thread).to_contain_text("the answer is 42", timeout=60_000)
    chart = ui.thread.get_by_role("img", name="chart.png")
    await expect(chart).to_have_js_property("naturalWidth", 640)


async def test_home_expiry_and_a_saved_answer(page, team, slack):
    await team.start(experts=EXPERT)
    ui = await SlackPage.open(page, slack.page_url)
    await ui.ask(f"@Vouch {REGATTA}")
    await expect(ui.bot_replies.last).to_contain_text("Waiting for")
    await ui.switch_to("Approver")
    await ui.open_home()
    await expect(ui.home).to_contain_text(REGATTA)

    await team.db.execute("UPDATE approvals SET expires_at = now()")
    await slack.until(lambda: any("A question needs" in str(call.args) for call in slack.calls))
    await expect(ui.home).not_to_contain_text(REGATTA)

    await ui.switch_to("Expert")
    await ui.open_home()
    await ui.click("Answer")
    await ui.modal.get_by_label("Save it for all members").check()
    await ui.fill_modal("Teal Harbour hosts the 2031 regatta.")
    await ui.click("Saved answers")
    await expect(ui.home).to_contain_text("Teal Harbour")

    await ui.switch_to("Colleague")
    await ui.open_channel("engineering")
    await ui.ask(f"@Vouch {REGATTA}")
    await expect(ui.bot_replies.last).to_contain_text("Saved answer by Expert")
    assert slack.searches == []
