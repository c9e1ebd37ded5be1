"""Take the manual's screenshots from the demo: python -m scripts.screenshots"""

import asyncio
import shutil
import tempfile
from pathlib import Path

from playwright.async_api import async_playwright, expect

from tests.support.browser import SlackPage
from tests.support.demo import running_demo

IMAGES = Path(__file__).parents[1] / "assets"
HANDBOOK = """\
# Staff handbook

## Annual leave

Everyone gets 25 days of paid annual leave a year. Up to five unused days carry over, and expire \
at the end of March.

## Expenses

Send receipts within 30 days. Hotels are covered up to 180 euros a night.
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


async def main(folder: Path) -> None:
    (folder / "handbook.md").write_text(HANDBOOK, encoding="utf-8")
    IMAGES.mkdir(exist_ok=True)
    expect.set_options(timeout=60_000)
    async with running_demo(folder, "handbook.md") as address, async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page(viewport={"width": 1280, "height": 800}, locale="en-US")
        await walk(await SlackPage.open(page, address))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
