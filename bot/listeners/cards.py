"""A card's buttons and modals."""

from collections.abc import Callable
from functools import partial

from bot.changes import requests
from bot.listeners.interactions import Click, Handlers, InvalidField, OnClick, Submission
from bot.policy.roles import Refusal
from bot.services import Services
from bot.views import modals
from bot.views.actions import Button, Modal
from bot.views.approvals import grant
from bot.views.approvals.schema_form import Invalid, SchemaForm
from bot.views.approvals.votes import ballot
from bot.views.kit import long_input
from bot.views.kit.forms import View
from infra.approvals.ledger import Approval, Card

Form = Callable[[Card, str], View]


async def approve(services: Services, click: Click) -> None:
    await requests.vote(services, click.value, click.user)


def opens(modal: Form) -> OnClick:
    async def open_it(services: Services, click: Click) -> View:
        return await _form(services, modal, click.value, click.user)

    return open_it


async def _form(services: Services, modal: Form, id: str, user: str) -> View:
    card = await requests.decidable(services, id, user)
    if modal is modals.edit and card.call(id).decision:
        raise Refusal(requests.DECIDED_ALONE)
    return modal(card, id)


async def submit_edit(services: Services, form: Submission) -> View | None:
    try:
        await requests.vote(services, form.subject, form.user, partial(_edited_text, form=form))
    except requests.Outdated:
        return await _afresh(services, modals.edit, form)
    return None


def _grant_form(card: Card, id: str) -> View:
    return grant.form(card, ballot(card.lead))


async def submit_grant(services: Services, form: Submission) -> View | None:
    try:
        await requests.grant(
            services, form.subject, form.user, partial(grant.read, values=form.values)
        )
    except requests.Outdated:
        return await _afresh(services, _grant_form, form)
    return None


async def _afresh(services: Services, modal: Form, form: Submission) -> View:
    id = form.subject.partition(":")[0]
    return modals.outdated(await _form(services, modal, id, form.user), form.values)


async def strike(services: Services, click: Click) -> None:
    await requests.strike(services, click.value, click.user)


async def strike_grant(services: Services, click: Click) -> None:
    await requests.strike_grant(services, click.value, click.user)


async def revoke(services: Services, click: Click) -> None:
    await requests.revoke(services, click.value, click.user)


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
    reason = form.values.get("text", "").strip()
    await requests.decline(services, form.subject, form.user, "reject", reason)


async def submit_response(services: Services, form: Submission) -> None:
    await requests.decline(services, form.subject, form.user, "respond", form.required("text"))


async def confirm(services: Services, click: Click) -> None:
    await requests.confirm(services, click.value, click.user)


async def open_rewording(services: Services, click: Click) -> View:
    return modals.reword(await requests.unsent(services, click.value, click.user), click.value)


async def submit_rewording(services: Services, form: Submission) -> None:
    await requests.reword(services, form.subject, form.user, partial(_edited_text, form=form))


async def withdraw(services: Services, click: Click) -> None:
    await requests.withdraw(services, click.value, click.user)


HANDLERS = Handlers(
    clicks={
        Button.APPROVE: approve,
        Button.EDIT: opens(modals.edit),
        Button.REJECT: opens(modals.reject),
        Button.RESPOND: opens(modals.respond),
        Button.STRIKE: strike,
        Button.GRANT: opens(_grant_form),
        Button.STRIKE_GRANT: strike_grant,
        Button.REVOKE: revoke,
        Button.CONFIRM: confirm,
        Button.REWORD: open_rewording,
        Button.WITHDRAW: withdraw,
    },
    submissions={
        Modal.EDIT: submit_edit,
        Modal.GRANT: submit_grant,
        Modal.REWORD: submit_rewording,
        Modal.REJECT: submit_rejection,
        Modal.RESPOND: submit_response,
    },
)
