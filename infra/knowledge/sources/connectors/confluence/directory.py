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
_STATUS = {"expand": "status"}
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
        """Those groups and their accounts. An account that is not known as active is closed."""
        known = {_USER + user[self._USER_ID]: user async for user in self._users()}
        labels = await self._labels()
        accounts = {each for each in wanted if each.startswith(_USER)}
        for group in sorted(each for each in wanted if each.startswith(_GROUP)):
            id, members = group.removeprefix(_GROUP), None
            with suppress(RequestFailed):
                users = self._members(quote(id, safe=""))
                found = {_USER + user[self._USER_ID]: user async for user in users}
                known |= {account: user for account, user in found.items() if "status" in user}
                members = frozenset(found)
                accounts |= members
            label = labels.get(id, id)
            yield Group(
                group, label, members, "default" if _DEFAULT_GROUP.fullmatch(label) else "group"
            )
        for account in sorted(accounts - known.keys()):
            known[account] = await self._unlisted(account.removeprefix(_USER))
        active = {each: user for each, user in known.items() if user.get("status") == "current"}
        if _ACCOUNTS in wanted:
            accounts |= {*active}
            yield Group(_ACCOUNTS, "all Confluence accounts", frozenset(active), "default")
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

    def _users(self) -> AsyncIterator[Json]:
        return results(self._api, "rest/api/user/list", _STATUS, by_offset)

    async def _unlisted(self, id: str) -> Json:
        """Before release 10.1, the list of users misses some (CONFSERVER-95999)."""
        with suppress(RequestFailed):
            return await self._api.json("rest/api/user", {"key": id, **_STATUS})
        return {}

    async def _email_of(self, user: Json) -> str | None:
        with suppress(Denied):
            user = await self._api.json(f"rest/mobile/1.0/profile/{quote(user['username'])}")
        return user.get("email")

    async def _labels(self) -> dict[str, str]:
        return {}

    def _members(self, group: str) -> AsyncIterator[Json]:
        return results(self._api, f"rest/api/group/{group}/member", _STATUS, by_offset)


class CloudDirectory(Directory):
    _USER_ID, _USER_PARAMETER, _GROUP_ID = "accountId", "accountId", "id"

    async def viewers(self) -> frozenset[str]:
        """A site grants by permissions, by roles, or by both while it moves to roles."""
        granted = [
            (each["principal"]["type"], each["principal"]["id"])
            async for each in self._listed(f"spaces/{self._space}/permissions")
            if each["operation"] == {"key": "read", "targetType": "space"}
        ]
        needs_roles = not granted or any(kind == "role" for kind, _ in granted)
        with suppress(*([] if needs_roles else [Denied, ScopeMissing])):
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
            # Among the permissions, a class is spelt ALL_LICENSED_USERS.
            if kind in prefixes or id.lower().replace("_", "-") in _CLASSES_OF_ALL
        )

    def _listed(self, path: str, query: Json | None = None) -> AsyncIterator[Json]:
        return results(self._api, f"api/v2/{path}", query or {}, by_link)

    async def _users(self) -> AsyncIterator[Json]:
        async for each in results(
            self._api, "rest/api/search/user", {"cql": "type=user"}, by_offset
        ):
            user = each["user"]
            is_guest = user.get("isGuest") or user.get("isExternalCollaborator")
            if user.get("accountType") != "app" and not is_guest:
                yield {"email": None} | user | {"status": "current"}

    async def _unlisted(self, id: str) -> Json:
        """The search lists the licensed accounts, and a profile does not say if it is one."""
        return {}

    async def _labels(self) -> dict[str, str]:
        groups = results(self._api, "rest/api/group", {}, by_offset)
        return {group["id"]: group["name"] async for group in groups}

    def _members(self, group: str) -> AsyncIterator[Json]:
        return results(self._api, f"rest/api/group/{group}/membersByGroupId", {}, by_offset)
