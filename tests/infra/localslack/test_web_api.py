import asyncio

import aiohttp
import pytest
from slack_sdk.errors import SlackApiError

from infra.localslack.directory import (
    APPROVER,
    APPROVERS,
    BOT,
    COLLEAGUE,
    GENERAL,
    GUEST,
    MEMBER,
    PRIVATE,
    SECOND_APPROVER,
    SHARED,
    TEAM,
)
from infra.localslack.faults import Drop, Error, Hold, HttpError, RateLimited

pytestmark = pytest.mark.filterwarnings("ignore:assistant.threads.setStatus is deprecated")

METADATA = {"event_type": "vouch_post", "event_payload": {"key": "1"}}
MODAL = {"type": "modal", "title": {"type": "plain_text", "text": "Edit"}, "blocks": []}


def refused(code):
    return pytest.raises(SlackApiError, match=f"'{code}'")


@pytest.fixture
def question(slack):
    return slack.member.write("A question")


@pytest.fixture
def post(client, question):
    def post(text="An answer", **more):
        return client.chat_postMessage(channel=GENERAL, thread_ts=question.ts, text=text, **more)

    return post


@pytest.fixture
async def stream(client, question):
    started = await client.chat_startStream(
        channel=GENERAL, thread_ts=question.ts, recipient_user_id=MEMBER, recipient_team_id=TEAM
    )
    return {"channel": GENERAL, "ts": started["ts"]}


async def test_tokens_and_methods_are_checked(slack, client):
    identity = await client.auth_test()
    assert identity["user_id"] == BOT
    assert "chat:write" in identity.headers["x-oauth-scopes"].split(",")
    with refused("invalid_auth"):
        await client.auth_test(token="xoxb-other")
    with refused("not_allowed_token_type"):
        await client.apps_connections_open(app_token=slack.bot_token)
    with refused("unknown_method"):
        await client.api_call("chat.invent")


@pytest.mark.parametrize(
    ("method", "args", "code"),
    [
        ("chat.postMessage", {"channel": GENERAL}, "no_text"),
        ("chat.postMessage", {"text": "x"}, "invalid_arguments"),
        ("chat.postMessage", {"channel": GENERAL, "text": 5}, "invalid_arguments"),
        ("chat.postMessage", {"channel": GENERAL, "blocks": "[{"}, "invalid_json"),
        ("chat.postMessage", {"channel": "C0", "text": "x"}, "channel_not_found"),
        (
            "chat.postMessage",
            {"channel": GENERAL, "text": "x", "thread_ts": "1.0"},
            "thread_not_found",
        ),
        (
            "chat.postEphemeral",
            {"channel": PRIVATE, "text": "x", "user": GUEST},
            "user_not_in_channel",
        ),
        ("chat.startStream", {"channel": GENERAL}, "missing_recipient_user_id"),
        ("users.info", {"user": "U0"}, "user_not_found"),
        ("usergroups.users.list", {"usergroup": "S0"}, "no_such_subteam"),
        ("views.open", {"trigger_id": "0", "view": MODAL}, "invalid_trigger_id"),
    ],
)
async def test_bad_calls_get_slacks_error(client, method, args, code):
    with refused(code):
        await client.api_call(method, json=args)


async def test_posting_to_a_person_lands_in_their_dm(slack, client):
    posted = await client.chat_postMessage(channel=APPROVER, text="Your copy")

    assert posted["channel"] == (await client.conversations_open(users=[APPROVER]))["channel"]["id"]
    assert [message.content for message in slack.history(slack.approver.dm)] == ["Your copy"]


async def test_an_update_keeps_metadata_and_has_a_lower_limit(slack, client, question, post):
    ts = (await post("x" * 4_001, metadata=METADATA))["ts"]
    with refused("msg_too_long"):
        await client.chat_update(channel=GENERAL, ts=ts, text="x" * 4_001)
    with refused("cant_update_message"):
        await client.chat_update(channel=GENERAL, ts=question.ts, text="Mine now")
    await client.chat_update(channel=GENERAL, ts=ts, text="Shorter")

    assert [(m.text, m.metadata) for m in slack.replies(question)] == [("Shorter", METADATA)]
    await client.chat_delete(channel=GENERAL, ts=ts)
    assert slack.replies(question) == []


async def test_replies_page_and_give_metadata_only_on_request(client, question, post):
    stamps = [(await post(str(n), metadata=METADATA))["ts"] for n in range(4)]
    thread = {"channel": GENERAL, "ts": question.ts}

    pages = [p["messages"] async for p in await client.conversations_replies(**thread, limit=2)]
    recent = await client.conversations_replies(
        **thread, oldest=stamps[2], include_all_metadata=True
    )

    assert [[m["text"] for m in page] for page in pages] == [["A question", "0"], ["1", "2"], ["3"]]
    assert pages[2][0]["metadata"] == {"event_type": "vouch_post"}
    assert [m.get("metadata") for m in recent["messages"]] == [None, METADATA]


async def test_people_groups_and_channels_are_looked_up(client):
    assert (await client.users_info(user=GUEST))["user"]["is_restricted"]
    assert (await client.conversations_info(channel=SHARED))["channel"]["is_ext_shared"]
    group = await client.usergroups_users_list(usergroup=APPROVERS)
    assert group["users"] == [APPROVER, SECOND_APPROVER]
    members = await client.conversations_members(channel=PRIVATE)
    assert set(members["members"]) == {MEMBER, COLLEAGUE, BOT}
    private = await client.users_conversations(user=MEMBER, types="private_channel")
    assert [channel["id"] for channel in private["channels"]] == [PRIVATE]


async def test_a_reply_clears_the_status(slack, client, question, post):
    await client.assistant_threads_setStatus(
        channel_id=GENERAL, thread_ts=question.ts, status="is reading"
    )
    assert slack.status(question) == "is reading"
    await post()
    assert slack.status(question) == ""


async def test_a_stream_grows_and_cannot_be_updated_until_stopped(slack, client, question, stream):
    for text in ("Hello <!chan", "nel> there"):
        await client.chat_appendStream(**stream, markdown_text=text)
    with refused("streaming_state_conflict"):
        await client.chat_update(**stream, text="x")
    with refused("streaming_mode_mismatch"):
        await client.chat_appendStream(**stream, chunks=[{"type": "markdown_text", "text": "x"}])
    with refused("msg_too_long"):
        await client.chat_appendStream(**stream, markdown_text="x" * 12_000)
    await client.chat_stopStream(**stream, metadata=METADATA)

    [answer] = slack.replies(question)
    assert (answer.content, answer.metadata) == ("Hello @channel there", METADATA)
    assert COLLEAGUE in answer.notified


async def test_a_task_is_replaced_by_its_later_update(slack, client, question, stream):
    for title, status in (("Reading", "in_progress"), ("Read", "complete")):
        task = {"type": "task_update", "id": "1", "title": title, "status": status}
        await client.chat_appendStream(
            **stream, chunks=[task, {"type": "markdown_text", "text": "a"}]
        )

    assert slack.replies(question)[0].content == "Read\naa"


async def test_an_expired_stream_can_only_be_updated(slack, client, question):
    slack.stream_seconds = 0
    dm = slack.member.write("A question", slack.member.dm)
    started = await client.chat_startStream(channel=dm.channel, thread_ts=dm.ts)
    stream = {"channel": dm.channel, "ts": started["ts"]}

    with refused("message_not_in_streaming_state"):
        await client.chat_stopStream(**stream)
    await client.chat_update(**stream, text="Recovered")
    assert slack.replies(dm)[0].content == "Recovered"


async def test_triggers_expire_and_stale_hashes_conflict(slack, client):
    view = (await client.views_open(trigger_id=slack.new_trigger(MEMBER), view=MODAL))["view"]
    await client.views_update(view_id=view["id"], hash=view["hash"], view=MODAL)
    with refused("hash_conflict"):
        await client.views_update(view_id=view["id"], hash=view["hash"], view=MODAL)
    slack.trigger_seconds = -1
    with refused("expired_trigger_id"):
        await client.views_push(trigger_id=slack.new_trigger(MEMBER), view=MODAL)


async def test_an_upload_completes_once_and_downloads_need_the_token(slack, client, question):
    uploaded = await client.files_upload_v2(
        channel=GENERAL, thread_ts=question.ts, filename="표 1.csv", content=b"1,2"
    )
    id = uploaded["file"]["id"]
    with refused("file_not_found"):
        await client.files_completeUploadExternal(files=[{"id": id}], channel_id=GENERAL)
    url = (await client.files_info(file=id))["file"]["url_private"]

    assert [file.name for file in slack.replies(question)[0].files] == ["표 1.csv"]
    async with aiohttp.ClientSession() as http:
        allowed = await http.get(url, headers={"Authorization": f"Bearer {slack.bot_token}"})
        anonymous = await http.get(url)
        assert await allowed.read() == b"1,2"
        assert (anonymous.status, anonymous.content_type) == (200, "text/html")


@pytest.mark.parametrize(
    ("fault", "status"), [(Error("fatal_error"), 200), (RateLimited(7), 429), (HttpError(), 503)]
)
async def test_a_scripted_fault_hits_the_next_matching_call(slack, question, post, fault, status):
    slack.faults.add("chat.postMessage", fault, when=lambda args: args["text"] == "b")

    await post("a")
    with pytest.raises(SlackApiError) as failure:
        await post("b")
    await post("b")

    assert failure.value.response.status_code == status
    assert failure.value.response.headers.get("Retry-After") == ("7" if status == 429 else None)
    assert [message.text for message in slack.replies(question)] == ["a", "b"]


async def test_a_dropped_call_has_taken_effect(slack, question, post):
    slack.faults.add("*", Drop())

    with pytest.raises(aiohttp.ServerDisconnectedError):
        await post()
    assert len(slack.replies(question)) == 1


@pytest.mark.parametrize("after", [False, True])
async def test_a_held_call_waits_to_be_released(slack, question, post, after):
    slack.faults.add("chat.postMessage", hold := Hold(after))
    posting = asyncio.create_task(post())
    await hold.reached.wait()

    assert len(slack.replies(question)) == after
    hold.release()
    await posting
    assert len(slack.replies(question)) == 1


async def test_a_seeded_rate_repeats_itself(slack, client):
    for _ in range(2):
        slack.faults.at_rate("auth.test", Error("fatal_error"), 0.5, seed=1)
        await asyncio.gather(*(client.auth_test() for _ in range(12)), return_exceptions=True)
        slack.faults.clear()

    failed = [call.fault is not None for call in slack.calls]
    assert failed[:12] == failed[12:]
    assert set(failed) == {True, False}


async def test_rate_limits_count_posts_for_each_channel(slack, client, post):
    slack.faults.limit_rates(speed=0.001)
    for _ in range(5):
        await post()

    with refused("ratelimited"):
        await post()
    await client.chat_postMessage(channel=PRIVATE, text="Another channel")
