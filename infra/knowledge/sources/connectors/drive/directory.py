"""Whom Drive's shares stand for, as far as Google Workspace's directory tells."""

from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import datetime
from typing import Literal
from urllib.parse import quote

from infra.knowledge.sources.connectors.api import Api, Json, RequestFailed
from infra.knowledge.sources.connectors.drive.client import listed
from infra.knowledge.sources.rights import ANYONE, Group, at_domain

_TARGET_AUDIENCE = ".audience.googledomains.com"


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._wanted: dict[str, set[str]] = {"user": set(), "group": set(), "domain": set()}
        self._made: dict[str, Group] = {}
        self._users: dict[tuple[str, str], dict[str, Json] | None] = {}

    def admitted_by(self, permissions: list[Json]) -> frozenset[str]:
        return frozenset(filter(None, map(self._principal, permissions)))

    async def colleagues_of(self, user: str | None) -> frozenset[str]:
        """The company of the person as whom Vouch acts. A service account has none."""
        principal = "google-company"
        members = frozenset(await self._all_of("my_customer", user)) if user else None
        self._made[principal] = Group(principal, "all Google accounts", members, "default")
        return frozenset([principal])

    async def groups(self) -> AsyncIterator[Group]:
        """All that the permissions so far have led to."""
        for group in self._made.values():
            yield group
        for address in sorted(self._wanted["group"]):
            yield await self._group(address)
        for domain in sorted(self._wanted["domain"]):
            if domain.endswith(_TARGET_AUDIENCE):
                # It is spelt as a domain, and no API lists its members.
                yield Group(f"google-domain:{domain}", domain, None)
                continue
            users = await self._users_of("domain", domain)
            members = (
                [at_domain(domain)] if users is None else [self._note("user", u) for u in users]
            )
            yield Group(f"google-domain:{domain}", domain, frozenset(members), "default")
        for email in sorted(self._wanted["user"]):
            users = await self._users_of("domain", email.rpartition("@")[2])
            user = (users or {}).get(email, {})
            is_closed = user.get("suspended") or user.get("archived")
            aliases = [*user.get("aliases", ()), *user.get("nonEditableAliases", ())]
            names = [] if is_closed else [email, *aliases]
            yield Group.account(f"google-user:{email}", email, *names)

    def _principal(self, permission: Json) -> str | None:
        kind = permission["type"]
        if kind in ("anyone", "domain") and not permission.get("allowFileDiscovery"):
            # Only those who were sent the link may open it, and nobody knows who they are.
            return None
        if kind == "anyone":
            return ANYONE
        name = permission.get("domain" if kind == "domain" else "emailAddress")
        if not name or kind not in self._wanted:
            return None
        principal = self._note(kind, name)
        if not (ends := permission.get("expirationTime")):
            return principal
        # As a group that lapses, the share ends on time and needs no sync for that.
        share = f"{principal} until {ends}"
        expires = datetime.fromisoformat(ends)
        self._made[share] = Group(
            share, f"{name} until {ends}", frozenset([principal]), expires=expires
        )
        return share

    def _note(self, kind: str, name: str) -> str:
        self._wanted[kind].add(name.lower())
        return f"google-{kind}:{name.lower()}"

    async def _group(self, address: str) -> Group:
        principal, path = f"google-group:{address}", f"groups/{quote(address, safe='@')}/members"
        query = {"includeDerivedMembership": "true", "maxResults": 200}
        with suppress(RequestFailed):
            found = [each async for each in self._listed(path, query, "members")]
            members = {
                self._note("user", each["email"])
                for each in found
                if each["type"] == "USER" and each.get("status") not in ("SUSPENDED", "ARCHIVED")
            }
            # "All users in the organisation".
            customers = [each["id"] for each in found if each["type"] == "CUSTOMER"]
            for customer in customers:
                members |= await self._all_of(customer, address)
            kind: Literal["default", "group"] = "default" if customers else "group"
            return Group(principal, address, frozenset(members), kind)
        return Group(principal, address, None)

    async def _all_of(self, customer: str, address: str) -> set[str]:
        """A company may have several domains. Without the directory, only that address's counts."""
        if (users := await self._users_of("customer", customer)) is None:
            return {self._note("domain", address.rpartition("@")[2])}
        return {self._note("user", email) for email, u in users.items() if not u.get("isGuestUser")}

    async def _users_of(self, kind: str, name: str) -> dict[str, Json] | None:
        """None for another company's domain, or if Vouch's account may not read the directory."""
        if (key := (kind, name)) not in self._users:
            try:
                users = self._listed("users", {kind: name, "maxResults": 500}, "users")
                self._users[key] = {user["primaryEmail"].lower(): user async for user in users}
            except RequestFailed as error:
                if error.may_pass:
                    raise
                self._users[key] = None
        return self._users[key]

    def _listed(self, path: str, query: Json, name: str) -> AsyncIterator[Json]:
        return listed(self._api, f"admin/directory/v1/{path}", query, name)
