import pytest
from hypothesis import given
from hypothesis import strategies as st

from infra.localslack.blocks.markup import escape, find, from_mrkdwn, to_wire
from infra.localslack.directory import (
    APPROVER,
    APPROVERS,
    BOT,
    COLLEAGUE,
    GENERAL,
    MEMBER,
    PRIVATE,
    SECOND_APPROVER,
    Directory,
)

EVERYONE = {MEMBER, COLLEAGUE}


def section(text, type="mrkdwn", **more):
    return {"blocks": [{"type": "section", "text": {"type": type, "text": text, **more}}]}


def rich(element):
    part = {"type": "rich_text_preformatted", "elements": [element]}
    return {"blocks": [{"type": "rich_text", "elements": [part]}]}


@pytest.fixture
def post(slack, client):
    async def post(content, channel=PRIVATE):
        await client.api_call("chat.postMessage", json={"channel": channel, **content})
        return slack.history(channel)[-1]

    return post


@pytest.mark.parametrize(
    ("content", "notified"),
    [
        ({"text": "<!channel>"}, EVERYONE),
        ({"text": "```<!here>```"}, EVERYONE),
        ({"text": "&lt;!channel&gt; @channel"}, set()),
        ({"text": f"<@{MEMBER}> <@{APPROVER}>"}, {MEMBER}),
        ({"text": "<!channel>", **section("Quiet")}, EVERYONE),
        (section("@here"), EVERYONE),
        (section("@here", verbatim=True), set()),
        (section("*<!here|here>*", verbatim=True), EVERYONE),
        (section("<!channel>", "plain_text"), set()),
        ({"markdown_text": f"**<@{MEMBER}>**"}, {MEMBER}),
        ({"markdown_text": "&lt;!channel> `<!channel>`"}, set()),
        (rich({"type": "text", "text": "<!channel>"}), set()),
        (rich({"type": "broadcast", "range": "here"}), EVERYONE),
    ],
)
async def test_who_is_notified(post, content, notified):
    assert (await post(content)).notified == notified


async def test_a_group_notifies_its_members_but_not_through_an_edit(client, post):
    message = await post({"text": f"<!subteam^{APPROVERS}>"}, GENERAL)
    await client.chat_update(channel=GENERAL, ts=message.ts, text="<!channel>")

    assert message.notified == {APPROVER, SECOND_APPROVER}
    assert message.mentions == {"channel"}


@pytest.mark.parametrize(
    "content",
    [
        {"text": f"*Ask* <@{MEMBER}> a &lt; b\n&gt; <https://example.com/?a&amp;b|my_notes_1>"},
        {"markdown_text": f"**Ask** <@{MEMBER}> a \\< b\n> [my_notes_1](https://example.com/?a&b)"},
    ],
)
async def test_a_message_reads_as_a_person_sees_it(post, content):
    message = await post(content)

    assert message.content == "Ask @Member a < b\nmy_notes_1"
    assert message.links == ["https://example.com/?a&b"]


@pytest.mark.parametrize(
    ("typed", "wire"),
    [
        ("@vouch is a < b & c?", f"<@{BOT}> is a &lt; b &amp; c?"),
        ("@Vouch야 안녕", f"<@{BOT}>야 안녕"),
        ("@Second approver #general", f"<@{SECOND_APPROVER}> <#{GENERAL}|general>"),
        ("@approvers @here", f"<!subteam^{APPROVERS}|@approvers> <!here>"),
        ("a@vouch.example <!channel>", "a@vouch.example &lt;!channel&gt;"),
        ("See https://example.com/?a=1&b=2.", "See <https://example.com/?a=1&amp;b=2>."),
        ('```@admin\nget("https://example.com")```', '```@admin\nget("<https://example.com>")```'),
    ],
)
def test_typed_text_is_sent_as_slack_sends_it(typed, wire):
    assert to_wire(typed, Directory()) == wire


@given(st.lists(st.sampled_from(["<", ">", "!here", "@U1", "&", "lt;", "*", "`", "```", "\n"])))
def test_escaped_text_mentions_nobody(pieces):
    assert list(find(from_mrkdwn(escape("".join(pieces))), "mention")) == []
