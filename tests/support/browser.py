"""A real Chromium, and the local Slack's page as a person uses it."""

import os
import shutil

import pytest
from playwright.async_api import async_playwright, expect

WAIT_MS = 20_000


@pytest.fixture(scope="session")
async def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        stop = pytest.fail if os.environ.get("REQUIRE_BROWSER") == "1" else pytest.skip
        stop("Browser tests need Chromium on PATH. On Debian: apt-get install chromium")
    expect.set_options(timeout=WAIT_MS)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=path)
        yield browser
        await browser.close()


@pytest.fixture
async def page(chromium):
    """A blank tab. An uncaught error in a page's script fails the test."""
    page = await chromium.new_page(viewport={"width": 1280, "height": 800}, locale="en-US")
    page.set_default_timeout(WAIT_MS)
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    await page.close()
    assert errors == []


class SlackPage:
    def __init__(self, page):
        self.page = page
        self.channel = page.get_by_role("region", name="Channel", exact=True)
        self.thread = page.get_by_role("region", name="Thread", exact=True)
        self.home = page.get_by_role("region", name="Home", exact=True)
        self.modal = page.get_by_role("dialog")
        self.bot_replies = self.thread.get_by_role("article", name="Vouch")

    @classmethod
    async def open(cls, page, url):
        await page.goto(url)
        await expect(page.get_by_role("button", name="general")).to_be_visible()
        return cls(page)

    async def ask(self, text, files=()):
        """Types in the channel. The thread opens when the bot replies."""
        await self._send(self.channel, text, files)

    async def reply(self, text, files=()):
        await self._send(self.thread, text, files)

    async def command(self, line):
        await self._send(self.channel, line, ())

    async def switch_to(self, name):
        [id] = await self.page.get_by_label("Acting as").select_option(label=name)
        await expect(self.page.locator("body")).to_have_attribute("data-user", id)

    async def open_channel(self, name):
        """The name Vouch opens the direct messages."""
        link = self.page.get_by_role("navigation").get_by_role("button", name=name, exact=True)
        await link.click()
        await expect(link).to_have_attribute("aria-current", "true")

    async def open_home(self):
        await self.open_channel("Vouch")
        await self.page.get_by_role("tab", name="Home").click()
        await expect(self.home).to_be_visible()

    async def click(self, label):
        """Clicks the last button with this label."""
        await self.page.get_by_role("button", name=label, exact=True).last.click()

    async def fill_modal(self, entries=None):
        """Fills in text by label, or the first text input with a string, and submits."""
        if isinstance(entries, str):
            await self.modal.get_by_role("textbox").first.fill(entries)
        else:
            for label, text in (entries or {}).items():
                await self.modal.get_by_role("textbox", name=label).fill(text)
        await self.modal.locator("footer .primary").click()

    async def screenshot(self, path):
        await self.page.mouse.move(0, 0)
        await self.page.screenshot(path=path)

    async def _send(self, pane, text, files):
        if files:
            await pane.get_by_label("Attach files").set_input_files(files)
        await pane.get_by_role("textbox").fill(text)
        await pane.get_by_role("textbox").press("Enter")
