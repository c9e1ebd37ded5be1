"""A card's buttons and modals. Each loads the request by its id and checks who is acting."""

from collections.abc import Callable

from bot.listeners.interactions import Click, Handlers, InvalidField, OnClick, Submission, TooLate
from bot.policy import Refusal
from bot.services import Services
from bot.slack.client import SlackError
from bot.views import card, long_input, modals
from bot.views.actions import Button, Modal
from bot.views.forms import View
from infra.approvals import ledger
from infra.approvals.ledger import Approval
from infra.approvals.types import Decision
from infra.conversations import audit


async def approve(services: Services, click: Click) -> None:
    approval = await _decidable(services, click.value, click.user)
    await _decide(services, approval, click.user, "approve")


def opens(modal: Callable[[Approval], View]) -> OnClick:
    async def open_it(services: Services, click: Click) -> View:
        return modal(await _decidable(services, click.value, click.user))

    return open_it


async def submit_edit(services: Services, form: Submission) -> None:
    approval = await _decidable(services, form.subject, form.user)
    asked = approval.request.action.text
    text = long_input.edited(asked, form.values)
    if problem := approval.spec.problem_with(text):
        raise InvalidField(long_input.FIRST_FIELD, problem)
    if text == asked:
        await _decide(services, approval, form.user, "approve")
    else:
        await _decide(services, approval, form.user, "edit", text)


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
        raise TooLate(f"{card.standing(approval)} Your click changed nothing.")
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
        reason = "Only the person who asked can do that."
        await ledger.record(services.db, approval, "refused", user, reason)
        raise Refusal(reason)
    return approval


async def _decide(
    services: Services, approval: Approval, user: str, decision: Decision, note: str = ""
) -> None:
    name = (await services.directory.person(user)).name
    if not await ledger.decide(services.db, approval.id, decision, by=user, name=name, note=note):
        # Either another decision won, or the time is up and the janitor has yet to notice.
        await ledger.decide(services.db, approval.id, "expired", by=audit.SYSTEM)
        await _undecided(services, approval.id, user)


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
