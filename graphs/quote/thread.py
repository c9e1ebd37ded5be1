"""What to quote of the thread's own content, where no model can read it."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from graphs.evidence.thread import match_scores, of_attachment, of_message
from graphs.quote.followup import Reading, leans_back
from graphs.quote.quoter import Quoter
from graphs.state.evidence import Evidence
from graphs.state.memory import TOPIC_LENGTH, Exchange, Memory
from graphs.state.thread import ThreadContent
from graphs.state.turn import Reply
from graphs.steps.step import Step
from graphs.text.phrases import Phrase
from graphs.word_rules.rules import small_talk
from graphs.word_rules.subject import (
    meant,
    only_points,
    pointed_at,
    points_at_thread,
    wants_summary,
)
from infra.text import looks_like_a_question, shorten

# Shares of a question's terms, by weight. A file that came with the question needs less, since
# it is likely to be the subject.
FAIR_MATCH = 0.5
CLOSE_MATCH = 0.8


class ConversationQuoter(Quoter):
    """Quotes the conversation's own content as well as the documents."""

    async def read(self, step: Step) -> Reading:
        """A message may only point at someone else's, or go on from it as from a question."""
        thread, text = step.context.thread, step.turn.text
        if (question := meant(text, thread)) != text:
            return await super().read(_asking(question, step))
        above = pointed_at(thread)
        if not above or only_points(above.text):
            return await super().read(step)
        if above.forwarded or not step.memory.last_asked:
            topic = shorten(above.text, TOPIC_LENGTH)
            said = Exchange(author=above.author, message=topic, question=topic, kind="answer")
            step = replace(step, memory=Memory(exchanges=[said]))
        reading = await super().read(step)
        if reading.findings.answerable or not points_at_thread(text):
            return reading
        # No document says "Is that still accurate?", but one may speak of what that is.
        theirs = await super().read(_asking(above.text, step))
        return theirs if theirs.findings.answerable else reading

    async def find(self, step: Step) -> list[Evidence]:
        thread, text = step.context.thread, step.turn.text
        if not thread:
            return await super().find(step)
        if quotes := await asyncio.to_thread(own_quotes, thread, text):
            return quotes
        question = meant(text, thread)
        if not (documents := await super().find(step)):
            return await asyncio.to_thread(last_resort, thread, question)
        said = await asyncio.to_thread(_best, _statements(thread, question), text, CLOSE_MATCH)
        # "What's the budget?" means the thread's. A fuller question is for the documents.
        return [*said, *documents[:1]] if said and leans_back(text) else [*documents, *said]

    async def answer(self, step: Step, found: Sequence[Evidence], *lead: str) -> Reply:
        if step.context.thread and wants_summary(step.turn.text):
            lead = (step.say(Phrase.CANNOT_SUMMARISE), *lead)
        return await super().answer(step, found, *lead)


def _asking(question: str, step: Step) -> Step:
    """A question about someone else's message does not go on from the last answer."""
    return replace(step, turn=step.turn.model_copy(update={"text": question}), memory=Memory())


def own_quotes(thread: ThreadContent, question: str) -> list[Evidence]:
    """What is quoted in place of the documents: an attachment's answer, or an opening."""
    files = thread.attachments
    new = [part for file in files if file.is_new for part in of_attachment(file)]
    message = pointed_at(thread)
    if wants_summary(question):
        forwards = [each for each in thread.messages if each.forwarded]
        said = [each for each in thread.messages if not small_talk(each.text)]
        ends = dict.fromkeys(forwards or [*said[:1], *said[-1:]])
        latest = of_attachment(files[-1]) if files else []
        return new[:2] or [*map(of_message, ends)] or latest[:2]
    if only_points(question):
        return [] if message and not only_points(message.text) else new[:2]
    earlier = [part for file in files if not file.is_new for part in of_attachment(file)]
    return _best(new, question, FAIR_MATCH) or _best(earlier, question, CLOSE_MATCH)


def last_resort(thread: ThreadContent, question: str) -> list[Evidence]:
    """What is quoted where the documents have nothing. A colleague's word ranks below theirs."""
    parts = [part for file in thread.attachments for part in of_attachment(file)]
    return _best([*parts, *_statements(thread, question)], question, FAIR_MATCH)


def _statements(thread: ThreadContent, question: str) -> list[Evidence]:
    """What colleagues have said, the latest first, without the message that is asked about."""
    return [
        of_message(each)
        for each in reversed(thread.messages)
        if each.text != question and not looks_like_a_question(each.text)
    ]


def _best(evidence: Sequence[Evidence], question: str, bar: float) -> list[Evidence]:
    scored = zip(match_scores(question, evidence), evidence, strict=True)
    score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
    return [best] if best and score > bar else []
