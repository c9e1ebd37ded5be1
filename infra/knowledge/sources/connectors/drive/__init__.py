"""A Google Drive folder or shared drive, with Docs, Sheets and Slides."""

import re
from collections.abc import AsyncGenerator
from functools import partial

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.sources.changes import Change, Event, Extent, Listing, Readers, Removed
from infra.knowledge.sources.connectors.api import Api, RequestFailed
from infra.knowledge.sources.connectors.drive.client import open_directory, open_drive
from infra.knowledge.sources.connectors.drive.directory import Directory
from infra.knowledge.sources.connectors.drive.folder import ALL_DRIVES, GOOGLE, Folder, Item
from infra.knowledge.sources.connectors.service import (
    RESTRICTED,
    RIGHTS_UNKNOWN,
    Service,
    date_of,
    if_readable,
)
from infra.knowledge.sources.location import web_address
from infra.knowledge.sources.media_types import filename_for
from infra.knowledge.sources.rights import Group, Items
from infra.readers.document import Document, Section, Unreadable
from infra.text import clean
from infra.text.catalogue import mark
from infra.text.decoding import decode

_OFFICE = "application/vnd.openxmlformats-officedocument."
_EXPORTS = {
    f"{GOOGLE}document": f"{_OFFICE}wordprocessingml.document",
    f"{GOOGLE}spreadsheet": f"{_OFFICE}spreadsheetml.sheet",
    f"{GOOGLE}presentation": f"{_OFFICE}presentationml.presentation",
}


def spell(address: str) -> str:
    url = web_address(address)
    found = re.search(r"/folders/([\w-]+)/?$", url.path)
    if not found:
        raise VouchError(
            "Paste the address of a Drive folder or shared drive, such as "
            "https://drive.google.com/drive/folders/1AbC."
        )
    return f"https://drive.google.com/drive/folders/{found[1]}"


async def changes(listing: Listing) -> AsyncGenerator[Event]:
    async with open_drive(listing.settings, listing.guard) as api:
        folder = await Folder.find(api, listing)
        if not listing.mirror:
            yield Readers(folder.reader_ids)
        yield Extent(folder.address)
        reasons: dict[str, str | None] = {}
        async for item in folder.walk():
            reason = None
            if not listing.mirror:
                reason = reasons.get(item.parent) or await _why_closed(folder, item)
            if reason:
                reasons[item.id] = reason
                # Its name may be the secret.
                yield Removed(item.id, reason, f"item {item.id}")
            elif not item.is_folder:
                yield _change(api, item)


async def rights(listing: Listing) -> AsyncGenerator[Items | Group]:
    """Drive tells all of a file's readers at once, inherited ones too, so they are one set."""
    settings, guard = listing.settings, listing.guard
    async with open_drive(settings, guard) as api, open_directory(settings, guard) as admin:
        folder, directory, readers = await Folder.find(api, listing), Directory(admin), {}
        limits = await _limits(folder, directory, settings.drive_user)
        async for item in folder.walk():
            # A folder's are asked for too, since what it holds may simply inherit them.
            if (permissions := await folder.permissions(item)) and not item.is_folder:
                readers[item.id] = frozenset([directory.admitted_by(permissions), *limits])
        yield Items(readers)
        async for group in directory.groups():
            yield group


async def _limits(folder: Folder, directory: Directory, user: str | None) -> list[frozenset[str]]:
    """A shared drive's restrictions override its files' shares, which stay listed."""
    if (restrictions := await folder.restrictions()) is None:
        # Vouch got in as no member. As a service account, it also got in as an outsider.
        restrictions = {"domainUsersOnly": bool(user)}
    limits = []
    if restrictions.get("driveMembersOnly"):
        limits.append(directory.admitted_by(await folder.members()))
    if restrictions.get("domainUsersOnly"):
        limits.append(await directory.colleagues_of(user))
    return limits


async def _why_closed(folder: Folder, item: Item) -> str | None:
    if (is_open := await folder.is_as_open_as_root(item)) is None:
        return RIGHTS_UNKNOWN
    return None if is_open else RESTRICTED


def _change(api: Api, item: Item) -> Change | Removed:
    file = item.file
    format = _EXPORTS.get(file["mimeType"])
    if not format and file["mimeType"].startswith(GOOGLE):
        kind = file["mimeType"].removeprefix(GOOGLE)
        return Removed(item.id, mark("unsupported type ({what})", what=kind), item.path)
    # A shared drive owns its files.
    [author, *_] = file.get("owners") or [file.get("lastModifyingUser") or {}]
    change = Change(
        id=item.id,
        name=item.path,
        title=file["name"] if format else None,
        content=partial(_content, api, item, format),
        # Drive shows a file by its type, so people take the extension off its name.
        filename=filename_for(file["name"], format or file["mimeType"]),
        version=file["version"],
        date=date_of(file["modifiedTime"]),
        link=file["webViewLink"],
        address=item.address,
        author=author.get("displayName"),
        owner=author.get("emailAddress"),
    )
    return if_readable(change, None if format else int(file.get("size", 0)))


async def _content(api: Api, item: Item, format: str | None) -> bytes | Document:
    """An export holds the pictures, which take an illustrated document past Google's limit."""
    path = f"drive/v3/files/{item.id}"
    if not format:
        return await api.download(path, {"alt": "media", **ALL_DRIVES})
    if (data := await _export(api, path, format)) is not None:
        return data
    if "spreadsheet" in format or not (data := await _export(api, path, "text/plain")):
        raise Unreadable(mark("larger than the 10 MB that Google exports; split it"))
    warning = mark("too large to export whole, so it is read without headings and tables' columns")
    return Document(item.file["name"], [Section((), clean(decode(data)))], warning)


async def _export(api: Api, path: str, format: str) -> bytes | None:
    try:
        return await api.download(f"{path}/export", {"mimeType": format})
    except RequestFailed as error:
        if error.status != 413:
            raise
        return None


async def check(settings: Settings) -> str | None:
    if not settings.drive_key_file:
        return None
    async with open_drive(settings, None) as api:
        user = (await api.json("drive/v3/about", {"fields": "user"}))["user"]
    return f"signed in as {user['emailAddress']}. Share folders with that address."


SERVICE = Service(
    "Google Drive",
    changes,
    spell,
    hosts=r"drive\.google\.com",
    self_hosted=False,
    check=check,
    rights=rights,
)
