"""Answer a channel's question directly as well, where its asker's own documents do better."""

import structlog

from bot.services import Services
from bot.slack.client import SlackError
from bot.turns.direct import ask_directly, can_ask_directly
from bot.turns.sensitive import sensitive_among
from bot.views import direct as view
from graphs.conversation import Finished, Paused, Position
from infra.conversations.turns.inbox import InboxRow
from infra.errors import VouchError
from infra.knowledge.search.access import Access
from infra.knowledge.store.references import references
from infra.knowledge.types import Scope
from infra.postgres.database import DatabaseUnavailable, Session

log = structlog.get_logger()


async def answer_directly_too(
    services: Services, session: Session, turn: InboxRow, scope: Scope, position: Position
) -> None:
    """The thread has its own reply by now, and nothing that happens here may show there."""
    match position:
        case Finished(reply=reply) if reply.kind in ("answer", "unknown", "handoff"):
            question, is_answered = reply.question or turn.text, reply.kind == "answer"
        case Paused():
            question, is_answered = turn.text, False
        case _:
            return
    shared, own = Access(session, scope), scope.model_copy(update={"person": turn.author})
    if not (can_ask_directly(turn) and turn.kind != "search" and await shared.is_wider(own)):
        return
    try:
        found = await services.library.search(question, own)
        best = found.passages[:1] if is_answered else found.passages
        held = [reference for each in best for reference in references(each.document_id)]
        is_better = found.answerable and await shared.lost(held)
        if is_better and not await sensitive_among(services, [question]):
            await ask_directly(services, session, turn, view.own_documents())
    except DatabaseUnavailable:
        raise
    except (VouchError, SlackError) as error:
        log.warning("own_documents_not_searched", reason=type(error).__name__)
