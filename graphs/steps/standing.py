"""No reply cites a passage without its correction, or without saying that it is disputed."""

from graphs.state.evidence import Evidence
from graphs.state.turn import Reply
from graphs.steps import replies
from graphs.steps.step import Step
from graphs.text.citations import renumbered
from graphs.text.markdown import paragraphs
from graphs.text.phrases import Phrase
from infra.knowledge.corrections import Standing, standings


async def with_standing(reply: Reply, step: Step) -> Reply:
    passages = await standings(step.context.access.db, reply.cited)
    cited = {id for each in reply.sources if each.kind == "person" for id in each.passage_ids}
    for passage in passages.values():
        if passage.correction and passage.id not in cited:
            reply = _led_by_correction(reply, passage, step)
    disputed = {id for id, passage in passages.items() if passage.is_disputed}
    marks = "".join(f"[{s.number}]" for s in reply.sources if disputed & {*s.passage_ids})
    if not marks:
        return reply
    warning = step.say(Phrase.DISPUTED, marks=marks)
    return reply.model_copy(update={"text": paragraphs(reply.text, warning)})


def _led_by_correction(reply: Reply, passage: Standing, step: Step) -> Reply:
    correction, number = Evidence.from_correction(passage), len(reply.sources) + 1
    quote = replies.quote(step, correction, 1)
    lead = replies.compose(step, "answer", quote, evidence=[correction])
    joined = {
        "text": paragraphs(renumbered(lead.text, {1: number}), reply.text),
        "sources": [*reply.sources, correction.as_source(number)],
        "links": [*reply.links, *lead.links],
    }
    return reply.model_copy(update=joined)
