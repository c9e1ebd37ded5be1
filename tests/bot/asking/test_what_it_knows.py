"""What the model can learn besides a search: the list of documents, the channel, and the asker."""

from bot.policy.roles import NOT_THE_ASKER
from infra.conversations import retention
from infra.conversations.people import preferences
from infra.localslack.directory import ENGINEERING, MEMBER
from tests.support.bot import JAVA, REGATTA
from tests.support.phrases import words

EXPENSES = {
    "travel/booking.md": ("Ada Park", "2026-03-02", "Book it in Concur."),
    "travel/claims.md": ("Jo Lind", "2026-04-09", "Claims go through concur too."),
    "office/meetings.md": ("Ada Park", "2026-04-20", "Concurrent meetings need two rooms."),
}
FILTERS = [
    ({"words": "Concur"}, {"travel/booking.md", "travel/claims.md"}),
    ({"author": "ada"}, {"travel/booking.md", "office/meetings.md"}),
    ({"since": "2026-04-01", "until": "2026-04-30"}, {"travel/claims.md", "office/meetings.md"}),
    ({"folder": "travel", "author": "Ada Park", "since": ""}, {"travel/booking.md"}),
]


async def test_documents_are_listed_and_counted_by_what_they_are(team, model):
    for name, (author, date, text) in EXPENSES.items():
        (team.documents / name).parent.mkdir(exist_ok=True)
        (team.documents / name).write_text(f"---\nauthor: {author}\ndate: {date}\n---\n\n{text}\n")
    await team.start(openai_base_url=model.url)
    model.script("chat", [("list_documents", given) for given, _ in FILTERS], "Here they are.")

    await team.mention("Which documents are there?")
    await team.settle()

    for result, (_, expected) in zip(model.of("chat")[1].results, FILTERS, strict=True):
        [listing] = result["sources"]
        assert {name for name in EXPENSES if name in listing["text"]} == expected
        assert f": {len(expected)} in all" in listing["text"]


async def test_an_undated_file_counts_as_changed_once_a_sync_has_seen_it_change(team, slack, model):
    await team.start(openai_base_url=model.url)
    (team.documents / "java.md").write_text("# Java style\n\nThe column limit is now 120.")
    (team.documents / "gym.md").write_text("# Gym\n\nIt is on the second floor.")
    (team.documents / "leave.md").touch()
    await slack.admin.command("/vouch reindex")
    await team.settle()
    model.script("chat", [("list_documents", {"since": "2020-01-01"})], "Two have [1].")

    await team.mention("What has changed?")
    await team.settle()

    [listing] = model.of("chat")[1].results[0]["sources"]
    assert ": 2 in all" in listing["text"]
    assert all(f"{name}, changed" in listing["text"] for name in ("java.md", "gym.md"))


async def test_a_channel_is_read_for_its_own_conversation_and_never_stored(team, slack, model):
    await team.start(openai_base_url=model.url)
    await slack.colleague.say("The crane inspection moves to Thursday, says Quillon.")
    await slack.expert.say("The porter is leaving.", ENGINEERING)

    def summary(call):
        [said] = (each for each in call.sources if each["kind"] == "message")
        return f"The inspection moves [{said['number']}]."

    model.script("chat", [("read_channel", {})], [("search", {"query": REGATTA})], summary)
    question, card = await team.card("Catch me up on this channel")
    blobs = "SELECT blob FROM checkpoint_blobs UNION ALL SELECT blob FROM checkpoint_writes"
    assert "Quillon" not in str(await team.db.values(blobs))
    await slack.approver.click(card, "Approve")
    answer = await team.post_with(question, "The inspection moves")

    assert "Quillon" in model.of("Check")[-1].text
    assert "porter" not in str([call.text for call in model.calls])
    assert "Colleague" in answer.content
    await slack.member.say(JAVA, slack.member.dm)
    await team.settle()
    assert "read_channel" not in model.of("chat")[-1].offered


async def test_a_line_about_the_asker_is_theirs_to_save_and_stays_in_their_messages(
    team, slack, model
):
    await team.start(openai_base_url=model.url)
    model.script("chat", [("remember", {"line": "Works in Seoul."})], "You can save that below.")
    question = await team.mention("Remember that I moved to Seoul")
    offer = await team.post_with(question, "Remember this…")
    await slack.colleague.click(offer, "Remember this…")
    await team.told(slack.colleague, words(NOT_THE_ASKER))
    await slack.member.click(offer, "Remember this…")
    assert (await preferences.of(team.db, MEMBER)).notes == ""
    await slack.member.submit()

    async def is_known(ask):
        await ask
        await team.settle()
        return "Seoul" in model.of("chat")[-1].text

    assert await is_known(slack.member.say(JAVA, slack.member.dm))
    assert not await is_known(team.mention(JAVA))
    assert not await is_known(slack.colleague.say(JAVA, slack.colleague.dm))
    await retention.erase_member(team.db, MEMBER, by=MEMBER)
    assert (await preferences.of(team.db, MEMBER)).notes == ""
