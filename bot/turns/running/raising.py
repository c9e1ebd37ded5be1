"""Raise the card for a pause: which of its calls share one, who decides, and who is shown it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

import structlog

from bot.policy.approvers import quorum_of
from bot.policy.grants import has_read_restricted, in_force
from bot.services import Services
from bot.turns.running.driver import Driver, sharing_a_card
from bot.turns.running.preparation import Situation
from graphs.conversation import Paused
from infra.approvals.grants import Grant
from infra.approvals.types import ToolSpec
from infra.conversations.posts import outbox
from infra.conversations.threads import Thread
from infra.conversations.turns import inbox
from infra.conversations.turns.inbox import InboxRow
from infra.knowledge.search.access import Access
from infra.postgres.database import Session
from infra.text.catalogue import mark

log = structlog.get_logger()

_RESTRICTED = mark("something from a restricted source, so its grant does not apply")


async def raise_card(
    services: Services,
    session: Session,
    driver: Driver,
    turn: InboxRow,
    situation: Situation,
    paused: Paused,
    tools: Mapping[str, ToolSpec],
) -> None:
    policy, settings, asker = services.policy, services.settings, turn.author
    channel = Thread.from_id(turn.thread_id).channel

    def rule(tool: str) -> object:
        return {*policy.approvers(tool, channel, asker)}, quorum_of(settings, tool)

    access = Access(session, situation.scope)
    if await access.personal(paused.requests[0].documents or ()):
        # Its asker must be told before anything leaves.
        tools = {name: spec.model_copy(update={"needs_card": True}) for name, spec in tools.items()}
    requests = [
        each.model_copy(update={"documents": await access.for_sending(each.documents)})
        if each.documents
        else each
        for each in paused.requests
    ]
    paused = replace(paused, requests=requests)

    specs, warnings = sharing_a_card(paused, tools, rule), []
    first = specs[0]
    held = await in_force(policy, session, turn.thread_id) if first.grantable else []
    grant, covered = _widest(held, asker, paused, specs)
    if grant and await has_read_restricted(session, paused.requests[0], first):
        grant, warnings = None, [_RESTRICTED]

    approvers = [] if first.signs_in or grant else policy.approvers(first.name, channel, asker)
    people = await policy.needing_copies(approvers, channel) if approvers else []
    # Someone who may decide their own request needs to show it to nobody.
    decides_alone = first.signs_in or (
        asker in people and settings.self_approval and quorum_of(settings, first.name) == 1
    )
    async with session.transaction() as tx:
        await outbox.close_draft(tx, turn.thread_id)
        await inbox.reset_attempts(tx, turn.id)
        card = await driver.open_card(
            paused,
            specs[:covered] if grant else specs,
            asker,
            # The warning would confirm an outsider's guess at an internal name.
            services.glossary if situation.scope.members else None,
            approvers=approvers,
            copies=[] if decides_alone else [id for id in people if id != asker],
            private=situation.private,
            confirmed=decides_alone or not situation.private,
            grant=grant,
            warnings=warnings,
        )
    log.info("card_raised", approval_id=card.id, action=first.name, calls=len(card.calls))


def _widest(
    held: Sequence[Grant], asker: str, paused: Paused, specs: Sequence[ToolSpec]
) -> tuple[Grant | None, int]:
    """The grant that covers the most of the first calls, and how many those are."""

    def reach(grant: Grant) -> int:
        calls = zip(specs, paused.requests, strict=False)
        return len([*takewhile(bool, (grant.covers(asker, s, r.action.text) for s, r in calls))])

    best = max(held, key=reach, default=None)
    return (best, reach(best)) if best and reach(best) else (None, 0)
