"""Deciding a request. It is loaded by its id, and whoever is refused is audited."""

from collections.abc import Callable

from bot.changes import TooLate
from bot.policy.approvers import quorum_of
from bot.policy.roles import Refusal
from bot.services import Services
from bot.slack.client import SlackError
from bot.turns.leak_warnings import warnings_for
from bot.views.approvals import card
from infra.approvals import ledger
from infra.approvals.ledger import Approval, Rewording
from infra.approvals.types import Decision
from infra.conversations import audit
from infra.text.catalogue import mark, tr

_EDITED_MEANWHILE = mark("The request was edited meanwhile. Please read it again, then decide.")
_VOID = mark("This card is from before a restore. Please decide on the newer one.")
_VOTED = mark("Your approval is already counted. It takes someone else now.")
_NO_RESPONSE = mark("This request takes several people, so one person cannot answer in its place.")


async def vote(
    services: Services, ballot: str, user: str, edit: Callable[[Approval], str] | None = None
) -> None:
    """Approve the text that the ballot was drawn for, or what `edit` makes of it."""
    approval = await decidable(services, ballot.partition(":")[0], user)
    if ballot != card.ballot(approval):
        is_void = approval.restored and not approval.edited_text
        raise await _refusal(services, approval, user, _VOID if is_void else _EDITED_MEANWHILE)
    text = edit(approval) if edit else approval.action.text
    decision: Decision = "approve" if text == approval.action.text else "edit"
    await _decide(services, approval, user, decision, text)


async def decline(services: Services, id: str, user: str, how: Decision, note: str) -> None:
    await _decide(services, await decidable(services, id, user), user, how, note)


async def confirm(services: Services, id: str, user: str) -> None:
    if not (await _own(services, id, user)).confirmed and not await ledger.confirm(services.db, id):
        await _undecided(services, id, user)


async def reword(services: Services, id: str, user: str, edit: Callable[[Approval], str]) -> None:
    """Send approvers what `edit` makes of the request, and never what it was."""
    approval = await unsent(services, id, user)
    reworded = None
    if (text := edit(approval)) != approval.action.text:
        name = (await services.directory.person(user)).name
        reworded = Rewording(text, name, await _warnings(services, approval, text))
    if not await ledger.confirm(services.db, id, reworded):
        await ledger.expire(services.db, id)
        await unsent(services, id, user)


async def unsent(services: Services, id: str, user: str) -> Approval:
    approval = await _own(services, id, user)
    if approval.confirmed:
        raise TooLate("The approvers have it already. You can still withdraw it.")
    return approval


async def withdraw(services: Services, id: str, user: str) -> None:
    await _decide(services, await _own(services, id, user), user, "withdrawn")


async def decidable(services: Services, id: str, user: str) -> Approval:
    approval = await _undecided(services, id, user)
    try:
        await services.policy.require_decider(user, approval)
        if not approval.confirmed:
            raise Refusal("The asker has not sent this request to the approvers yet.")
    except (Refusal, SlackError) as error:
        reason = str(error) if isinstance(error, Refusal) else "Slack could not confirm the role."
        await ledger.record(services.db, approval, "refused", user, reason)
        raise
    return approval


async def _undecided(services: Services, id: str, user: str) -> Approval:
    approval = await ledger.get(services.db, id)
    if approval is None:
        await audit.record(services.db, "refused", actor=user, action="", text="unknown request")
        raise Refusal("This request no longer exists, so your click did nothing.")
    if approval.decision:
        await ledger.record(services.db, approval, "refused", user, f"already {approval.decision}")
        raise TooLate(f"{card.standing(approval)} {tr('Your click changed nothing.')}")
    return approval


async def _own(services: Services, id: str, user: str) -> Approval:
    approval = await _undecided(services, id, user)
    if user != approval.asker:
        raise await _refusal(
            services, approval, user, mark("Only the person who asked can do that.")
        )
    return approval


async def _refusal(services: Services, approval: Approval, user: str, reason: str) -> Refusal:
    await ledger.record(services.db, approval, "refused", user, reason)
    return Refusal(reason)


async def _warnings(services: Services, approval: Approval, text: str) -> list[str]:
    """Whoever votes next is warned of what a new text holds. A guest learns no internal name."""
    is_member = await services.policy.is_trusted_person(approval.asker)
    return await warnings_for(approval.spec, text, services.glossary if is_member else None)


async def _decide(
    services: Services, approval: Approval, user: str, decision: Decision, note: str = ""
) -> None:
    quorum = max(approval.quorum, quorum_of(services.settings, approval.spec.name))
    warnings = approval.warnings
    if decision == "edit" and quorum > 1:
        warnings = await _warnings(services, approval, note)
    if await ledger.decide(
        services.db,
        approval.id,
        decision,
        by=user,
        name=(await services.directory.person(user)).name,
        note=note,
        revision=approval.revision,
        quorum=quorum,
        warnings=warnings,
        self_approval=services.settings.self_approval,
    ):
        return
    # The time may be up with the janitor yet to notice, or another decision may have won.
    await ledger.expire(services.db, approval.id)
    now = await _undecided(services, approval.id, user)
    if decision == "respond":
        raise await _refusal(services, now, user, _NO_RESPONSE)
    was_edited = now.revision != approval.revision
    raise await _refusal(services, now, user, _EDITED_MEANWHILE if was_edited else _VOTED)
