"""The HTTP listener, as Slack, a probe and Prometheus see it."""

import asyncio
import json
import math
import time
from urllib.parse import urlsplit

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from slack_sdk.signature import SignatureVerifier

from bot.ops import server
from bot.slack import connection
from infra.localslack.directory import BOT
from infra.localslack.faults import HttpError
from tests.support.bot import JAVA


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(server, "CHECK_SECONDS", 1)
    monkeypatch.setattr(connection, "PING_SECONDS", 0.5)


async def request(team, path, method="GET", **options):
    async with aiohttp.request(method, f"http://127.0.0.1:{team.bot.port}{path}", **options) as got:
        return got.status, await got.text()


async def until_readiness(team, **parts):
    async with asyncio.timeout(30):
        while True:
            status, body = await request(team, "/readyz")
            if parts.items() <= json.loads(body).items():
                break
            await asyncio.sleep(0.05)
    assert status == (200 if all(json.loads(body).values()) else 503)
    assert (await request(team, "/healthz"))[0] == 200


async def scrape(team):
    _, text = await request(team, "/metrics")
    return {
        " ".join([sample.name, *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


async def test_only_a_fresh_request_that_slack_signed_is_taken(team, slack):
    await team.start(slack_app_token=None)
    question = slack.member.write(f"<@{BOT}> {JAVA}")
    body = json.dumps(question.events[0].payload)

    def signed(text, secret=slack.signing_secret, age=0):
        at = str(int(time.time()) - age)
        signature = SignatureVerifier(secret).generate_signature(timestamp=at, body=text)
        return {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": signature}

    async def post(data, headers):
        headers = {"Content-Type": "application/json", **headers}
        return await request(team, "/slack/events", "POST", data=data, headers=headers)

    for data, headers in [
        (body, {}),
        (body, signed(body, age=600)),
        (body, signed(body, secret="another app's")),
        (body, signed("{}")),
        (body, signed(body) | {"X-Slack-Request-Timestamp": "noon"}),
        (body, signed(body) | {"X-Slack-Signature": "v0=é"}),
        (b"\xff", signed(body)),
    ]:
        assert (await post(data, headers))[0] == 401
    assert await team.db.value("SELECT count(*) FROM inbox") == 0

    hello = json.dumps({"type": "url_verification", "challenge": "abc"})
    assert await post(hello, signed(hello)) == (200, '{"challenge": "abc"}')
    assert (await post(body, signed(body)))[0] == 200
    await team.post_with(question, "limit of 100")
    assert await request(team, "/readyz") == (200, '{"database": true, "index": true}')


async def test_readiness_and_gauges_follow_the_database(team, relay, database_url):
    socket = "{host}/.s.PGSQL.{port}".format_map(conninfo_to_dict(database_url))
    port = await relay.open(lambda: asyncio.open_unix_connection(socket))
    await team.start(database_url=make_conninfo(database_url, host="127.0.0.1", port=port))
    for fail in (relay.cut, relay.flowing.clear):
        fail()
        await until_readiness(team, database=False)
        scraped = await scrape(team)
        assert math.isnan(scraped["vouch_open_cards"])
        assert scraped["vouch_failures_total postgres"] > 0
        relay.mend()
        await until_readiness(team, database=True, index=True, slack=True)
    await team.post_with(await team.mention(JAVA), "limit of 100")


async def test_readiness_follows_the_index_and_the_socket(team, slack, relay, chroma_url):
    port = await relay.open(lambda: asyncio.open_connection("127.0.0.1", urlsplit(chroma_url).port))
    await team.start(chroma_url=f"http://127.0.0.1:{port}")
    assert (await request(team, "/slack/events", "POST"))[0] == 404
    for fail in (relay.cut, relay.flowing.clear):
        fail()
        await until_readiness(team, database=True, index=False)
        relay.mend()
        await until_readiness(team, index=True)

    async def stall():
        slack.delivery.stall_sockets()

    for fail in (slack.delivery.close_sockets, stall):
        slack.faults.add("apps.connections.open", HttpError(503), times=math.inf)
        await fail()
        await until_readiness(team, index=True, slack=False)
        slack.faults.clear()
        await until_readiness(team, slack=True)
    await team.post_with(await team.mention(JAVA), "limit of 100")


async def test_metrics_count_what_happened(team, slack, model):
    await team.start(openai_base_url=model.url, workers=1)
    before = await scrape(team)
    model.hold()
    question = await team.mention(JAVA)
    await model.wait_for("chat")
    asking = asyncio.create_task(team.card())
    while not (queued := await scrape(team))["vouch_queue_depth"]:  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    assert queued["vouch_queue_age_seconds"] > 0
    model.release()
    await team.post_with(question, "limit of 100")
    question, card = await asking
    assert (await scrape(team))["vouch_open_cards"] == 1

    slack.faults.add("search", HttpError(500), times=math.inf)
    await slack.approver.click(card, "Approve")
    await team.post_with(question, "Retry")
    await team.settle()
    after = await scrape(team)
    grown = {name: value - before.get(name, 0) for name, value in after.items()}
    assert all(name.startswith("vouch_") for name in after)
    assert grown["vouch_turns_total answer"] == grown["vouch_turns_total failure"] == 1
    assert grown["vouch_decisions_total search approve"] == 1
    assert grown["vouch_failures_total search"] == 1
    assert grown["vouch_run_seconds_count"] == 3
    assert grown["vouch_intake_seconds_count"] >= 2
    assert min(grown["vouch_tokens_total input"], grown["vouch_tokens_total output"]) > 0
    assert after["vouch_open_cards"] == after["vouch_queue_depth"] == 0
