"""What a thread holds, as passages that a search ranks beside the documents."""

from collections.abc import Iterable, Sequence

from graphs.evidence.thread import of_attachment, of_message
from graphs.quote.excerpts import is_title
from graphs.quote.followup import last_answered
from graphs.state.evidence import Evidence
from graphs.state.memory import TOPIC_LENGTH, Exchange
from graphs.state.thread import Attachment
from graphs.steps.step import Step
from graphs.word_rules.rules import small_talk
from graphs.word_rules.subject import asks_again, meant, only_points, pointed_at, wants_summary
from infra.knowledge.types import Passage
from infra.text import looks_like_a_question, shorten

_ID = "thread-"


def question_of(step: Step) -> str:
    """The message or, if it names nothing, the one that it takes up. Empty if there is none."""
    text, earlier = step.prose, step.memory.last_asked
    if not only_points(text):
        return text
    if (taken := meant(text, step.context.thread)) != text:
        return taken
    again = earlier.message if earlier and asks_again(text) and brought(step) else ""
    return "" if only_points(again) else again


def gone_on_from(step: Step, asked: str) -> Exchange | None:
    """What a follow-up would follow: the last question with an answer, or someone's message."""
    earlier, above = last_answered(step.memory), pointed_at(step.context.thread)
    if asked != step.prose or any(each.text == asked for each in step.context.thread.messages):
        return None
    if above and not only_points(above.text) and (above.forwarded or not earlier):
        topic = shorten(above.text, TOPIC_LENGTH)
        return Exchange(author=above.author, message=topic, question=topic, kind="answer")
    return earlier


def held(step: Step, question: str) -> list[Evidence]:
    """Its files, its web results, its experts' answers, and what colleagues have stated."""
    thread, memory = step.context.thread, step.memory
    stated = (each for each in thread.messages if not looks_like_a_question(each.text))
    return [
        *_parts(thread.attachments),
        *(each for each in memory.results if each.kind == "web"),
        *(each.as_evidence() for each in memory.exchanges if each.kind == "noted"),
        *(of_message(each) for each in stated if each.text != question),
    ]


def brought(step: Step) -> list[Evidence]:
    """The parts of the files that came with the question, or since the last one."""
    files = step.context.thread.attachments
    return _parts(file for file in files if file.is_new or not step.memory.last_asked)


def files(step: Step) -> list[Evidence]:
    return _parts(step.context.thread.attachments)


def openings(step: Step) -> list[Evidence]:
    """What stands in for a summary: how a file begins, or how the talk began and ended."""
    thread = step.context.thread
    if not wants_summary(step.prose):
        return brought(step)
    said = [each for each in thread.messages if not small_talk(each.text)]
    ends = dict.fromkeys([each for each in said if each.forwarded] or [*said[:1], *said[-1:]])
    return brought(step) or [*map(of_message, ends)] or _parts(thread.attachments[-1:])


def passages(evidence: Sequence[Evidence]) -> list[Passage]:
    """Their position leads back to the evidence."""
    return [_passage(position, item) for position, item in enumerate(evidence)]


def holds(passage: Passage) -> bool:
    return passage.id.startswith(_ID)


def _passage(position: int, item: Evidence) -> Passage:
    # Who wrote a message, and when, is not what it is about.
    place = "" if item.kind == "message" else item.place
    return Passage(
        id=f"{_ID}{position}",
        position=position,
        source=item.kind if item.is_typed else item.name or item.title,
        title="" if item.is_typed else item.title,
        place=place,
        link=item.link,
        text=f"## {place}\n\n{item.text}" if place else item.text,
        score=0,
        is_chat=item.kind == "message",
    )


def _parts(files: Iterable[Attachment]) -> list[Evidence]:
    """A title that stands alone repeats a question's words, and answers nothing."""
    return [
        part
        for file in files
        for at, part in enumerate(of_attachment(file))
        if at or len(file.parts) == 1 or part.place or not is_title(part.text)
    ]
