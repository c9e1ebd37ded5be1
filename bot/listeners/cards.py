"""A card's buttons and modals. Each loads the request by its id and checks who is acting."""

from collections.abc import Callable

from bot.approvers import quorum_of
from bot.listeners.interactions import Click, Handlers, InvalidField, OnClick, Submission, TooLate
from bot.policy import Refusal
from bot.services import Services
from bot.slack.client import SlackError
from bot.turns.exposure import warnings_for
from bot.views import card, long_input, modals
from bot.views.actions import Button, Modal
from bot.views.forms import View
from bot.views.schema_form import Invalid, SchemaForm
from infra.approvals import ledger
from infra.approvals.ledger import Approval
from infra.approvals.types import Decision
from infra.conversations import audit
from infra.text.catalogue import mark, tr

_EDITED_MEANWHILE = mark("The request was edited meanwhile. Please read it again, then decide.")
_VOTED = mark("Your approval is already counted. It takes someone else now.")
_NO_RESPONSE = mark("This request takes several people, so one person cannot answer in its place.")


async def approve(services: Services, click: Click) -> None:
    approval = await _votable(services, click.value, click.user)
    await _decide(services, approval, click.user, "approve")


def opens(modal: Callable[[Approval], View]) -> OnClick:
    async def open_it(services: Services, click: Click) -> View:
        return modal(await _decidable(services, click.value, click.user))

    return open_it


async def submit_edit(services: Services, form: Submission) -> None:
    approval = await _votable(services, form.subject, form.user)
    text = _edited_text(approval, form)
    if text == approval.action.text:
        await _decide(services, approval, form.user, "approve")
    else:
        await _decide(services, approval, form.user, "edit", text)


def _edited_text(approval: Approval, form: Submission) -> str:
    spec, shown = approval.spec, approval.action.text
    if spec.typed:
        try:
            return SchemaForm(spec, shown).read(form.values)
        except Invalid as invalid:
            raise InvalidField(*next(iter(invalid.problems.items())), invalid.problems) from None
    text = long_input.edited(shown, form.values)
    if problem := spec.problem_with(text):
        raise InvalidField(long_input.FIRST_FIELD, problem)
    return text


async def submit_rejection(services: Services, form: Submission) -> None:
    approval = await _decidable(services, form.subject, form.user)
    await _decide(services, approval, form.user, "reject", form.values.get("text", "").strip())


async def submit_response(services: Services, form: Submission) -> None:
    approval = await _decidable(services, form.subject, form.user)
    await _decide(services, approval, form.user, "respond", form.required("text"))


async def confirm(services: Services, click: Click) -> None:
    approval = await _own(services, click.value, click.user)
    if not approval.confirmed and not await ledger.confirm(services.db, approval.id):
        await _undecided(services, approval.id, click.user)


async def withdraw(services: Services, click: Click) -> None:
    await _decide(services, await _own(services, click.value, click.user), click.user, "withdrawn")


async def _undecided(services: Services, id: str, user: str) -> Approval:
    approval = await ledger.get(services.db, id)
    if approval is None:
        await audit.record(services.db, "refused", actor=user, action="", text="unknown request")
        raise Refusal("This request no longer exists, so your click did nothing.")
    if approval.decision:
        await ledger.record(services.db, approval, "refused", user, f"already {approval.decision}")
        raise TooLate(f"{card.standing(approval)} {tr('Your click changed nothing.')}")
    return approval


async def _decidable(services: Services, id: str, user: str) -> Approval:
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


async def _own(services: Services, id: str, user: str) -> Approval:
    approval = await _undecided(services, id, user)
    if user != approval.asker:
        raise await _refusal(services, approval, user, "Only the person who asked can do that.")
    return approval


async def _votable(services: Services, ballot: str, user: str) -> Approval:
    approval = await _decidable(services, ballot.partition(":")[0], user)
    if ballot != card.ballot(approval):
        raise await _refusal(services, approval, user, _EDITED_MEANWHILE)
    return approval


async def _refusal(services: Services, approval: Approval, user: str, reason: str) -> Refusal:
    await ledger.record(services.db, approval, "refused", user, reason)
    return Refusal(reason)


async def _decide(
    services: Services, approval: Approval, user: str, decision: Decision, note: str = ""
) -> None:
    quorum = max(approval.quorum, quorum_of(services.settings, approval.spec.name))
    warnings = None
    if decision == "edit" and quorum > 1:
        # Whoever votes next is warned of what the new text holds. A guest learns no internal name.
        is_member = await services.policy.is_trusted_person(approval.asker)
        warnings = await warnings_for(approval.spec, note, services.glossary if is_member else None)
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
    ):
        return
    # The time may be up with the janitor yet to notice, or another decision may have won.
    await ledger.decide(services.db, approval.id, "expired", by=audit.SYSTEM)
    now = await _undecided(services, approval.id, user)
    if decision == "respond":
        raise await _refusal(services, now, user, _NO_RESPONSE)
    was_edited = now.revision != approval.revision
    raise await _refusal(services, now, user, _EDITED_MEANWHILE if was_edited else _VOTED)


HANDLERS = Handlers(
    clicks={
        Button.APPROVE: approve,
        Button.EDIT: opens(modals.edit),
        Button.REJECT: opens(modals.reject),
        Button.RESPOND: opens(modals.respond),
        Button.CONFIRM: confirm,
        Button.WITHDRAW: withdraw,
    },
    submissions={
        Modal.EDIT: submit_edit,
        Modal.REJECT: submit_rejection,
        Modal.RESPOND: submit_response,
    },
)
