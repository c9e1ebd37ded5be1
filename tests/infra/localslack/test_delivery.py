import asyncio

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from slack_sdk.signature import SignatureVerifier

from infra.errors import VouchError
from infra.localslack.directory import BOT, BOT_ID, GENERAL, MEMBER, OTHER_TEAM, SHARED
from infra.localslack.server import LocalSlack


def events(heard):
    return [body["event"] for body in heard]


@pytest.fixture
async def open_socket(slack, client):
    async with aiohttp.ClientSession() as session:

        async def open():
            url = (await client.apps_connections_open(app_token=slack.app_token))["url"]
            socket = await session.ws_connect(url, autoping=False)
            assert (await socket.receive_json())["type"] == "hello"
            return socket

        yield open


async def test_a_mention_arrives_as_twins(slack, connected, heard):
    message = await slack.member.say(f"<@{BOT}> hello")

    mention, twin = sorted(events(heard), key=lambda event: event["type"])
    assert (mention["type"], twin["type"]) == ("app_mention", "message")
    assert mention["ts"] == twin["ts"] == message.ts
    assert (mention.get("channel_type"), twin["channel_type"]) == (None, "channel")
    assert heard[0]["event_id"] != heard[1]["event_id"]
    assert message.acknowledged


async def test_a_direct_message_has_no_twin(slack, connected, heard):
    await slack.member.say(f"<@{BOT}> hello", slack.member.dm)

    assert [(e["type"], e["channel_type"]) for e in events(heard)] == [("message", "im")]


async def test_editing_in_a_mention_fires_app_mention(slack, connected, heard):
    message = slack.member.write("hello")
    await slack.member.edit(message, f"<@{BOT}> hello")
    await slack.member.delete(message)

    by_kind = {event.get("subtype", event["type"]): event for event in events(heard)}
    assert by_kind["app_mention"]["ts"] == by_kind["message_deleted"]["deleted_ts"] == message.ts
    assert "edited" in by_kind["app_mention"]
    assert by_kind["message_changed"]["previous_message"]["text"] == "hello"
    assert "user" not in by_kind["message_changed"]
    assert slack.history(GENERAL) == []


async def test_the_bot_hears_its_own_reply(slack, client, connected, heard):
    question = slack.member.write("hello")
    await client.chat_postMessage(channel=GENERAL, thread_ts=question.ts, text=f"<@{BOT}>")
    await slack.until(lambda: slack.delivery.idle)

    [echo] = events(heard)
    assert (echo["bot_id"], echo["parent_user_id"]) == (BOT_ID, MEMBER)


async def test_a_shared_channel_names_the_other_team_and_stubs_files(slack, connected, heard):
    await slack.outsider.say("hello", SHARED, files={"a.csv": b"1"})

    [body] = heard
    assert body["is_ext_shared_channel"]
    assert (body["event"]["user_team"], body["event"]["subtype"]) == (OTHER_TEAM, "file_share")
    assert body["event"]["files"][0].keys() == {"id", "file_access"}


async def test_events_can_be_delivered_out_of_order_and_again(slack, connected, heard):
    first, second = slack.member.write("first"), slack.member.write("second")
    for event in (*second.events, *first.events, first.events[0].payload):
        await slack.deliver(event)

    assert [event["text"] for event in events(heard)] == ["second", "first", "first"]


async def test_an_event_sent_with_no_socket_comes_on_retry(slack, open_socket):
    slack.delivery.retry_delays = [0.02] * 500
    message = await slack.member.say("hello")
    assert not message.acknowledged

    socket = await open_socket()
    envelope = await socket.receive_json()
    await socket.send_json({"envelope_id": envelope["envelope_id"]})

    assert envelope["retry_attempt"] > 0
    await slack.until(lambda: message.acknowledged)


async def test_http_events_are_signed_and_retried_three_times(slack):
    seen = []

    async def fail(request):
        signed = SignatureVerifier(slack.signing_secret).is_valid_request(
            await request.read(), dict(request.headers)
        )
        seen.append((signed, request.headers.get("x-slack-retry-num")))
        return web.Response(status=500)

    app = web.Application()
    app.router.add_post("/", fail)
    async with TestServer(app) as server:
        slack.request_url = str(server.make_url("/"))
        slack.delivery.retry_delays = (0, 0, 0)
        await slack.member.say("hello")
        await slack.until(lambda: slack.delivery.idle)

    assert seen == [(True, None), (True, "1"), (True, "2"), (True, "3")]


async def test_a_stalled_socket_swallows_its_share_and_the_other_gets_the_retry(slack, open_socket):
    stalled = await open_socket()
    await stalled.ping(b"alive?")
    assert (await stalled.receive()).type is aiohttp.WSMsgType.PONG
    slack.delivery.stall_sockets()
    slack.delivery.ack_seconds = 0.05
    slack.delivery.retry_delays = (0, 0, 0)
    working = await open_socket()

    await stalled.ping(b"alive?")
    await slack.member.say("hello")

    assert [(await working.receive_json())["retry_attempt"] for _ in range(2)] in ([0, 2], [1, 3])
    with pytest.raises(TimeoutError):
        await stalled.receive(0.05)


async def test_bolt_reconnects_after_a_disconnect(slack, connected):
    await slack.delivery.close_sockets("refresh_requested")
    await slack.until(lambda: len(slack.calls_to("apps.connections.open")) > 1)
    message = await slack.member.say("hello")

    await slack.until(lambda: message.acknowledged)


async def test_a_wait_that_fails_says_what_happened_instead(slack, client):
    question = slack.member.write("Anyone there?")
    await asyncio.gather(client.chat_postMessage(channel="C0", text="x"), return_exceptions=True)

    with pytest.raises(TimeoutError, match=r"(?s)slack.replies.*Anyone there.*channel_not_found"):
        await slack.until(lambda: slack.replies(question), within=0)


async def test_a_port_in_use_is_a_plain_error(slack):
    with pytest.raises(VouchError, match="Choose another"):
        await LocalSlack(port=int(slack.url.rpartition(":")[2])).__aenter__()
