"""Importing the glossary, and settling the words that wait for an admin."""

import asyncio

from bot.listeners.interactions import Click, Handlers, Submission
from bot.services import Services
from bot.slack import files
from bot.views import glossary as view
from bot.views.actions import Button, Modal
from bot.views.forms import View
from infra import limits
from infra.conversations import audit
from infra.errors import VouchError
from infra.glossary import csv_file, pending_store, store

_ACTION = "glossary"


async def open_import(services: Services, click: Click) -> View:
    await services.policy.require_admin(click.user, _ACTION)
    return view.importing()


async def submit_import(services: Services, form: Submission) -> str:
    await services.policy.require_admin(form.user, _ACTION)
    try:
        _, content = await files.download(
            services.slack, files.attachment(form.files[0]), limits.GLOSSARY_BYTES
        )
    except files.FileUnavailable as reason:
        raise VouchError(f"I could not use the file: {reason}.") from reason
    sheet = await asyncio.to_thread(csv_file.parse, content)
    replace = form.values.get("mode") == view.REPLACE
    async with services.db.transaction() as tx:
        changes = await store.import_sheet(tx, sheet, services.glossary.rules, replace=replace)
        await audit.record(tx, "imported", actor=form.user, action=_ACTION, text=str(changes))
    unread = ", ".join(sheet.ignored_columns)
    return f"Terms: {changes}" + (f" These columns were not read: {unread}." if unread else "")


async def open_settling(services: Services, click: Click) -> View:
    await services.policy.require_admin(click.user, _ACTION)
    return view.settle(await pending_store.get(services.db, int(click.value)))


async def submit_settling(services: Services, form: Submission) -> str:
    await services.policy.require_admin(form.user, _ACTION)
    term, meaning = form.required("term"), form.values.get("meaning", "")
    async with services.db.transaction() as tx:
        waiting = await pending_store.get(tx, int(form.subject))
        entry = await pending_store.approve(tx, waiting.id, term, services.glossary.rules, meaning)
        rule = f"{waiting.word} → {entry.term}"
        await audit.record(tx, "added", actor=form.user, action=_ACTION, text=rule)
    return f"This is a rule now: {rule}"


async def dismiss(services: Services, click: Click) -> str:
    await services.policy.require_admin(click.user, _ACTION)
    async with services.db.transaction() as tx:
        waiting = await pending_store.dismiss(tx, int(click.value))
        await audit.record(tx, "dismissed", actor=click.user, action=_ACTION, text=waiting.word)
    return f"Dismissed {waiting.word}."


HANDLERS = Handlers(
    clicks={
        Button.IMPORT_GLOSSARY: open_import,
        Button.SETTLE_TERM: open_settling,
        Button.DISMISS_TERM: dismiss,
    },
    submissions={Modal.IMPORT_GLOSSARY: submit_import, Modal.SETTLE_TERM: submit_settling},
)
