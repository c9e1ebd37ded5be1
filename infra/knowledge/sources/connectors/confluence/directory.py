"""Confluence's accounts and groups, and which of them may view a space."""

import json
import re
from collections.abc import AsyncIterator, Collection
from contextlib import suppress
from urllib.parse import quote

from infra.knowledge.sources.connectors.api import Api, Denied, Json, RequestFailed
from infra.knowledge.sources.connectors.confluence.client import (
    ScopeMissing,
    by_link,
    by_offset,
    results,
)
from infra.knowledge.sources.rights import Group
from infra.knowledge.sources.types import SourceUnavailable

_USER, _GROUP = "confluence-user:", "confluence-group:"
# A space that is open to visitors is open to every account. Whether the site lets visitors in at
# all is not told, so they count for no more.
_ACCOUNTS = "confluence-accounts"
_CLASSES_OF_ALL = ("anonymous-users", "authenticated-users", "all-licensed-users")
_DEFAULT_GROUP = re.compile(r"confluence-users(-.+)?")


class Directory:
    """As Data Center serves it."""

    _USER_ID, _USER_PARAMETER, _GROUP_ID = "userKey", "key", "name"

    def __init__(self, api: Api, space: str) -> None:
        self._api = api
        self._space = space
        self._names: dict[str, str | None] = {}

    def named_in(self, restriction: Json) -> frozenset[str]:
        """One that has no id still makes the page a restricted one."""
        users, groups = (restriction["restrictions"][kind]["results"] for kind in ("user", "group"))
        return frozenset(
            [f"{_USER}{user.get(self._USER_ID, '')}" for user in users]
            + [f"{_GROUP}{group.get(self._GROUP_ID, '')}" for group in groups]
        )

    async def name_of(self, id: str) -> str | None:
        if id not in self._names:
            self._names[id] = None
            with suppress(RequestFailed):
                user = await self._api.json("rest/api/user", {self._USER_PARAMETER: id})
                self._names[id] = user.get("displayName")
        return self._names[id]

    async def viewers(self) -> frozenset[str]:
        viewers = set()
        for path in "permissions", "permissions/anonymous":
            for each in json.loads(await self._api.download(f"{self._space}/{path}")):
                operation = each["operation"]
                if (operation["operationKey"], operation["targetType"]) == ("read", "space"):
                    match each["subject"]:
                        case {"type": "user", "userKey": key}:
                            viewers.add(_USER + key)
                        case {"type": "group", "name": name}:
                            viewers.add(_GROUP + name)
                        case {"type": "anonymous"}:
                            viewers.add(_ACCOUNTS)
        return frozenset(viewers)

    async def viewers_for_mirror(self) -> frozenset[str]:
        try:
            return await self.viewers()
        except Denied as error:
            raise SourceUnavailable(
                "Confluence does not say who may view that space. On Data Center, a mirror needs "
                "release 9.1 or later, and Vouch's account must be an admin of the space."
            ) from error

    async def groups(self, wanted: set[str], recent: Collection[str]) -> AsyncIterator[Group]:
        """Those groups and their accounts. An account that is not listed as active is closed."""
        active = {_USER + user[self._USER_ID]: user async for user in self._active_users()}
        labels = await self._labels()
        accounts = {each for each in wanted if each.startswith(_USER)}
        if _ACCOUNTS in wanted:
            accounts |= {*active}
            yield Group(_ACCOUNTS, "all Confluence accounts", frozenset(active), "default")
        for group in sorted(each for each in wanted if each.startswith(_GROUP)):
            id, members = group.removeprefix(_GROUP), None
            with suppress(RequestFailed):
                users = results(self._api, self._members_path(quote(id, safe="")), {}, by_offset)
                members = frozenset([_USER + user[self._USER_ID] async for user in users])
                accounts |= members
            label = labels.get(id, id)
            yield Group(
                group, label, members, "default" if _DEFAULT_GROUP.fullmatch(label) else "group"
            )
        # Older releases give an address in a person's profile alone.
        lists_emails = any("email" in user for user in active.values())
        for account in sorted(accounts):
            if not (user := active.get(account)):
                yield Group.account(account, account.removeprefix(_USER))
            elif lists_emails or account not in recent:
                id = user.get("username") or user[self._USER_ID]
                email = user.get("email") if lists_emails else await self._email_of(user)
                yield Group.account(
                    account, f"{user.get('displayName')} ({email or id})", id, email
                )

    async def _active_users(self) -> AsyncIterator[Json]:
        async for user in results(self._api, "rest/api/user/list", {"expand": "status"}, by_offset):
            if user["status"] == "current":
                yield user

    async def _email_of(self, user: Json) -> str | None:
        with suppress(Denied):
            user = await self._api.json(f"rest/mobile/1.0/profile/{quote(user['username'])}")
        return user.get("email")

    async def _labels(self) -> dict[str, str]:
        return {}

    def _members_path(self, group: str) -> str:
        return f"rest/api/group/{group}/member"


class CloudDirectory(Directory):
    _USER_ID, _USER_PARAMETER, _GROUP_ID = "accountId", "accountId", "id"

    async def viewers(self) -> frozenset[str]:
        """A site grants by permissions, by roles, or by both while it moves to roles."""
        granted = [
            (each["principal"]["type"], each["principal"]["id"])
            async for each in self._listed(f"spaces/{self._space}/permissions")
            if each["operation"] == {"key": "read", "targetType": "space"}
        ]
        with suppress(*([Denied, ScopeMissing] if granted else [])):
            roles = self._listed("space-roles", {"space-id": self._space})
            viewing = {
                role["id"] async for role in roles if "read/space" in role["spacePermissions"]
            }
            granted += [
                (each["principal"]["principalType"].lower(), each["principal"]["principalId"])
                async for each in self._listed(f"spaces/{self._space}/role-assignments")
                if each["roleId"] in viewing
            ]
        prefixes = {"user": _USER, "group": _GROUP}
        return frozenset(
            prefixes[kind] + id if kind in prefixes else _ACCOUNTS
            for kind, id in granted
            if kind in prefixes or id in _CLASSES_OF_ALL
        )

    def _listed(self, path: str, query: Json | None = None) -> AsyncIterator[Json]:
        return results(self._api, f"api/v2/{path}", query or {}, by_link)

    async def _active_users(self) -> AsyncIterator[Json]:
        async for each in results(
            self._api, "rest/api/search/user", {"cql": "type=user"}, by_offset
        ):
            user = each["user"]
            if user.get("accountType") != "app" and not user.get("isExternalCollaborator"):
                yield {"email": None} | user

    async def _labels(self) -> dict[str, str]:
        groups = results(self._api, "rest/api/group", {}, by_offset)
        return {group["id"]: group["name"] async for group in groups}

    def _members_path(self, group: str) -> str:
        return f"rest/api/group/{group}/membersByGroupId"
