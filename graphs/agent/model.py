"""The calls that the loop makes to a model, and what goes into them."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from graphs.agent import offers, prompts
from graphs.agent.state import AgentState
from graphs.evidence.web import Vetting, of_page
from graphs.state.context import Draft
from graphs.state.evidence import numbered
from graphs.steps.step import Step
from graphs.text.citations import cited_in, without_citations
from infra import limits
from infra.approvals.results import CODE, Page
from infra.llm.failures import BadReply
from infra.llm.models import Models
from infra.text import Language

# Of the documents, the best few are enough to tell a name from its namesakes.
_KNOWN_SOURCES = 3
_LANGUAGES = {"en": "English", "ko": "Korean", None: "the language of the message"}
_LENGTHS = {
    "short": "one or two sentences",
    "normal": "a short paragraph or list",
    "long": "as much detail as is useful",
}


def prompt(task: str, step: Step, *, pictures: bool, **given: Any) -> list[BaseMessage]:
    """All that varies goes in as JSON, so that no text in it can pose as another part."""
    context, now = step.context, datetime.now(step.context.timezone)
    fields = {
        "member": ", ".join(filter(None, [step.turn.author, context.asker_title])),
        "about_the_member": context.asker_notes,
        "conversation": [
            {"from": each.author, "message": each.message, "reply": each.reply}
            for each in step.memory.exchanges
        ],
        **given,
        "files_not_read": {each.name: each.reason for each in context.thread.unread},
        "now": f"{now:%A %Y-%m-%d %H:%M %Z}",
        "message": step.turn.text,
    }
    text = _as_json({key: value for key, value in fields.items() if value})
    blocks: list[str | dict[str, Any]] = []
    for picture in context.thread.pictures if pictures else ():
        blocks.append({"type": "text", "text": _as_json({"picture": picture.name})})
        blocks.append({"type": "image_url", "image_url": {"url": picture.data_url}})
    content = [{"type": "text", "text": text}, *blocks] if blocks else text
    return [SystemMessage(task), HumanMessage(content)]


async def next_reply(
    models: Models, state: AgentState, step: Step, languages: set[Language]
) -> AIMessage:
    """A draft, or calls."""
    context = step.context

    def vet(reply: AIMessage) -> None:
        if len(reply.tool_calls) > limits.CALLS_PER_TURN:
            raise BadReply(f"Make at most {limits.CALLS_PER_TURN} calls at once.")
        for call in reply.tool_calls:
            offers.vet_call(call, step)
        for number in () if reply.tool_calls else cited_in(reply.text):
            if not 1 <= number <= len(state.evidence):
                raise BadReply(
                    f"It cited [{number}], which is not a source that you were given. "
                    "Brackets that are not citations belong in backticks."
                )

    def show(text: str) -> None:
        if text.strip():
            # Citations are left out until they are checked and renumbered.
            step.emit(Draft(without_citations(text), step.documents))

    opening, exchange = _placed(state)
    messages = prompt(
        prompts.AGENT,
        step,
        pictures=True,
        style=f"In {_LANGUAGES[context.language]}, {_LENGTHS[context.length]}, unless the member "
        "asks otherwise or a procedure needs more.",
        uncalled=prompts.UNCALLED * context.is_uncalled,
        channel_instructions=context.instructions
        and {"standing": prompts.INSTRUCTIONS, "text": context.instructions},
        sensitive_topics=context.sensitive_topics,
        document_languages=sorted(languages),
        documents="" if step.turn.scope.members else "They are closed to this conversation.",
        sources=numbered(state.evidence, opening),
        files=_files(step) if CODE in step.tools else [],
        last_program=step.memory.program,
        already_decided=state.earlier,
        left={} if state.messages else state.left,
    )
    # The check has yet to say whether the topic is one for a person.
    streams = context.shows_drafts and not context.sensitive_topics
    return await models.writer(context.model).converse(
        [*messages, *exchange],
        offers.functions(state, step),
        vet=vet,
        show=show if streams else None,
    )


async def vet_pages(
    models: Models, pages: Sequence[Page], query: str, state: AgentState, step: Step
) -> Vetting:
    numbers = range(1, len(pages) + 1)

    def rates_every_page(vetting: Vetting) -> None:
        if not {rating.number for rating in vetting.ratings} >= {*numbers}:
            raise BadReply(f"Rate each of the {len(pages)} pages by its number.")

    known = [item.text for item in state.sources(state.shown) if item.kind == "document"]
    messages = prompt(
        prompts.VET,
        step,
        pictures=False,
        known=known[:_KNOWN_SOURCES],
        pages=numbered([of_page(page) for page in pages], numbers),
        query=query,
    )
    return await models.fast.decide(Vetting, messages, vet=rates_every_page)


def _placed(state: AgentState) -> tuple[list[int], list[BaseMessage]]:
    """The sources that open the prompt, and the exchange with each other one in its result."""
    unplaced = state.shown
    exchange: list[BaseMessage] = []
    for message in reversed(state.messages):
        if isinstance(message, ToolMessage) and message.artifact:
            own = [number for number in message.artifact if number in unplaced]
            unplaced = [number for number in unplaced if number not in own]
            report = json.loads(message.text) | {"sources": numbered(state.evidence, own)}
            exchange.append(ToolMessage(_as_json(report), tool_call_id=message.tool_call_id))
        else:
            exchange.append(message)
    return unplaced, exchange[::-1]


def _files(step: Step) -> list[dict[str, str]]:
    """What a program can read, besides the `file` of a source."""
    memory = step.memory
    files = [*memory.result_files, *(memory.program_files or ()), *memory.files, *step.turn.files]
    named = {file.name: file for file in files}.values()
    return [{"name": file.name, "starts": file.preview} for file in named]


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
