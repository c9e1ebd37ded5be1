"""Deciding a card. It is loaded by the id of a call, and whoever is refused is audited."""

from collections.abc import Callable

from bot.changes import TooLate
from bot.policy.approvers import quorum_of
from bot.policy.grants import may_revoke
from bot.policy.roles import NOT_THE_ASKER, Refusal
from bot.services import Services
from bot.slack.client import SlackError
from bot.turns.running.leak_warnings import warnings_for
from bot.views.approvals.votes import ballot, standing
from infra.approvals import grants, ledger, votes
from infra.approvals.grants import Terms
from infra.approvals.ledger import Approval, Card
from infra.approvals.types import Decision
from infra.approvals.votes import Rewording
from infra.conversations import audit
from infra.text.catalogue import mark, tr

_EDITED_MEANWHILE = mark("The request was edited meanwhile. Please read it again, then decide.")
VOID = mark("This card is from before a restore. Please decide on the newer one.")
_VOTED = mark("Your approval is already counted. It takes someone else now.")
_NO_RESPONSE = mark("This request takes several people, so one person cannot answer in its place.")
DECIDED_ALONE = mark("That call has been decided already. The rest of its card is still open.")


class Outdated(Refusal):
    """The card has changed since that button or form was drawn."""


async def vote(
    services: Services, cast: str, user: str, edit: Callable[[Approval], str] | None = None
) -> None:
    """Approve the card that the ballot was drawn for, or what `edit` makes of its call."""
    card, call = await _as_shown(services, cast, user)
    if edit and (text := edit(call)) != call.action.text:
        await _decide(services, card, call, user, "edit", text)
    elif not (edit and card.is_batch):
        await _decide(services, card, call, user, "approve")


async def grant(
    services: Services, cast: str, user: str, read: Callable[[Approval], Terms]
) -> None:
    card, call = await _as_shown(services, cast, user)
    if not card.is_grantable:
        raise await _refusal(services, call, user, mark("This cannot be allowed for a thread."))
    terms = read(call)
    # To propose what is proposed already is to agree with it.
    is_new = not call.grant_terms or terms.model_dump_json() != call.grant_terms.model_dump_json()
    await _decide(services, card, call, user, "approve", grant=terms if is_new else None)


async def revoke(services: Services, id: str, user: str) -> None:
    if not (held := await grants.get(services.db, id)):
        raise TooLate("That grant has ended already.")
    if not await may_revoke(services.policy, user, held):
        reason = mark("Only its asker, an approver or an admin can revoke a grant.")
        raise await services.policy.refusal(user, held.spec.name, reason)
    await grants.end(services.db, held, "revoked", by=user)


async def decline(services: Services, id: str, user: str, how: Decision, note: str) -> None:
    card = await decidable(services, id, user)
    await _decide(services, card, card.lead, user, how, note)


async def strike(services: Services, id: str, user: str) -> None:
    await decidable(services, id, user)
    name = (await services.directory.person(user)).name
    if not await votes.strike(services.db, id, by=user, name=name):
        raise await _refusal(
            services, (await _still_open(services, id, user)).lead, user, DECIDED_ALONE
        )


async def strike_grant(services: Services, id: str, user: str) -> None:
    await decidable(services, id, user)
    if not await votes.strike_grant(services.db, id, by=user):
        await _still_open(services, id, user)


async def confirm(services: Services, id: str, user: str) -> None:
    if not (await own(services, id, user)).lead.confirmed and not await votes.confirm(
        services.db, id
    ):
        await _still_open(services, id, user)


async def reword(services: Services, id: str, user: str, edit: Callable[[Approval], str]) -> None:
    """Approvers get what `edit` makes of the call, and never what it was."""
    card = await unsent(services, id, user)
    call, reworded = card.call(id), None
    if (text := edit(call)) != call.action.text:
        name = (await services.directory.person(user)).name
        reworded = Rewording(text, name, await _warnings(services, call, text))
    elif card.is_batch:
        return
    if not await votes.confirm(services.db, id, reworded):
        await ledger.expire_due(services.db)
        await unsent(services, id, user)


async def unsent(services: Services, id: str, user: str) -> Card:
    card = await own(services, id, user)
    if card.lead.confirmed:
        raise TooLate("The approvers have it already. You can still withdraw it.")
    return card


async def withdraw(services: Services, id: str, user: str) -> None:
    card = await own(services, id, user)
    await _decide(services, card, card.lead, user, "withdrawn")


async def decidable(services: Services, id: str, user: str) -> Card:
    card = await _undecided(services, id, user)
    try:
        # Tools that had the same approvers may have got their own since.
        for call in {call.spec.name: call for call in card.open}.values():
            await services.policy.require_decider(user, call)
        if not card.lead.confirmed:
            raise Refusal("The asker has not sent this request to the approvers yet.")
    except (Refusal, SlackError) as error:
        reason = str(error) if isinstance(error, Refusal) else "Slack could not confirm the role."
        await ledger.record(services.db, card.lead, "refused", user, reason)
        raise
    return card


async def own(services: Services, id: str, user: str) -> Card:
    card = await _undecided(services, id, user)
    if user != card.lead.asker:
        raise await _refusal(services, card.lead, user, NOT_THE_ASKER)
    return card


async def _as_shown(services: Services, cast: str, user: str) -> tuple[Card, Approval]:
    id = cast.partition(":")[0]
    card = await decidable(services, id, user)
    call = card.call(id)
    if call.decision or cast != ballot(call):
        if card.lead.restored and not card.lead.revised_by:
            raise await _refusal(services, call, user, VOID)
        await ledger.record(services.db, call, "refused", user, _EDITED_MEANWHILE)
        raise Outdated(_EDITED_MEANWHILE)
    return card, call


async def _undecided(services: Services, id: str, user: str) -> Card:
    card = await ledger.card_of(services.db, id)
    if card is None:
        await audit.record(services.db, "refused", actor=user, action="", text="unknown request")
        raise Refusal("This request no longer exists, so your click did nothing.")
    if not card.open:
        await ledger.record(
            services.db, card.lead, "refused", user, f"already {card.lead.decision}"
        )
        raise TooLate(f"{standing(card)} {tr('Your click changed nothing.')}")
    return card


async def _still_open(services: Services, id: str, user: str) -> Card:
    """The time may be up with the janitor yet to notice, or another decision may have won."""
    await ledger.expire_due(services.db)
    return await _undecided(services, id, user)


async def _refusal(services: Services, approval: Approval, user: str, reason: str) -> Refusal:
    await ledger.record(services.db, approval, "refused", user, reason)
    return Refusal(reason)


async def _warnings(services: Services, approval: Approval, text: str) -> list[str]:
    """Whoever votes next is warned of what a new text holds. A guest learns no internal name."""
    is_member = await services.policy.is_trusted_person(approval.asker)
    return await warnings_for(approval.spec, text, services.glossary if is_member else None)


async def _decide(
    services: Services,
    card: Card,
    call: Approval,
    user: str,
    decision: Decision,
    note: str = "",
    grant: Terms | None = None,
) -> None:
    quorum = max(call.quorum, *(quorum_of(services.settings, spec.name) for spec in card.tools))
    warnings = call.warnings
    if decision == "edit" and (quorum > 1 or card.is_batch):
        warnings = await _warnings(services, call, note)
    if await votes.decide(
        services.db,
        call.id,
        decision,
        by=user,
        name=(await services.directory.person(user)).name,
        note=note,
        revision=call.revision,
        quorum=quorum,
        warnings=warnings,
        self_approval=services.settings.self_approval,
        grant=grant,
    ):
        return
    now = (await _still_open(services, call.id, user)).lead
    if decision != "respond" and now.revision != call.revision:
        await ledger.record(services.db, now, "refused", user, _EDITED_MEANWHILE)
        raise Outdated(_EDITED_MEANWHILE)
    raise await _refusal(services, now, user, _NO_RESPONSE if decision == "respond" else _VOTED)
