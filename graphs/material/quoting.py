"""What to quote of the conversation's material, where no model can read it."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from graphs.citations import Evidence
from graphs.material.evidence import match_scores, of_attachment, of_message
from graphs.material.pointing import (
    meant,
    only_points,
    pointed_at,
    points_at_material,
    wants_summary,
)
from graphs.material.types import Material
from graphs.memory import TOPIC_LENGTH, Exchange, Memory
from graphs.research.followup import Reading, leans_back
from graphs.research.quoter import Quoter
from graphs.research.state import Attempt, Research
from graphs.steps.ask import Ask
from graphs.steps.markdown import paragraphs
from graphs.steps.phrases import Phrase
from graphs.word_rules.rules import small_talk
from infra.text import looks_like_a_question, shorten

# Shares of a question's terms, by weight. A file that came with the question needs less, since
# it is likely to be the subject.
FAIR_MATCH = 0.5
CLOSE_MATCH = 0.8


class ConversationQuoter(Quoter):
    """Quotes the conversation's own material as well as the documents."""

    async def read(self, ask: Ask) -> Reading:
        """A message may only point at someone else's, or go on from it as from a question."""
        material, text = ask.context.material, ask.turn.text
        if (question := meant(text, material)) != text:
            return await super().read(_asking(question, ask))
        above = pointed_at(material)
        if not above or only_points(above.text):
            return await super().read(ask)
        if above.forwarded or not ask.memory.last_asked:
            topic = shorten(above.text, TOPIC_LENGTH)
            said = Exchange(author=above.author, message=topic, question=topic, kind="answer")
            ask = replace(ask, memory=Memory(exchanges=[said]))
        reading = await super().read(ask)
        if reading.findings.answerable or not points_at_material(text):
            return reading
        # No document says "Is that still accurate?", but one may speak of what that is.
        theirs = await super().read(_asking(above.text, ask))
        return theirs if theirs.findings.answerable else reading

    async def find(self, ask: Ask) -> list[Evidence]:
        material, text = ask.context.material, ask.turn.text
        if not material:
            return await super().find(ask)
        if quotes := await asyncio.to_thread(own_quotes, material, text):
            return quotes
        question = meant(text, material)
        if not (documents := await super().find(ask)):
            return await asyncio.to_thread(last_resort, material, question)
        said = await asyncio.to_thread(_best, _statements(material, question), text, CLOSE_MATCH)
        # "What's the budget?" means the thread's. A fuller question is for the documents.
        return [*said, *documents[:1]] if said and leans_back(text) else [*documents, *said]

    async def write(self, ask: Ask, state: Research) -> Attempt:
        attempt = await super().write(ask, state)
        if not (attempt.answer and ask.context.material and wants_summary(ask.turn.text)):
            return attempt
        answer = paragraphs(ask.say(Phrase.CANNOT_SUMMARISE), attempt.answer)
        return attempt.model_copy(update={"answer": answer})


def _asking(question: str, ask: Ask) -> Ask:
    """A question about someone else's message does not go on from the last answer."""
    return replace(ask, turn=ask.turn.model_copy(update={"text": question}), memory=Memory())


def own_quotes(material: Material, question: str) -> list[Evidence]:
    """What is quoted in place of the documents: an attachment's answer, or an opening."""
    files = material.attachments
    new = [part for file in files if file.is_new for part in of_attachment(file)]
    message = pointed_at(material)
    if wants_summary(question):
        forwards = [each for each in material.messages if each.forwarded]
        said = [each for each in material.messages if not small_talk(each.text)]
        ends = dict.fromkeys(forwards or [*said[:1], *said[-1:]])
        latest = of_attachment(files[-1]) if files else []
        return new[:2] or [*map(of_message, ends)] or latest[:2]
    if only_points(question):
        return [] if message and not only_points(message.text) else new[:2]
    earlier = [part for file in files if not file.is_new for part in of_attachment(file)]
    return _best(new, question, FAIR_MATCH) or _best(earlier, question, CLOSE_MATCH)


def last_resort(material: Material, question: str) -> list[Evidence]:
    """What is quoted where the documents have nothing. A colleague's word ranks below theirs."""
    parts = [part for file in material.attachments for part in of_attachment(file)]
    return _best([*parts, *_statements(material, question)], question, FAIR_MATCH)


def _statements(material: Material, question: str) -> list[Evidence]:
    """What colleagues have said, the latest first, without the message that is asked about."""
    return [
        of_message(each)
        for each in reversed(material.messages)
        if each.text != question and not looks_like_a_question(each.text)
    ]


def _best(evidence: Sequence[Evidence], question: str, bar: float) -> list[Evidence]:
    scored = zip(match_scores(question, evidence), evidence, strict=True)
    score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
    return [best] if best and score > bar else []
