"""A Google Drive folder or shared drive, with Docs, Sheets and Slides."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from functools import partial
from typing import Any

import aiohttp

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.sources.changes import Change, Event, Extent, Listing, Removed
from infra.knowledge.sources.connectors.api import Api, Denied, Json, RequestFailed, finding_root
from infra.knowledge.sources.connectors.service import (
    MISSHAPEN,
    RESTRICTED,
    RIGHTS_UNKNOWN,
    Service,
    date_of,
    if_readable,
)
from infra.knowledge.sources.guard import Guard
from infra.knowledge.sources.location import web_address
from infra.knowledge.sources.media_types import filename_for
from infra.knowledge.sources.types import SourceGone, SourceUnavailable
from infra.readers.document import Unreadable
from infra.text.catalogue import joined, mark

_GOOGLE = "application/vnd.google-apps."
_FOLDER = f"{_GOOGLE}folder"
_OFFICE = "application/vnd.openxmlformats-officedocument."
_EXPORTS = {
    f"{_GOOGLE}document": f"{_OFFICE}wordprocessingml.document",
    f"{_GOOGLE}spreadsheet": f"{_OFFICE}spreadsheetml.sheet",
    f"{_GOOGLE}presentation": f"{_OFFICE}presentationml.presentation",
}
_FIELDS = (
    "id,name,mimeType,version,modifiedTime,size,webViewLink,trashed,parents,permissionIds,"
    "inheritedPermissionsDisabled"
)
_ALL_DRIVES = {"supportsAllDrives": "true"}
_SCOPE = "https://www.googleapis.com/auth/drive.readonly"
_SETUP = mark(
    "Set VOUCH_DRIVE_KEY_FILE to a service account's JSON key. In the Google Cloud console, turn "
    "on the Drive API, make a service account and a key, and share the folder with its address."
)
_NOT_THERE = mark("That folder is in the trash, or not shared with Vouch's service account.")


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
    async with _open(listing.settings, listing.guard) as api:
        folder = Folder(api)
        with finding_root(_NOT_THERE):
            root = await folder.file(listing.location.rpartition("/")[2])
        if root["trashed"]:
            raise SourceGone(_NOT_THERE)
        yield Extent(address := await folder.address_of(root))
        async for event in folder.changes(root, address):
            yield event


class Folder:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._readers: dict[str, list[Json] | None] = {}

    async def file(self, id: str) -> Json:
        return await self._api.json(f"drive/v3/files/{id}", {"fields": _FIELDS, **_ALL_DRIVES})

    async def address_of(self, file: Json) -> str:
        """With the folders above it that are in sight, since one of those may be a source too."""
        line = [file["id"]]
        with suppress(Denied):
            while file.get("parents"):
                file = await self.file(file["parents"][0])
                line.insert(0, file["id"])
        return "/".join(["drive:", *line])

    async def changes(self, root: Json, address: str) -> AsyncIterator[Event]:
        # Each folder with its name, its address, and why all that it holds is left out.
        folders: list[tuple[str, str, str, str | None]] = [(root["id"], "", address, None)]
        seen = {root["id"]}
        for id, path, place, closed in folders:
            async for file in self._children(id, may_be_hidden=bool(closed)):
                if file["id"] in seen:
                    continue
                seen.add(file["id"])
                name, inside = path + file["name"], f"{place}/{file['id']}"
                reason = closed or await self._why_closed(file, root)
                if file["mimeType"] == _FOLDER:
                    folders.append((file["id"], f"{name}/", inside, reason))
                if reason:
                    # Its name may be the secret.
                    yield Removed(file["id"], reason, f"item {file['id']}")
                elif file["mimeType"] != _FOLDER:
                    yield self._change(file, name, inside)

    async def _children(self, id: str, *, may_be_hidden: bool) -> AsyncIterator[Json]:
        query = {
            "q": f"'{id}' in parents and trashed = false",
            "fields": f"nextPageToken,incompleteSearch,files({_FIELDS})",
            "pageSize": 1_000,
            "includeItemsFromAllDrives": "true",
            **_ALL_DRIVES,
        }
        with suppress(*([Denied] if may_be_hidden else [])):
            async for page in self._api.pages("drive/v3/files", query, _on):
                for file in page["files"]:
                    yield file
                if page.get("incompleteSearch"):
                    raise RequestFailed("Google says that its listing is incomplete", 200)

    def _change(self, file: Json, name: str, address: str) -> Change | Removed:
        format = _EXPORTS.get(file["mimeType"])
        if not format and file["mimeType"].startswith(_GOOGLE):
            kind = file["mimeType"].removeprefix(_GOOGLE)
            return Removed(file["id"], mark("unsupported type ({what})", what=kind), name)
        change = Change(
            id=file["id"],
            name=name,
            title=file["name"] if format else None,
            content=partial(self._content, file["id"], format),
            # Drive shows a file by its type, so people take the extension off its name.
            filename=filename_for(file["name"], format or file["mimeType"]),
            version=file["version"],
            date=date_of(file["modifiedTime"]),
            link=file["webViewLink"],
            address=address,
        )
        return if_readable(change, None if format else int(file.get("size", 0)))

    async def _content(self, id: str, format: str | None) -> bytes:
        if not format:
            return await self._api.download(f"drive/v3/files/{id}", {"alt": "media", **_ALL_DRIVES})
        try:
            return await self._api.download(f"drive/v3/files/{id}/export", {"mimeType": format})
        except RequestFailed as error:
            if error.status == 413:
                raise Unreadable("larger than the 10 MB that Google exports; split it") from error
            raise

    async def _why_closed(self, file: Json, root: Json) -> str | None:
        """A file is open if everyone who may read the source's own folder may read it too."""
        ids = {*root.get("permissionIds", ())}
        is_limited = file.get("inheritedPermissionsDisabled")
        if ids and not is_limited and ids <= {*file.get("permissionIds", ())}:
            return None
        wanted = await self._readers_of(root["id"])
        if not wanted or not (readers := await self._readers_of(file["id"])):
            return RIGHTS_UNKNOWN
        is_open = all(any(_covers(reader, each) for reader in readers) for each in wanted)
        return None if is_open else RESTRICTED

    async def _readers_of(self, id: str) -> list[Json] | None:
        if id not in self._readers:
            self._readers[id] = None
            fields = "nextPageToken,permissions(id,type,domain,emailAddress,view,deleted)"
            query = {"fields": fields, "pageSize": 100, **_ALL_DRIVES}
            with suppress(RequestFailed, *MISSHAPEN):
                pages = self._api.pages(f"drive/v3/files/{id}/permissions", query, _on)
                listed = [each async for page in pages for each in page["permissions"]]
                # With a view, one sees only a name or a published copy.
                self._readers[id] = [p for p in listed if not (p.get("view") or p.get("deleted"))]
        return self._readers[id]


def _covers(wider: Json, other: Json) -> bool:
    if wider["type"] == "domain" and other.get("emailAddress", "").endswith(f"@{wider['domain']}"):
        return True
    return bool(wider["type"] == "anyone" or wider["id"] == other["id"])


def _on(page: Json, query: Json) -> Json | None:
    return {"pageToken": page["nextPageToken"]} if page.get("nextPageToken") else None


def _meaning(response: aiohttp.ClientResponse, body: bytes) -> int:
    """Google answers 403 for quotas and sizes too."""
    if response.status != 403:
        return response.status
    if b"exportSizeLimitExceeded" in body:
        return 413
    if b"accessNotConfigured" in body:
        raise SourceUnavailable("Turn on the Drive API in the project of VOUCH_DRIVE_KEY_FILE.")
    return 429 if re.search(rb"(?i)(?:rate|daily)LimitExceeded", body) else 403


def _open(settings: Settings, guard: Guard | None) -> Api:
    if not settings.drive_key_file:
        raise SourceUnavailable(_SETUP)
    from google.auth.exceptions import GoogleAuthError
    from google.auth.transport.requests import Request
    from google.oauth2 import service_account

    accounts: Any = service_account.Credentials
    try:
        account = accounts.from_service_account_file(settings.drive_key_file, scopes=[_SCOPE])
    except (OSError, GoogleAuthError, *MISSHAPEN):
        problem = mark("VOUCH_DRIVE_KEY_FILE cannot be read as a key.")
        raise SourceUnavailable(joined(" ", [problem, _SETUP])) from None

    async def authorization() -> str:
        """A token lasts an hour, and a first sync may take longer."""
        try:
            if not account.valid:
                await asyncio.to_thread(account.refresh, Request())
        except GoogleAuthError:
            raise SourceUnavailable(
                "Google gave no token for the key in VOUCH_DRIVE_KEY_FILE. The key may have "
                "expired, or Google may be out of reach."
            ) from None
        return f"Bearer {account.token}"

    variable = "VOUCH_DRIVE_KEY_FILE"
    return Api(settings.drive_api_url, authorization, guard, variable=variable, meaning=_meaning)


async def check(settings: Settings) -> str | None:
    if not settings.drive_key_file:
        return None
    async with _open(settings, None) as api:
        user = (await api.json("drive/v3/about", {"fields": "user"}))["user"]
    return f"signed in as {user['emailAddress']}. Share folders with that address."


SERVICE = Service(
    "Google Drive", changes, spell, hosts=r"drive\.google\.com", self_hosted=False, check=check
)
