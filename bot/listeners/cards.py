"""A card's buttons and modals."""

from collections.abc import Callable
from functools import partial

from bot.changes import requests
from bot.listeners.interactions import Click, Handlers, InvalidField, OnClick, Submission
from bot.services import Services
from bot.views import modals
from bot.views.actions import Button, Modal
from bot.views.approvals.schema_form import Invalid, SchemaForm
from bot.views.kit import long_input
from bot.views.kit.forms import View
from infra.approvals.ledger import Approval


async def approve(services: Services, click: Click) -> None:
    await requests.vote(services, click.value, click.user)


def opens(modal: Callable[[Approval], View]) -> OnClick:
    async def open_it(services: Services, click: Click) -> View:
        return modal(await requests.decidable(services, click.value, click.user))

    return open_it


async def submit_edit(services: Services, form: Submission) -> None:
    await requests.vote(services, form.subject, form.user, partial(_edited_text, form=form))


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
    return modals.reword(await requests.unsent(services, click.value, click.user))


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
        Button.CONFIRM: confirm,
        Button.REWORD: open_rewording,
        Button.WITHDRAW: withdraw,
    },
    submissions={
        Modal.EDIT: submit_edit,
        Modal.REWORD: submit_rewording,
        Modal.REJECT: submit_rejection,
        Modal.RESPOND: submit_response,
    },
)
