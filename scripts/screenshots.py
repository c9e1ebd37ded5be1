"""Take the manual's screenshots from the demo: python -m scripts.screenshots [tools]"""

import asyncio
import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from playwright.async_api import async_playwright, expect

from tests.support.browser import SlackPage
from tests.support.demo import running_demo
from tests.support.desk import CLOSE, Desk, over_http, write_config
from tests.support.model.server import Call, ModelServer

IMAGES = Path(__file__).parents[1] / "assets"
HANDBOOK = """\
# Staff handbook

## Annual leave

Everyone gets 25 days of paid annual leave a year. Up to five unused days carry over, and expire \
at the end of March.

## Expenses

Send receipts within 30 days. Hotels are covered up to 180 euros a night.

## Office wifi

The office wifi network is called Osprey.

## Printer jams

Open tray two and pull the green lever. If it jams again that day, ask the IT desk for a service.
"""
CHART = """\
import matplotlib.pyplot as plt
sales = {"Q1": 12, "Q2": 17, "Q3": 15, "Q4": 23}
plt.figure(figsize=(5, 2), layout="tight")
plt.bar(sales.keys(), sales.values())
plt.savefig("sales.png")
print("Total:", sum(sales.values()))"""


async def walk(ui: SlackPage) -> None:
    await ui.ask("@Vouch Do unused leave days carry over?")
    await expect(ui.bot_replies).to_contain_text(["carry over"])
    await ui.reply("Which harbour hosts the 2031 regatta?")
    await expect(ui.bot_replies).to_have_count(2)
    await ui.switch_to("Approver")
    await ui.screenshot(IMAGES / "answer-and-card.png")

    await ui.switch_to("Member")
    await ui.ask(f"@Vouch run this ```{CHART}```")
    await expect(ui.bot_replies).to_contain_text(["Run Python code"])
    await ui.switch_to("Approver")
    await ui.click("Approve")
    await expect(ui.thread.get_by_role("img", name="sales.png")).to_be_in_viewport(ratio=1)
    await ui.screenshot(IMAGES / "code.png")

    await ui.open_home()
    await expect(ui.home).to_contain_text("regatta")
    await ui.screenshot(IMAGES / "home.png")

    await ui.switch_to("Member")
    await ui.open_channel("general")
    await ui.ask("@Vouch What is the wifi network called?")
    await expect(ui.bot_replies).to_contain_text(["Osprey"])
    await ui.click("Not helpful")
    await ui.modal.get_by_role("combobox").select_option(index=1)
    await ui.fill_modal("That's wrong, it is now Kestrel")
    await expect(ui.thread).to_contain_text("disputes this passage")
    await ui.switch_to("Expert")
    await ui.click("Write a correction")
    await ui.modal.get_by_role("textbox").fill("The network has been called Kestrel since May.")
    await ui.screenshot(IMAGES / "correction.png")


async def walk_a_tool(ui: SlackPage) -> None:
    await ui.page.set_viewport_size({"width": 1280, "height": 1060})
    await ui.ask("@Vouch The printer jammed again. Open a ticket that quotes the handbook.")
    await expect(ui.bot_replies).to_contain_text(["desk.create-ticket"])
    await ui.switch_to("Approver")
    await ui.click("Edit")
    await ui.fill_modal({"title": "Second-floor printer needs a service", "due_in_days": "0"})
    await expect(ui.modal).to_contain_text("less than the minimum")

    await ui.page.set_viewport_size({"width": 1280, "height": 920})
    await ui.fill_modal({"due_in_days": "2"})
    await expect(ui.thread).to_contain_text("still needed: 1")
    await ui.switch_to("Second approver")
    await ui.screenshot(IMAGES / "tool-card.png")

    await ui.click("Approve")
    await expect(ui.bot_replies.last).to_contain_text("Tool · desk.create-ticket")

    await ui.switch_to("Member")
    await ui.ask("@Vouch Close tickets 11 to 14.")
    await expect(ui.bot_replies).to_contain_text(["Run 4 calls"])
    await ui.switch_to("Approver")
    await ui.thread.get_by_role("button", name="Strike out").nth(1).click()
    await expect(ui.thread).to_contain_text("Struck out by")
    await ui.screenshot(IMAGES / "batch.png")


@asynccontextmanager
async def with_a_help_desk(folder: Path) -> AsyncIterator[None]:
    """A tool needs a model and a server, so the tests' scripted ones stand in."""
    desk = Desk()
    desk.tools = [desk.tools[0], CLOSE]
    async with ModelServer() as model, over_http(desk.server) as url:
        ticket = {
            "title": "Printer jam",
            "body": "It jammed twice today. The handbook says:\n"
            "“If it jams again that day, ask the IT desk for a service.”",
        }

        def opened(call: Call) -> str:
            return f"I opened ticket IT-1. [{call.sources[-1]['number']}]"

        model.script("chat", [("desk.create-ticket", ticket)], opened)
        why = {"reason_for_approver": "The member asked to close tickets 11 to 14."}
        model.script("chat", [("desk.close-ticket", {"id": id, **why}) for id in range(11, 15)])
        entry = {"url": url, "account": "the vouch-bot user"}
        os.environ |= {
            "OPENAI_BASE_URL": model.url,
            "VOUCH_MCP_CONFIG": str(write_config(folder, desk=entry)),
            "VOUCH_QUORUM": "desk.create-ticket=2",
        }
        yield


async def in_the_demo(folder: Path, steps: Callable[[SlackPage], Awaitable[None]]) -> None:
    async with running_demo(folder, "handbook.md") as address, async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page(viewport={"width": 1280, "height": 840}, locale="en-US")
        await steps(await SlackPage.open(page, address))


async def main(folder: Path, *, only_tools: bool = False) -> None:
    (folder / "handbook.md").write_text(HANDBOOK, encoding="utf-8")
    IMAGES.mkdir(exist_ok=True)
    expect.set_options(timeout=60_000)
    if not only_tools:
        await in_the_demo(folder, walk)
    async with with_a_help_desk(folder):
        await in_the_demo(folder, walk_a_tool)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), only_tools=sys.argv[1:] == ["tools"]))
