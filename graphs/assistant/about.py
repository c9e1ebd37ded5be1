"""What the assistant can do in a conversation, and which documents it has there."""

from graphs.steps.ask import Ask
from graphs.steps.library import Library
from graphs.steps.markdown import literal
from graphs.steps.phrases import Phrase
from graphs.turn import Reply
from infra.approvals.results import CODE, LINK, SEARCH
from infra.knowledge.search.access import references

LISTED_DOCUMENTS = 20


async def abilities(ask: Ask, library: Library, *, has_model: bool) -> Reply:
    """Only what is switched on, for this asker in this place."""
    can = []
    if ask.turn.scope.members:
        can.append(ask.say(Phrase.CAN_ANSWER if has_model else Phrase.CAN_QUOTE))
    if has_model:
        can.append(ask.say(Phrase.CAN_WRITE))
    for name, spec in ask.tools.items():
        if name in (SEARCH, CODE):
            can.append(ask.say(Phrase.CAN_SEARCH if name == SEARCH else Phrase.CAN_RUN))
        elif name == LINK:
            can.append(ask.say(Phrase.CAN_READ_LINKS))
        elif has_model and spec.server:
            can.append(ask.say(Phrase.CAN_USE_SERVER, server=literal(spec.server)))
        elif has_model and spec.for_chat:
            can.append(ask.say(Phrase.CAN_USE, tool=literal(ask.translated(spec.title))))
    if ask.context.has_experts:
        can.append(ask.say(Phrase.CAN_HAND_OFF))
    listed = await library.documents.listing(ask.turn.scope, 1) if library.documents else None
    return ask.reply(
        "chat",
        ask.say(Phrase.ABILITIES if can else Phrase.NO_ABILITIES),
        "\n".join(f"- {each}" for each in dict.fromkeys(can)),
        _why_no_documents(ask) if listed == [] or not ask.turn.scope.members else "",
    )


async def holdings(ask: Ask, library: Library) -> Reply:
    assert library.documents
    listed = await library.documents.listing(ask.turn.scope, LISTED_DOCUMENTS)
    if not listed:
        return ask.reply("chat", _why_no_documents(ask))
    total = listed[0].total
    lines = (" · ".join(map(literal, dict.fromkeys([each.title, each.name]))) for each in listed)
    return ask.having_seen(r for each in listed for r in references(each.id)).reply(
        "chat",
        ask.say(Phrase.DOCUMENTS_HERE, count=total),
        "\n".join(f"- {line}" for line in lines),
        ask.say(Phrase.MORE_DOCUMENTS, count=total - len(listed)) if total > len(listed) else "",
    )


def _why_no_documents(ask: Ask) -> str:
    return ask.say(Phrase.NO_DOCUMENTS if ask.turn.scope.members else Phrase.DOCUMENTS_CLOSED)
