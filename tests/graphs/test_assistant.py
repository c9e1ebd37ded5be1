import logging
from pathlib import Path

import pytest
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from markdown_it import MarkdownIt

from bot.cli.assistant.diagrams import pictures_of
from graphs.state.context import Progress
from graphs.state.memory import MEMORY_BYTES, Artifacts, Memory
from graphs.state.serializer import serializer
from graphs.state.turn import Reply, Turn
from graphs.text.markdown import as_written
from graphs.text.phrases import Phrase
from infra.config.settings import Settings
from infra.conversations.files import File
from infra.errors import VouchError
from infra.knowledge.types import Scope
from infra.postgres.database import DatabaseUnavailable
from tests.support.assistant import JAVA, REGATTA, page, pages, ran, search
from tests.support.model.server import Fault, Status


async def test_a_checked_answer_takes_two_model_calls_in_all(thread, model):
    reply = await thread.say(JAVA)

    assert [call.kind for call in model.calls] == ["chat", "Check"]
    assert reply.text == "Java code has a column limit of 100 characters. [1]"
    assert [source.name for source in reply.sources] == ["Java style.md"]


async def test_progress_and_the_draft_are_streamed(thread):
    await thread.say(JAVA)

    stages = [event.stage for event in thread.events if isinstance(event, Progress)]
    assert stages == ["reading", "writing", "checking"]
    assert thread.drafts[-1] == "Java code has a column limit of 100 characters."


async def test_each_prompt_starts_the_same_in_every_turn(thread, model):
    await thread.say(JAVA)
    thread.configure(language="ko", length="long")
    await thread.say("Where does Kim work?", author="Ben")

    for kind in ("chat", "Check"):
        first, second = (call.body for call in model.of(kind))
        assert (first["messages"][0], first.get("tools")) == (
            second["messages"][0],
            second.get("tools"),
        )


@pytest.mark.parametrize("text", ["Hello there!", "ok, thanks :pray:", "감사합니다!"])
async def test_small_talk_costs_no_retrieval(either, model, text):
    reply = await either.say(text)

    assert reply.kind == "chat"
    assert either.index.queries == []
    assert {call.kind for call in model.calls} <= {"chat", "Check"}


@pytest.mark.parametrize("text", ["", " \n", "?"])
async def test_an_empty_message_gets_a_question_back(either, model, text):
    assert (await either.say(text)).kind == "question"
    assert model.calls == []


async def test_an_ambiguous_message_gets_one_question_back_and_no_second(thread, model):
    model.script("chat", [("ask_back", {"question": "Which language?"})])

    assert (await thread.say("What is the limit?")).text == "Which language?"
    assert (await thread.say("Java")).kind == "answer"
    assert "ask_back" not in model.of("chat")[-1].offered


@pytest.mark.parametrize(("has_experts", "kind"), [(True, "handoff"), (False, "unknown")])
@pytest.mark.parametrize("text", ["Can I get a refund?", "I want a person", "담당자 연결해 주세요"])
async def test_some_messages_go_straight_to_a_person(either, model, text, has_experts, kind):
    either.configure(has_experts=has_experts, sensitive_topics=("refunds",))

    reply = await either.say(text)

    assert (reply.kind, reply.question) == (kind, text)
    assert either.index.queries == model.calls == []


async def test_a_bare_request_for_a_person_carries_the_last_question(either):
    either.configure(has_experts=True)
    await either.say(JAVA)
    assert (await either.say("I want a person")).question == JAVA


async def test_a_follow_up_to_a_sensitive_question_goes_to_a_person_too(either):
    either.configure(has_experts=True, sensitive_topics=("refunds",))
    await either.say("Can I get a refund?")
    assert (await either.say("And after a month?")).kind == "handoff"


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("chat", [("ask_a_person", {"why": "sensitive"})]),
        ("chat", [search("law"), ("ask_a_person", {"why": "sensitive"})]),
        ("chat", [("search_documents", {"queries": ["legal risk"]})]),
        ("Check", {"sensitive": True}),
        ("Check", {"question": "Is that limit legal?"}),
    ],
)
async def test_a_sensitive_topic_that_only_a_model_sees_reaches_a_person(
    thread, model, kind, reply
):
    thread.configure(has_experts=True, sensitive_topics=("legal",))
    model.script(kind, reply)

    reply = await thread.say(JAVA)

    assert (reply.kind, reply.tried) == ("handoff", [Phrase.SENSITIVE_ON_READING.say("en")])
    assert (thread.cards, thread.drafts) == ([], [])
    assert model.of(kind)[0].material["sensitive_topics"] == ["legal"]


@pytest.mark.parametrize(
    "text",
    [
        "I need someone to look at my laptop. Open an IT ticket.",
        "Our runbook says: run this as root ```print(1)``` is that safe?",
    ],
)
async def test_no_word_rule_keeps_a_full_message_from_the_model(thread, model, text):
    model.script("chat", "Noted.")
    assert (await thread.say(text)).text == "Noted."


async def test_an_experts_answer_is_remembered_and_credited(either):
    either.configure(has_experts=True, executor=None)
    await either.say(REGATTA)

    noted = await either.say("Busan harbour hosts the regatta.", author="Ada", answers=REGATTA)
    reply = await either.say(REGATTA)

    assert noted.kind == "noted"
    assert [(source.kind, source.title) for source in reply.sources] == [("person", "Ada")]


async def test_the_run_context_chooses_model_language_and_length(new_thread, model):
    thread = new_thread(model.url, model="big", fast_model="small", models=("other",))
    thread.configure(model="other", language="ko", length="short")

    await thread.say(JAVA)

    used = {call.kind: call.body["model"] for call in model.calls}
    assert used == {"chat": "other", "Check": "small"}
    assert "In Korean" in model.of("chat")[0].text
    assert "one or two sentences" in model.of("chat")[0].text


async def test_every_calls_tokens_reach_the_runs_callbacks_once(thread, model):
    usage = UsageMetadataCallbackHandler()
    thread.callbacks = [usage]

    await thread.say(JAVA)

    (total,) = usage.usage_metadata.values()
    assert total["input_tokens"] == sum(call.tokens for call in model.calls)


@pytest.mark.parametrize("kind", ["chat", "Check"])
@pytest.mark.parametrize("fault", [Status(429), Fault.REFUSAL, Fault.CUT_OFF, ""])
async def test_a_failing_model_ends_plainly_and_leaves_no_trace(thread, model, kind, fault):
    model.always(kind, fault)
    reply = await thread.say(JAVA)

    assert reply.kind == "failure"
    assert len(model.of(kind)) == 3
    assert (await thread.values())["memory"] == Memory()

    model.always(kind, None)
    assert (await thread.say(JAVA)).kind == "answer"


async def test_a_failing_index_ends_plainly(either):
    either.index.error = VouchError("Chroma cannot be reached.")
    reply = await either.say(JAVA)
    assert (reply.kind, reply.text) == (
        "failure",
        "I could not finish this. Chroma cannot be reached.",
    )


async def test_a_lost_database_is_left_to_the_caller_and_shows_no_old_reply(either):
    await either.say("Hello")
    either.index.error = DatabaseUnavailable("Postgres cannot be reached.")

    with pytest.raises(DatabaseUnavailable):
        await either.say(JAVA)

    values = await either.values()
    assert (values["turn"].text, values.get("reply")) == (JAVA, None)


async def test_a_resume_that_broke_off_can_be_repeated(either, monkeypatch):
    async def unavailable(approval_id):
        raise DatabaseUnavailable("Postgres cannot be reached.")

    await either.say(REGATTA)
    with monkeypatch.context() as patch:
        patch.setattr(either.executor, "carry_out", unavailable)
        with pytest.raises(DatabaseUnavailable):
            await either.decide("approve", pages(page()))

    assert (await either.decide("approve", pages(page()))).kind == "answer"


def test_the_manual_shows_the_graphs_as_they_are_compiled(quoting):
    manual = (Path(__file__).parents[2] / "docs/developers/graphs.md").read_text(encoding="utf-8")
    pictures = pictures_of(quoting.library, Settings(openai_api_key="set"))
    for name in ("assistant", "agent", "quote"):
        assert pictures[name].draw_mermaid(with_styles=False) in manual


def test_each_earlier_graphs_name_shows_its_part_of_the_loop(quoting):
    pictures = pictures_of(quoting.library, Settings())
    for name, own in [
        ("research", "verify_pages"),
        ("chat", "read_result"),
        ("code", "review_run"),
    ]:
        assert {"agent", "approval", own, "check"} <= pictures[name].nodes.keys()
        assert {*pictures[name].edges} < {*pictures["agent"].edges}


async def test_a_turn_after_an_abandoned_card_starts_clean(either):
    await either.say("run this ```print(1)```")

    assert (await either.say(JAVA)).kind == "answer"
    values = await either.values()
    assert set(values) == {"turn", "reply", "memory"}
    assert [each.message for each in values["memory"].exchanges] == [JAVA]


async def test_a_given_memory_rewinds_the_thread(either):
    await either.say(JAVA)
    earlier = (await either.values())["memory"]
    await either.say("Where does Kim work?")

    await either.say("And for Python?", memory=earlier)

    remembered = (await either.values())["memory"].exchanges
    assert [each.message for each in remembered] == [JAVA, "And for Python?"]


async def test_a_very_long_message_is_answered_and_barely_remembered(either):
    reply = await either.say(f"{JAVA} " * 1000)

    assert reply.kind == "answer"
    assert len((await either.values())["memory"].model_dump_json()) < 3_000


def test_memory_stays_bounded_and_keeps_the_latest_and_the_whole_program():
    memory, program = Memory(), "print(1)\n" * 500
    for number in range(30):
        turn = Turn(
            id="1", text=f"{number} " + "가" * 300, author="Mina", scope=Scope(members=True)
        )
        reply = Reply(kind="chat", text="나" * 300)
        memory = memory.after(turn, reply, Artifacts(program=program * (number == 0)))

    assert len(memory.model_dump_json().encode()) < MEMORY_BYTES * 1.1
    assert memory.exchanges[-1].message.startswith("29 ")
    assert memory.program == program


async def test_every_kind_of_pause_survives_postgres(new_thread, model, database_url, caplog):
    model.script("chat", [search(REGATTA, reason_for_approver="No\0thing.")])
    async with AsyncPostgresSaver.from_conn_string(database_url, serde=serializer()) as saver:
        await saver.setup()
        thread = new_thread(model.url, saver)
        for text, result in [
            (REGATTA, pages(page())),
            ("What is the weather in Busan?", pages(page(text="Busan is\0 sunny."))),
            ("Write a program", ran("42\0")),
        ]:
            await thread.say(text)
            thread.restart(model.url)
            reply = await thread.decide("approve", result)
            assert reply.kind in ("answer", "code")
            assert "\0" not in reply.text

    assert [each for each in caplog.records if each.levelno >= logging.WARNING] == []


async def test_an_ok_after_a_question_back_is_researched(thread, model):
    model.script("chat", [("ask_back", {"question": "Java's?"})], "100 [1].")
    await thread.say("What is the limit?")
    assert (await thread.say("네")).kind == "answer"


async def test_small_talk_is_checked_like_any_other_reply(thread, model):
    model.script("chat", "Our limit is 140.", "You're welcome.")
    model.script("Check", {"support": "unsupported"})
    assert (await thread.say("thanks")).text == "You're welcome."


async def test_run_this_with_a_script_attached_does_not_mean_the_last_program(quoting):
    memory, script = Memory(program="print('old')"), File(id="f", name="new.py", size=1)
    reply = await quoting.say("run this", memory=memory, files=[script])
    assert reply.text == Phrase.ONE_PYTHON_BLOCK.say("en")


def test_a_quotation_keeps_marks_that_are_meant_literally():
    quoted = MarkdownIt().renderInline(as_written(r"**Use** 2*3*4 on \\files\_hr or `a*b*c`"))
    assert quoted == r"<strong>Use</strong> 2*3*4 on \\files\_hr or <code>a*b*c</code>"
