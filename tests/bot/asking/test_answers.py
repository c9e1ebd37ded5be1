"""What the model is given to read, and what becomes of its answer in Slack."""

import csv
import io

from bot.policy.roles import NOT_THE_ASKER
from graphs.text.phrases import Phrase
from infra.knowledge.indexing.splitting import split_markdown
from infra.knowledge.search.tables import tables_in
from infra.localslack.blocks.markup import to_wire
from infra.localslack.directory import COLLEAGUE, EXPERT, SHARED
from infra.readers.tables import pipe_table
from tests.support.assistant import program, search
from tests.support.bot import JAVA, LEAVE, REGATTA
from tests.support.model.server import Status
from tests.support.phrases import words

FILLER = "Take care to write down what you saw, and tell whoever is on call. " * 9
STEPS = [f"Step {number} of the failover." for number in range(1, 9)]
FORM = "https://forms.example/lost_kit?a=1&b=2"
DOCUMENTS = {
    "failover.md": "# Database failover\n\n" + "".join(f"## {s}\n\n{FILLER}\n\n" for s in STEPS),
    "theft.md": f"# Stolen equipment\n\nReport stolen equipment on [the form]({FORM}).\n",
    "atlas.md": "# Atlas\n\n## Rivers\n\n"
    + "".join(f"River {number} flows past the mill. {FILLER}\n\n" for number in range(30)),
}
ORDERS = "order,region,status\n" + "".join(
    f"{number},North,{'late' if number % 2 == 0 else 'delivered'}\n" for number in range(340)
)


def sources(model, kind="chat"):
    return model.of(kind)[-1].material["sources"]


async def answer(team, text, to=None, **options):
    question = await (team.slack.member.say(text, to) if to else team.mention(text, **options))
    await team.settle()
    return question, team.slack.replies(question)[-1]


async def test_the_model_reads_whole_documents_within_its_budget(team, slack, model):
    for name, text in DOCUMENTS.items():
        (team.documents / name).write_text(text)
    await team.start(openai_base_url=model.url, context_tokens=3_000, tavily_api_key=None)

    model.script("chat", "First [1]. Last [8][1].")
    _, reply = await answer(team, "How do I do a database failover?")
    assert [source["place"] for source in sources(model)[:8]] == STEPS
    assert not any("part" in source for source in sources(model)[:8])
    assert sum(len(source["text"]) for source in sources(model)) <= 12_000
    assert sources(model, "Check")[:2] == [sources(model)[0], sources(model)[7]]
    assert "First [1]. Last [1]." in reply.content
    assert reply.content.count("failover.md") == 1
    assert model.of("chat")[-1].material["document_languages"] == ["en", "ko"]

    model.calls.clear()
    model.script("chat", [("search_documents", {"read_on": [1]})])
    await answer(team, "Which river flows past the mill, River 15?")
    first, second = (call.sources[0] for call in model.of("chat")[:2])
    assert first["part"] == "only a piece of this section"
    assert first["text"] in second["text"]
    assert len(second["text"]) > len(first["text"])

    altered = FORM.replace("b=2", "b=3")
    links = f"Use [this]({FORM}), not [that]({altered}) or https://evil.example/x [1]."
    model.script("chat", links)
    question, reply = await answer(team, "Where do I report stolen equipment?")
    assert reply.links == [FORM]
    assert "Use this, not that or (link left out) [1]." in reply.content

    model.script("chat", "양식으로 신고하세요.", f"[양식]({FORM})으로 신고하세요 [1].")
    model.script("Check", {"rests_on": "sources"})
    _, reply = await answer(team, "Say that in Korean please", question)
    assert (reply.links, "theft.md" in reply.content) == ([FORM], True)


async def test_nobody_is_pinged_who_is_not_needed(team, slack, model):
    await team.start(openai_base_url=model.url, experts=EXPERT)

    model.script("chat", [("ask_back", {"question": "Which office are you in?"})])
    _, reply = await answer(team, "When does my office open?")
    assert reply.content.startswith("Which office are you in?")

    model.script("chat", "Transport Layer Security.")
    model.script("Check", {"rests_on": "general knowledge"})
    _, reply = await answer(team, "What does TLS stand for?")
    assert words(Phrase.GENERAL_KNOWLEDGE) in reply.content

    model.script("chat", "```sql\nSELECT 1 FROM (\n```")
    model.script("Check", {"rests_on": "new code"})
    _, reply = await answer(team, "Write SQL that sums a ledger")
    assert all(part in reply.content for part in (words(Phrase.NEW_CODE), "SELECT 1 FROM ("))

    about = [("describe_yourself", {})]
    model.script("chat", about, [("list_documents", {})], "There is leave.md [1].", about, about)
    for channel, is_open in [({}, True), ({"to": SHARED, "by": slack.outsider}, False)]:
        question = await team.mention("So what is it that you are able to do here?", **channel)
        await slack.user(question.user).say("What documents do you have?", question)
        await team.settle()
        can, has = (each.content for each in slack.replies(question))
        assert ("Search the web" in can, "leave.md" in has) == (is_open, is_open)
        assert "Run Python" not in can

    model.script("Check", {"answers": "part"})
    question, partial = await answer(team, f"{LEAVE} Who approves it?")
    assert not any(EXPERT in message.notified for message in slack.messages.values())

    await slack.colleague.click(partial, "Ask an expert")
    await team.told(slack.colleague, words(NOT_THE_ASKER))
    await slack.member.click(partial, "Ask an expert")
    handoff = await team.post_with(question, "Answer")
    assert EXPERT in handoff.notified

    # Going back leaves behind that hand-off, and a card that came later.
    card = await team.post_with(await slack.member.say(REGATTA, question), "Approve")
    await slack.member.click(partial, "Change question")
    await slack.member.submit(JAVA)
    await team.post_with(question, "limit of 100")
    assert handoff.buttons == card.buttons == []

    unknown = {"why": "not found", "missing": "Nothing names a caretaker."}
    model.script("chat", [("ask_a_person", unknown)])
    _, unanswered = await answer(team, "Who is the caretaker?")
    assert "Nothing names a caretaker." in unanswered.content
    assert {"Answer", "Change question", "Helpful"} <= {*unanswered.buttons}


async def test_an_edit_holds_through_a_retry_and_an_empty_result(team, slack, model):
    await team.start(openai_base_url=model.url)
    model.script("chat", [search("Jane Roe 2031 regatta harbour")])
    # The stored message has the colleague's id, and the graph's has their name.
    question, card = await team.card(f"Where do Jane Roe and <@{COLLEAGUE}> sail in the regatta?")
    model.always("Vetting", Status(400))
    await slack.approver.click(card, "Edit")
    await slack.approver.submit("2031 regatta harbour")
    failure = await team.post_with(question, "Retry")

    again = [search("regatta of J. Roe's club")]
    model.script("chat", again, again, [("ask_a_person", {"why": "not found"})])
    model.always("Vetting", None)
    await slack.member.click(failure, "Retry")
    await team.settle()
    await slack.approver.click(slack.replies(question)[-1], "Approve")
    await team.settle()

    assert slack.searches == ["2031 regatta harbour"] * 2
    assert words(Phrase.UNKNOWN) in slack.replies(question)[-1].content


async def test_a_program_gets_whole_tables_and_keeps_its_files(team, slack, model, sandboxed):
    (team.documents / "orders.csv").write_text(ORDERS)
    await team.start(openai_base_url=model.url)

    async def approve(question):
        await team.settle()
        card = slack.replies(question)[-1]
        await slack.approver.click(card, "Approve")
        await team.settle()
        return card.content, slack.replies(question)[-1].content

    model.script("chat", program("print(open('orders.csv').read().count('late'))"))
    card, reply = await approve(await team.mention("How many orders have the status late?"))
    assert "orders.csv" in card.replace("open('orders.csv')", "")
    assert "170" in reply
    assert model.of("chat")[0].sources[0]["file"] == "orders.csv"

    code = "import glob; print('found', len(glob.glob('*.txt')))"
    question = await team.mention(to_wire(f"run this ```{code}```", slack), files={"a.txt": b"a"})
    assert "found 1" in (await approve(question))[1]
    await slack.member.say(JAVA, question, files={"b.txt": b"later"})
    await slack.member.say("run it again", question)
    assert "found 1" in (await approve(question))[1]

    await slack.member.say(to_wire("run this ```print(open('c.txt').read())```", slack), question)
    await team.settle()
    await slack.approver.click(slack.replies(question)[-1], "Edit")
    await slack.approver.submit("print(open('b.txt').read().upper())")
    await team.post_with(question, "LATER")


def test_a_table_is_put_together_again_however_it_was_cut():
    rows = [[str(n), "a|b", "word " * (700 if n % 7 == 0 else n) + "end"] for n in range(40)]
    header = ["id", "pipe", "notes"]

    [table] = tables_in(split_markdown(f"Orders\n\n{pipe_table([header, *rows])}", 1_500))

    assert [*csv.reader(io.StringIO(table.as_csv().decode()))] == [header, *rows]
