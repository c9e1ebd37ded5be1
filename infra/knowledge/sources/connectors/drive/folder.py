"""All that lies under a Drive folder, and whom each thing is shared with."""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from infra.knowledge.sources.changes import Listing
from infra.knowledge.sources.connectors.api import Api, Denied, Json, RequestFailed, finding_root
from infra.knowledge.sources.connectors.drive.client import by_token, listed
from infra.knowledge.sources.connectors.service import MISSHAPEN
from infra.knowledge.sources.types import SourceGone, SourceUnavailable
from infra.text.catalogue import mark

GOOGLE = "application/vnd.google-apps."
ALL_DRIVES = {"supportsAllDrives": "true"}
_PERMISSIONS = (
    "permissions(id,type,role,domain,emailAddress,view,deleted,allowFileDiscovery,expirationTime,"
    "permissionDetails(inherited))"
)
_FIELDS = (
    "id,name,mimeType,version,modifiedTime,size,webViewLink,trashed,parents,permissionIds,"
    "owners(displayName,emailAddress),lastModifyingUser(displayName),inheritedPermissionsDisabled,"
    f"driveId,hasAugmentedPermissions,{_PERMISSIONS}"
)
_NOT_THERE = mark("That folder is in the trash, or not shared with Vouch's service account.")


@dataclass(frozen=True)
class Item:
    file: Json
    parent: str
    path: str
    address: str

    @property
    def id(self) -> str:
        return str(self.file["id"])

    @property
    def is_folder(self) -> bool:
        return bool(self.file["mimeType"] == f"{GOOGLE}folder")


class Folder:
    def __init__(self, api: Api, root: Json, address: str) -> None:
        self.address = address
        self._api = api
        self._root = Item(root, "", "", address)
        self._permissions: dict[str, list[Json] | None] = {}

    @classmethod
    async def find(cls, api: Api, listing: Listing) -> Self:
        async def file(id: str) -> Json:
            return await api.json(f"drive/v3/files/{id}", {"fields": _FIELDS, **ALL_DRIVES})

        with finding_root(_NOT_THERE):
            root = above = await file(listing.location.rpartition("/")[2])
        if root["trashed"]:
            raise SourceGone(_NOT_THERE)
        # The address holds the folders above that are in sight, since one may be a source too.
        line = [root["id"]]
        with suppress(Denied):
            while above.get("parents"):
                above = await file(above["parents"][0])
                line.insert(0, above["id"])
        folder = cls(api, root, "/".join(["drive:", *line]))
        is_told = await folder.permissions(folder._root)
        if not (is_told or (folder.reader_ids and not listing.mirror)):
            raise SourceUnavailable(
                "Google tells who may read that folder only to those who may share it: make "
                "Vouch's account an editor there, and let editors change permissions."
            )
        return folder

    @property
    def reader_ids(self) -> frozenset[str]:
        told = [each["id"] for each in self._permissions[self._root.id] or ()]
        return frozenset(told or self._root.file.get("permissionIds", ()))

    async def walk(self) -> AsyncIterator[Item]:
        """A folder comes before what it holds."""
        folders, seen = [self._root], {self._root.id}
        for folder in folders:
            # Of a folder with limited access, Vouch's account may see the name alone.
            is_limited = folder is not self._root and folder.file.get(
                "inheritedPermissionsDisabled"
            )
            with suppress(*([Denied] if is_limited else [])):
                async for file in self._children(folder.id):
                    if file["id"] not in seen:
                        seen.add(file["id"])
                        path = f"{folder.path}/{file['name']}" if folder.path else file["name"]
                        yield (
                            item := Item(file, folder.id, path, f"{folder.address}/{file['id']}")
                        )
                        folders += [item] if item.is_folder else []

    async def permissions(self, item: Item) -> list[Json] | None:
        """Those that let someone read it, inherited ones too. None if Google does not tell."""
        if item.id not in self._permissions:
            file = item.file
            found = file.get("permissions") or self._inherited(item) or await self._asked(item.id)
            self._permissions[item.id] = found and [p for p in found if _opens(p, file)]
        return self._permissions[item.id]

    async def restrictions(self) -> Json | None:
        """Its shared drive's. None if Vouch's account is no member, and so is not told."""
        if not (drive := self._root.file.get("driveId")):
            return {}
        query = {"fields": "restrictions(driveMembersOnly,domainUsersOnly)"}
        with suppress(Denied):
            found = await self._api.json(f"drive/v3/drives/{drive}", query)
            return dict(found.get("restrictions", {}))
        return None

    async def members(self) -> list[Json]:
        """The permissions of its shared drive itself."""
        found = await self._asked(self._root.file["driveId"])
        return [each for each in found or () if _opens(each, {})]

    async def is_as_open_as_root(self, item: Item) -> bool | None:
        """Whether everyone who may read the source's own folder may read this too."""
        is_limited = item.file.get("inheritedPermissionsDisabled")
        if not is_limited and self.reader_ids <= {*item.file.get("permissionIds", ())}:
            return True
        wanted = self._permissions[self._root.id]
        if not wanted or not (readers := await self.permissions(item)):
            return None
        return all(any(_covers(reader, each) for reader in readers) for each in wanted)

    def _inherited(self, item: Item) -> list[Json] | None:
        """In a shared drive, a file with no shares of its own has its folder's."""
        file, above = item.file, self._permissions.get(item.parent)
        if file.get("hasAugmentedPermissions", True) or file.get("inheritedPermissionsDisabled"):
            return None
        ids = {*file.get("permissionIds", ())}
        return above if above and all(each["id"] in ids for each in above) else None

    async def _asked(self, id: str) -> list[Json] | None:
        query = {"fields": f"nextPageToken,{_PERMISSIONS}", "pageSize": 100, **ALL_DRIVES}
        with suppress(RequestFailed, *MISSHAPEN):
            path = f"drive/v3/files/{id}/permissions"
            return [each async for each in listed(self._api, path, query, "permissions")]
        return None

    async def _children(self, id: str) -> AsyncIterator[Json]:
        query = {
            "q": f"'{id}' in parents and trashed = false",
            "fields": f"nextPageToken,incompleteSearch,files({_FIELDS})",
            "pageSize": 1_000,
            "includeItemsFromAllDrives": "true",
            **ALL_DRIVES,
        }
        async for page in self._api.pages("drive/v3/files", query, by_token):
            for file in page["files"]:
                yield file
            if page.get("incompleteSearch"):
                raise RequestFailed("Google says that its listing is incomplete", 200)


def _opens(permission: Json, file: Json) -> bool:
    """With a view, one sees only a name or a published copy."""
    if permission.get("view") or permission.get("deleted"):
        return False
    if not file.get("inheritedPermissionsDisabled") or permission["role"] in ("owner", "organizer"):
        return True
    # Only a folder marks with a view those whom limited access shuts out.
    return not all(each.get("inherited") for each in permission.get("permissionDetails") or [{}])


def _covers(wider: Json, other: Json) -> bool:
    if wider["type"] == "domain" and other.get("emailAddress", "").endswith(f"@{wider['domain']}"):
        return True
    return bool(wider["type"] == "anyone" or wider["id"] == other["id"])
