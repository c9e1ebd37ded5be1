import asyncio

import pytest
from aiohttp.test_utils import TestServer
from slack_sdk.errors import SlackApiError

from infra.localslack.directory import APPROVER, GENERAL, MEMBER, PRIVATE
from infra.localslack.errors import Impossible


def plain(text):
    return {"type": "plain_text", "text": text}


def option(name):
    return {"text": plain(name), "value": name.lower()}


def field(label, type, **element):
    element = {"type": type, "action_id": "it", **element}
    return {"type": "input", "block_id": label.lower(), "label": plain(label), "element": element}


def modal(*blocks, **more):
    frame = {"type": "modal", "callback_id": "form", "title": plain("Edit"), "submit": plain("Go")}
    return {**frame, "blocks": list(blocks), **more}


BUTTON = {"type": "button", "action_id": "edit", "text": plain("Edit"), "value": "7"}
CARD = [{"type": "actions", "elements": [BUTTON]}]
QUERY = field("Query", "plain_text_input", initial_value="regatta")


@pytest.fixture(autouse=True, params=["socket", "http"])
async def _either_transport(request, slack, app, connected):
    async with TestServer(app.web_app()) as server:
        if request.param == "http":
            slack.request_url = str(server.make_url("/slack/events"))
        yield


@pytest.fixture
async def card(slack, client):
    await client.chat_postMessage(channel=GENERAL, text="Card", blocks=CARD)
    return slack.history(GENERAL)[0]


@pytest.fixture
def open_modal(slack, app, card):
    async def open(view):
        @app.action("edit")
        async def edit(ack, body, client):
            await client.views_open(trigger_id=body["trigger_id"], view=view)
            await ack()

        await slack.approver.click(card, "Edit")
        return slack.approver.modal

    return open


async def test_a_click_carries_the_button_and_a_trigger_that_works_once(slack, app, client, card):
    clicks = []

    @app.action("edit")
    async def edit(ack, body):
        clicks.append(body)
        await ack()

    ack = await slack.approver.click(card, "Edit")

    assert ack.acknowledged
    [click] = clicks
    assert (click["user"]["id"], click["actions"][0]["value"]) == (APPROVER, "7")
    assert click["container"]["message_ts"] == card.ts
    await client.views_open(trigger_id=click["trigger_id"], view=modal(QUERY))
    with pytest.raises(SlackApiError, match="exchanged_trigger_id"):
        await client.views_open(trigger_id=click["trigger_id"], view=modal(QUERY))


async def test_a_late_acknowledgement_counts_as_none_and_a_click_is_not_retried(
    slack, app, card, heard
):
    release = asyncio.Event()

    @app.action("edit")
    async def edit(ack):
        await release.wait()
        await ack()

    slack.delivery.ack_seconds = 0.3
    ack = await slack.approver.click(card, "Edit")
    release.set()
    await slack.until(lambda: slack.delivery.idle)

    assert not ack.acknowledged
    assert [body["type"] for body in heard].count("block_actions") == 1


async def test_a_removed_button_can_be_clicked_only_as_stale(slack, app, client, card):
    @app.action("edit")
    async def edit(ack):
        await ack()

    await client.chat_update(channel=GENERAL, ts=card.ts, text="Decided")

    with pytest.raises(Impossible, match="no button 'Edit'"):
        await slack.approver.click(card, "Edit")
    assert (await slack.approver.click(card, "Edit", stale=True)).acknowledged


async def test_nobody_clicks_in_a_channel_that_they_cannot_see(slack, client):
    await client.chat_postMessage(channel=PRIVATE, text="Card", blocks=CARD)

    with pytest.raises(Impossible, match="Approver is not in #planning"):
        await slack.approver.click(slack.history(PRIVATE)[0], "Edit")


async def test_a_modal_stays_open_on_errors_then_updates_then_closes(slack, app, open_modal):
    answers = [
        {"response_action": "errors", "errors": {"query": "Too vague"}},
        {"response_action": "update", "view": modal(title=plain("Sure?"))},
        {},
    ]

    @app.view("form")
    async def submitted(ack):
        await ack(**answers.pop(0))

    view = await open_modal(modal(QUERY))

    await slack.approver.submit("boats")
    assert view.errors == {"query": "Too vague"}
    await slack.approver.submit()
    assert (view.title, view.errors) == ("Sure?", {})
    await slack.approver.submit()
    assert slack.approver.modal is None


async def test_every_input_is_submitted_in_slacks_shape(slack, app, open_modal, heard):
    @app.view("form")
    async def submitted(ack):
        await ack()

    options = [option("Short"), option("Long")]
    await open_modal(
        modal(
            QUERY,
            field("Length", "static_select", options=options),
            field("Both", "checkboxes", options=options),
            field("Where", "multi_conversations_select"),
            field("File", "file_input"),
        )
    )
    entries = {"Length": "Long", "Both": ["short"], "Where": [GENERAL], "File": {"a.csv": b"1"}}

    with pytest.raises(Impossible, match="required field “Length”"):
        await slack.approver.submit()
    with pytest.raises(Impossible, match="3000 characters"):
        await slack.approver.submit(entries | {"Query": "x" * 3_001})
    await slack.approver.submit(entries)

    values = {block: it["it"] for block, it in heard[-1]["view"]["state"]["values"].items()}
    assert values["query"]["value"] == "regatta"
    assert values["length"]["selected_option"] == option("Long")
    assert values["both"]["selected_options"] == [option("Short")]
    assert values["where"]["selected_conversations"] == [GENERAL]
    assert values["file"]["files"][0]["name"] == "a.csv"


async def test_closing_a_modal_tells_an_app_that_asked(slack, app, open_modal, heard):
    @app.view_closed("form")
    async def closed(ack):
        await ack()

    await open_modal(modal(QUERY, notify_on_close=True))
    await slack.approver.close_modal()

    assert slack.approver.modal is None
    assert heard[-1]["type"] == "view_closed"


async def test_a_command_is_answered_privately_and_its_url_works_five_times(slack, app):
    statuses = []

    @app.command("/vouch")
    async def vouch(ack, command, respond):
        await ack(f"Running {command['text']}")
        for step in range(6):
            statuses.append((await respond(f"Step {step}")).status_code)

    await slack.member.command("/vouch reindex now")
    await slack.until(lambda: len(statuses) == 6)

    assert statuses == [200] * 5 + [404]
    shown = sorted(message.content for message in slack.member.ephemerals)
    assert shown == ["Running reindex now", *(f"Step {step}" for step in range(5))]
    assert slack.admin.ephemerals == slack.history(GENERAL) == []


@pytest.mark.parametrize(("replace", "content"), [(None, "No"), (False, "")])
async def test_a_response_replaces_the_card_unless_told_not_to(slack, app, card, replace, content):
    @app.action("edit")
    async def edit(ack, respond):
        await respond("No", replace_original=replace)
        await ack()

    await slack.member.click(card, "Edit")

    assert card.content == content
    assert len(slack.member.ephemerals) == (replace is False)


async def test_home_is_opened_published_and_clicked(slack, app, client, heard):
    @app.action("edit")
    async def edit(ack):
        await ack()

    await slack.member.open_home()
    await client.views_publish(user_id=MEMBER, view={"type": "home", "blocks": CARD})
    await slack.member.click(slack.member.home, "Edit")

    assert heard[0]["event"]["type"] == "app_home_opened"
    assert heard[1]["view"]["type"] == "home"
    assert slack.admin.home is None
