import base64

import aiohttp
import pytest
from playwright.async_api import expect

from infra.localslack.directory import APPROVER, BOT, GENERAL, MEMBER, TEAM
from tests.support.browser import SlackPage

PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
MARKUP = "<img src=x onerror=alert(1)>"


def plain(text):
    return {"type": "plain_text", "text": text}


def card(**button):
    edit = {"type": "button", "action_id": "edit", "text": plain("Edit"), **button}
    return [{"type": "section", "text": plain(MARKUP), "accessory": edit}]


@pytest.fixture
async def ui(slack, connected, page):
    return await SlackPage.open(page, slack.page_url)


async def test_a_question_is_answered_with_a_card_that_an_approver_edits(slack, app, client, ui):
    element = {"type": "plain_text_input", "action_id": "it", "initial_value": "regatta"}
    query = {"type": "input", "block_id": "query", "label": plain("Query"), "element": element}
    frame = {"type": "modal", "callback_id": "form", "title": plain("Edit"), "submit": plain("Go")}
    submitted = []

    @app.action("edit")
    async def edit(ack, body):
        await ack()
        await client.views_open(trigger_id=body["trigger_id"], view={**frame, "blocks": [query]})

    @app.view("form")
    async def form(ack, body, view):
        submitted.append((body["user"]["id"], view["state"]["values"]["query"]["it"]["value"]))
        errors = {"response_action": "errors", "errors": {"query": "Too vague"}}
        await ack(**(errors if len(submitted) == 1 else {}))

    await expect(ui.page.get_by_role("note")).to_contain_text("stand-in for Slack")
    await ui.click("What is the column limit?")
    [question] = await slack.until(lambda: slack.history(GENERAL))
    await client.chat_postMessage(channel=GENERAL, thread_ts=question.ts, text="x", blocks=card())
    await expect(ui.bot_replies).to_contain_text(MARKUP)

    await ui.switch_to("Approver")
    await ui.click("Edit")
    await ui.fill_modal("boats")
    await expect(ui.modal).to_contain_text("Too vague")
    await expect(ui.modal.get_by_label("Query")).to_have_value("boats")
    await ui.fill_modal({"Query": "배"})
    await expect(ui.modal).to_be_hidden()

    assert question.text == f"<@{BOT}> What is the column limit?"
    assert submitted == [(APPROVER, "boats"), (APPROVER, "배")]


async def test_typing_survives_updates_line_breaks_and_an_input_method(slack, client, ui):
    root = slack.member.write("A question")
    await ui.click("Reply in thread")
    box = ui.thread.get_by_role("textbox")
    await box.press_sequentially("one")
    await box.press("Shift+Enter")
    keyboard = await ui.page.context.new_cdp_session(ui.page)
    await keyboard.send(
        "Input.imeSetComposition", {"text": "한", "selectionStart": 1, "selectionEnd": 1}
    )

    await client.chat_startStream(
        channel=GENERAL,
        thread_ts=root.ts,
        markdown_text="So far",
        recipient_user_id=MEMBER,
        recipient_team_id=TEAM,
    )
    await expect(ui.bot_replies).to_have_attribute("aria-busy", "true")
    await box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    await keyboard.send("Input.insertText", {"text": "한글"})
    await ui.page.keyboard.press("Enter")

    await expect(ui.thread.get_by_role("article")).to_have_count(3)
    assert slack.thread(root)[-1].text == "one\n한글"


async def test_commands_answer_privately_and_are_refused_in_threads(slack, app, ui):
    @app.command("/vouch")
    async def vouch(ack, command):
        await ack(f"You asked for *{command['text']}*")

    await ui.command("/vouch status")
    await expect(ui.channel).to_contain_text("Only visible to youYou asked for status")
    await ui.switch_to("Admin")
    await expect(ui.channel.get_by_role("article")).to_have_count(0)

    slack.member.write("A question")
    await ui.click("Reply in thread")
    await ui.reply("/vouch status")
    await expect(ui.page.get_by_role("alert")).to_contain_text("do not work in threads")
    await expect(ui.thread.get_by_role("textbox")).to_have_value("/vouch status")


async def test_an_attached_image_is_shown_and_its_permalink_opens(slack, client, ui):
    await ui.ask("Look", files=[{"name": "dot.gif", "mimeType": "image/gif", "buffer": PIXEL}])
    [message] = await slack.until(lambda: slack.history(GENERAL))
    link = await client.chat_getPermalink(channel=GENERAL, message_ts=message.ts)
    await ui.page.goto(link["permalink"])

    await expect(ui.thread.get_by_role("img", name="dot.gif")).to_have_js_property(
        "naturalWidth", 1
    )
    assert message.files[0].content == PIXEL


async def test_home_opens_for_each_person_and_a_button_can_ask_first(slack, app, client, ui, heard):
    @app.action("edit")
    async def edit(ack):
        await ack()

    confirm = {key: plain(key.title()) for key in ("title", "text", "confirm", "deny")}
    home = {"type": "home", "blocks": card(confirm=confirm)}
    await client.views_publish(user_id=APPROVER, view=home)
    await ui.open_home()
    await slack.until(lambda: heard)
    await ui.switch_to("Approver")
    for label in ("Edit", "Deny", "Edit", "Confirm"):
        await ui.click(label)
    await slack.until(lambda: heard[-1]["type"] == "block_actions")

    assert [body["event"]["user"] for body in heard[:-1]] == [MEMBER, APPROVER]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
async def test_only_the_page_itself_can_act(slack, headers, status):
    action = {"type": "say", "user": MEMBER, "channel": GENERAL, "text": "hello"}
    url = slack.page_url.replace("/?", "/page/actions?")
    async with aiohttp.request("POST", url, json=action, headers=headers) as response:
        assert response.status == status
    assert len(slack.history(GENERAL)) == (status == 200)


@pytest.mark.parametrize("query", ["", "?token=", "?token=wrong", "?token=열쇠"])
async def test_nothing_is_shown_or_done_without_the_token(slack, query):
    [file] = slack.member.write("", files={"a.txt": b"a"}).files
    reads = ["/", "/page/screen", f"/page/files/{file.id}", "/archives/C/p1"]
    for method, path in [("POST", "/page/actions"), *(("GET", each) for each in reads)]:
        async with aiohttp.request(method, f"{slack.url}{path}{query}") as response:
            assert response.status == 403


async def test_an_uploaded_page_is_downloaded_and_never_shown(slack):
    [file] = slack.member.write("", files={"page.html": MARKUP.encode()}).files

    url = slack.page_url.replace("/?", f"/page/files/{file.id}?")
    async with aiohttp.request("GET", url) as response:
        assert response.content_type == "application/octet-stream"
        assert response.headers["Content-Disposition"].startswith("attachment")
