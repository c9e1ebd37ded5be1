"""What the assistant can do in a conversation, and which documents it has there."""

from graphs.evidence.library import Library
from graphs.evidence.listing import references_of
from graphs.state.turn import Reply
from graphs.steps import replies
from graphs.steps.step import Step
from graphs.text.markdown import literal
from graphs.text.phrases import Phrase
from infra.approvals.results import CODE, LINK, SEARCH
from infra.knowledge.search.inventory import Filter, Folder, inventory

LISTED_DOCUMENTS = 40


async def abilities(step: Step, library: Library, *, has_model: bool) -> Reply:
    """Only what is switched on, for this asker in this place."""
    can = []
    if step.turn.scope.members:
        can.append(step.say(Phrase.CAN_ANSWER if has_model else Phrase.CAN_QUOTE))
    if has_model:
        can.append(step.say(Phrase.CAN_WRITE))
    for name, spec in step.tools.items():
        if name in (SEARCH, CODE):
            can.append(step.say(Phrase.CAN_SEARCH if name == SEARCH else Phrase.CAN_RUN))
        elif name == LINK:
            can.append(step.say(Phrase.CAN_READ_LINKS))
        elif has_model and spec.server:
            can.append(step.say(Phrase.CAN_USE_SERVER, server=literal(spec.server)))
        elif has_model and spec.for_chat:
            can.append(step.say(Phrase.CAN_USE, tool=literal(step.translated(spec.title))))
    if step.context.has_experts:
        can.append(step.say(Phrase.CAN_HAND_OFF))
    held = await inventory(library.documents.db, Filter(), step.turn.scope, 0)
    return replies.compose(
        step,
        "chat",
        step.say(Phrase.ABILITIES if can else Phrase.NO_ABILITIES),
        "\n".join(f"- {each}" for each in dict.fromkeys(can)),
        _why_no_documents(step) if not held.total else "",
    )


async def holdings(step: Step, library: Library) -> Reply:
    """A line for each folder."""
    held = await inventory(library.documents.db, Filter(), step.turn.scope, LISTED_DOCUMENTS)
    if not held.total:
        return replies.compose(step, "chat", _why_no_documents(step))
    unnamed = held.total - sum(len(folder.documents) for folder in held.folders)
    return replies.compose(
        step.having_seen(references_of(held)),
        "chat",
        step.say(Phrase.DOCUMENTS_HERE, count=held.total),
        "\n".join(map(_line, held.folders)),
        step.say(Phrase.MORE_DOCUMENTS, count=unnamed) if unnamed else "",
    )


def _line(folder: Folder) -> str:
    titles = [
        literal(each.name if each.is_saved_answer else each.title or each.name)
        for each in folder.documents
    ]
    titles += ["…"] * (folder.count > len(titles))
    heading = folder.name and f"**{literal(folder.name)}** ({folder.count:,}): "
    return f"- {heading}{' · '.join(titles)}"


def _why_no_documents(step: Step) -> str:
    return step.say(Phrase.NO_DOCUMENTS if step.turn.scope.members else Phrase.DOCUMENTS_CLOSED)
