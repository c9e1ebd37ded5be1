"""The thread's own content as evidence, within a share of the prompt."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from graphs.state.evidence import Evidence
from graphs.state.thread import Attachment, Message, ThreadContent
from graphs.word_rules.subject import topic_terms
from infra.knowledge.search.reading import BYTES_PER_TOKEN
from infra.text.terms import terms_of

# The documents keep the rest of the budget, and whatever the thread leaves of its share.
SHARE_OF_BUDGET = 2 / 3
# A source's number, kind and keys in the prompt.
_FRAME_BYTES = 60
_LATEST_MESSAGES = 3


def of_message(message: Message) -> Evidence:
    author, sent, text, link = message.author, message.sent, message.text, message.link
    return Evidence(kind="message", title=author, place=sent, text=text, link=link)


def of_attachment(file: Attachment) -> list[Evidence]:
    return [
        Evidence(
            kind="attachment", title=file.name, place=each.place, text=each.text, link=file.link
        )
        for each in file.parts
    ]


def all_evidence(thread: ThreadContent) -> list[Evidence]:
    """Everything that can be cited, in reading order."""
    return [evidence for evidence, _ in _with_precedence(thread)]


def fits(thread: ThreadContent, budget: int) -> bool:
    """Whether one model call of `budget` tokens is given all of it."""
    return sum(map(_size, all_evidence(thread))) <= _room(budget)


def own_evidence(thread: ThreadContent, question: str, budget: int) -> list[Evidence]:
    """What fits in the thread's share of `budget` tokens, in reading order.

    Pictures, forwards and a thread's first and latest messages go in first, then the best matches.
    """
    if fits(thread, budget):
        return all_evidence(thread)
    evidence, precedence = zip(*_with_precedence(thread), strict=True)
    scores = match_scores(question, evidence)
    room, chosen = _room(budget), []
    for index in sorted(
        range(len(evidence)), key=lambda i: (precedence[i] > 0, -scores[i], precedence[i])
    ):
        if (size := _size(evidence[index])) <= room:
            room -= size
            chosen.append(index)
    return [evidence[index] for index in sorted(chosen)]


def match_scores(question: str, evidence: Sequence[Evidence]) -> list[float]:
    """The share of the question's terms that each text holds, rare terms counting most."""
    asked = topic_terms(question)
    held = [asked.intersection(terms_of(f"{e.title} {e.place} {e.text}")) for e in evidence]
    counts = Counter(term for terms in held for term in terms)
    weights = {term: math.log(2 + len(held) / (counts[term] or 1)) for term in asked}
    total = sum(weights.values()) or 1
    return [sum(weights[term] for term in terms) / total for terms in held]


def refreshed(evidence: Evidence, messages: Iterable[Message]) -> Evidence | None:
    """A message as it reads now, since checkpoints omit its text. None if it has been deleted."""
    identity = (evidence.link, evidence.link or evidence.title)
    now = (each for each in messages if (each.link, each.link or each.author) == identity)
    return next((evidence.model_copy(update={"text": each.text}) for each in now), None)


def _with_precedence(thread: ThreadContent) -> list[tuple[Evidence, float]]:
    """0 is never left out for a better match. Among equal matches, the lower goes in first."""
    count = len(thread.messages)
    ranked: list[tuple[Evidence, float]] = []
    for index, message in enumerate(thread.messages):
        age = count - index
        is_kept = message.forwarded or index == 0 or age <= _LATEST_MESSAGES
        ranked.append((of_message(message), 0 if is_kept else 2 + age / count))
    for file in thread.attachments:
        parts = enumerate(of_attachment(file))
        ranked += [(part, (1 if file.is_new else 4) + i / len(file.parts)) for i, part in parts]
    for picture in thread.pictures:
        text = "See the picture of this name."
        ranked.append(
            (Evidence(kind="attachment", title=picture.name, text=text, link=picture.link), 0)
        )
    return ranked


def _room(budget: int) -> float:
    return budget * SHARE_OF_BUDGET * BYTES_PER_TOKEN


def _size(evidence: Evidence) -> int:
    return len(f"{evidence.title}{evidence.place}{evidence.text}".encode()) + _FRAME_BYTES
