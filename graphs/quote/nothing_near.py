"""What quote mode says where it has nothing to quote."""

from graphs.quote.followup import last_answered
from graphs.quote.quoter import Found, Quoter, taken_as, ways_on
from graphs.state.evidence import Evidence, documents_of
from graphs.state.turn import Reply
from graphs.steps import replies
from graphs.steps.step import Step
from graphs.text.phrases import Phrase
from infra.knowledge.indexing.passages import PLACE_SEPARATOR
from infra.text import Language, language_of, looks_like_a_question
from infra.text.terms import keywords, share_found

_MOST_HEADINGS = 3


async def in_place_of_a_card(step: Step, asked: str, quoter: Quoter) -> Reply | None:
    """Where the web is not the likely next step, no approver or expert is troubled unasked."""
    ways, earlier = ways_on(step, asked), last_answered(step.memory)
    if any(each.is_new and not each.partly for each in step.context.thread.unread):
        unread = step.say(Phrase.NOTHING_READ)
        return replies.compose(step, "unknown" if asked else "chat", unread, ways_on=ways)
    # A thread often opens with bare keywords, but goes on in sentences.
    if not (asked and looks_like_a_question(asked)) and (earlier or len(keywords(asked)) < 2):
        # After a quote, its own buttons stand just above.
        remark = step.say(Phrase.REMARK if earlier or not asked else Phrase.NOTHING_NEAR)
        return replies.compose(step.asking(""), "chat", remark, ways_on=[] if earlier else ways)
    languages = await _languages(step, quoter)
    if languages and language_of(asked) not in languages:
        return replies.compose(step, "unknown", step.say(Phrase.OTHER_LANGUAGE), ways_on=ways)
    return None


async def why_nothing(step: Step, found: Found, quoter: Quoter) -> tuple[list[str], list[str]]:
    """Plain sentences for the card or the hand-off, and references to what they name."""
    why = [taken_as(step, found.question)]
    if found.findings and found.findings.is_partial:
        why.append(step.say(Phrase.INDEX_PARTIAL))
    if files := ", ".join(file.name for file in step.context.thread.attachments):
        why.append(step.say(Phrase.NOT_IN_FILES, files=files))
    if language_of(found.asked) == "ko" and "en" in await _languages(step, quoter):
        why.append(step.say(Phrase.OTHER_LANGUAGE))
    words = keywords(" ".join(await quoter.closeness.weighty_words(found.asked)))
    passages = found.findings.passages if found.findings and words else []
    headed = {
        heading: Evidence.from_passage(each)
        for each in passages
        if each.document_id
        and share_found(words, heading := each.place.rpartition(PLACE_SEPARATOR)[2] or each.title)
    }
    nearest = [*headed][:_MOST_HEADINGS]
    if nearest:
        headings = ", ".join(f"“{each}” ({headed[each].name})" for each in nearest)
        why.append(step.say(Phrase.NEAREST_HEADINGS, headings=headings))
    return [*filter(None, why)], documents_of([headed[each] for each in nearest])


async def _languages(step: Step, quoter: Quoter) -> set[Language]:
    """Those of the documents, where a search cannot cross from one to another."""
    if quoter.closeness.crosses_languages:
        return set()
    return await quoter.library.documents.languages(step.turn.scope)
