"""Importing the glossary, and settling the words that wait for an admin."""

import asyncio

from bot.listeners.interactions import Click, Handlers, Submission
from bot.services import Services
from bot.slack import files
from bot.views.actions import Button, Modal
from bot.views.admin import glossary as view
from bot.views.kit.forms import View
from infra import limits
from infra.conversations.turns.inbox import Attachment
from infra.errors import VouchError
from infra.glossary import csv_file, pending_store, store
from infra.glossary.csv_file import Sheet
from infra.glossary.spelling import tidy
from infra.postgres.database import Queries
from infra.text.catalogue import tr

_ACTION = store.ACTION


async def open_import(services: Services, click: Click) -> View:
    await services.policy.require_admin(click.user, _ACTION)
    return view.importing()


async def submit_import(services: Services, form: Submission) -> View | str:
    await services.policy.require_admin(form.user, _ACTION)
    file = files.attachment(form.files[0])
    if form.values.get("mode") == view.REPLACE:
        return await _replace(services, form.user, file, seen_version=None)
    return await _import(services, services.db, form.user, await _sheet(services, file))


async def submit_replacing(services: Services, form: Submission) -> View | str:
    await services.policy.require_admin(form.user, _ACTION)
    version, _, id = form.subject.partition(":")
    return await _replace(services, form.user, files.attachment({"id": id}), int(version))


async def _replace(
    services: Services, user: str, file: Attachment, seen_version: int | None
) -> View | str:
    """Ask first if anything would be lost, and again if the glossary has changed since."""
    sheet = await _sheet(services, file)
    async with services.db.transaction() as tx:
        version = await store.lock(tx)
        lost = await store.lost_by_replacing(tx, sheet, services.glossary.rules)
        if lost and version != seen_version:
            return view.replacing(lost, f"{version}:{file['id']}")
        return await _import(services, tx, user, sheet, replace=True)


async def _sheet(services: Services, file: Attachment) -> Sheet:
    try:
        _, content = await files.download(services.slack, file, limits.GLOSSARY_BYTES)
    except files.FileUnavailable as problem:
        raise VouchError("I could not use the file: {cause}.", cause=problem) from problem
    return await asyncio.to_thread(csv_file.parse, content)


async def _import(
    services: Services, db: Queries, user: str, sheet: Sheet, *, replace: bool = False
) -> str:
    changes = await store.import_sheet(db, sheet, services.glossary.rules, replace=replace, by=user)
    return view.imported(changes, sheet.warning)


async def open_settling(services: Services, click: Click) -> View:
    await services.policy.require_admin(click.user, _ACTION)
    return view.settle(await pending_store.get(services.db, int(click.value)))


async def submit_settling(services: Services, form: Submission) -> str:
    await services.policy.require_admin(form.user, _ACTION)
    term, meaning = form.required("term"), form.values.get("meaning", "")
    db, rules = services.db, services.glossary.rules
    waiting = await pending_store.get(db, int(form.subject))
    entry = await pending_store.approve(db, waiting.id, term, rules, meaning, by=form.user)
    return view.settled(waiting.word, entry, kept_meaning=tidy(meaning) not in ("", entry.meaning))


async def dismiss(services: Services, click: Click) -> str:
    await services.policy.require_admin(click.user, _ACTION)
    async with services.db.transaction() as tx:
        waiting = await pending_store.dismiss(tx, int(click.value))
        await store.record(tx, "dismissed", click.user, waiting.word)
    return tr("Dismissed {word}.", word=waiting.word)


HANDLERS = Handlers(
    clicks={
        Button.IMPORT_GLOSSARY: open_import,
        Button.SETTLE_TERM: open_settling,
        Button.DISMISS_TERM: dismiss,
    },
    submissions={
        Modal.IMPORT_GLOSSARY: submit_import,
        Modal.REPLACE_GLOSSARY: submit_replacing,
        Modal.SETTLE_TERM: submit_settling,
    },
)
