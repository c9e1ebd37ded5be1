"""Google Drive's API v3 and the Directory API, after their discovery documents, and Google's
token endpoint. Every reply holds only what Vouch's account may see.
"""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from urllib.parse import parse_qs

from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt

from tests.support.services.base import BODY, TOKEN, Account, Group, StandIn

ACCOUNT = "vouch@project.iam.gserviceaccount.com"
DOMAIN = "example.com"
ANYONE = "anyone"
CUSTOMER = "C01"
_TYPES = {"page": "text/markdown", "text": "text/plain"}
_SCOPE = "https://www.googleapis.com/auth/"
_DIRECTORY = {"admin.directory.user.readonly", "admin.directory.group.readonly"}


@dataclass(frozen=True)
class Share:
    to: Account | Group | str
    """A string is a domain, or ANYONE."""
    role: str = "reader"
    by_link_only: bool = False
    expires: datetime | None = None
    """Google may go on listing a share for a while after this."""

    @property
    def id(self):
        """The grantee's, so it is the same on every file, whatever the terms."""
        return f"{self.to}{'WithLink' * self.by_link_only}" if self.kind[0] in "ad" else self.to.id

    @property
    def kind(self):
        if isinstance(self.to, str):
            return "anyone" if self.to == ANYONE else "domain"
        return "user" if isinstance(self.to, Account) else "group"


@cache
def _private_key():
    key = rsa.generate_private_key(65_537, 2_048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(*form, serialization.NoEncryption()).decode()


def _error(status, reason):
    body = {"error": {"code": status, "errors": [{"reason": reason}]}}
    return web.json_response(body, status=status, headers={"Retry-After": "0"})


def _only(fields, found):
    """A reply holds the fields that were asked for, at any depth, and none that is unset."""
    if isinstance(found, list):
        return [_only(fields, each) for each in found]
    if not isinstance(found, dict):
        return found
    return {k: _only(fields, v) for k, v in found.items() if k in fields and v is not None}


class Drive(StandIn):
    """A page's kind is `page` for a Markdown file, or one of Google's own.

    Its `readers` are its own shares. If it is `restricted`, it has limited access: it inherits
    nobody but the organizers of a shared drive.
    """

    is_incomplete = False
    is_shared_drive = True
    reads_directory = True
    """Vouch's account holds an admin role that reads users and groups."""
    reads_users = True
    domains = (DOMAIN,)
    """All of the company's."""
    restrictions = ()
    """The shared drive's. They override its files' shares, which are listed as before."""
    lists_cut_off = False
    """Google does not say whether a limited file lists the shares that it no longer inherits."""

    def __init__(self, folder):
        super().__init__()
        self._key_file = folder / "key.json"
        self._children = None
        self.subjects = set()
        self.groups_of_all = []
        """They hold "all users in the organisation"."""

    async def prepare(self):
        self.me = self.add_account(ACCOUNT)
        self.owner = self.add_account(f"owner@{DOMAIN}")
        self.staff = self.add_group(f"staff@{DOMAIN}")
        shares = [Share(self.owner, "organizer"), Share(self.staff), Share(self.me, "writer")]
        self.root = self.put("Handbook", kind="folder", readers=shares)
        key = {"client_email": ACCOUNT, "private_key": _private_key()}
        self._key_file.write_text(json.dumps(key | {"token_uri": f"{self.url}/token"}))
        self.location = f"https://drive.google.com/drive/u/0/folders/{self.root.id}?usp=sharing"
        self.settings = {"drive_api_url": self.url, "drive_key_file": str(self._key_file)}

    def put(self, title, text="", **changes):
        self._children = None
        return super().put(title, text, **changes)

    def move(self, title):
        self.put(title, self.pages[title].text, parent=self.put("Elsewhere", kind="folder"))
        self.pages[title].version -= 1

    def restrict(self, title, *shares):
        """Vouch's account stays among its readers."""
        page = self.pages[title]
        page.restricted, page.readers = True, [Share(self.me, "writer"), *shares]

    def close(self):
        self.root.status = "trashed"

    def is_later_page(self, request):
        return "pageToken" in request.query

    def refusal(self, status):
        return _error(403, "userRateLimitExceeded") if status == 429 else super().refusal(status)

    def fail(self, status, when=lambda request: True, **options):
        super().fail(status, lambda request: request.path != "/token" and when(request), **options)

    async def serve(self, request):
        path, query = request.path, request.query
        if path == "/token":
            return self.grant(parse_qs(request[BODY].decode())["assertion"][0])
        token, _, scope = request.headers.get("Authorization", "").partition("/")
        if token != f"Bearer {self.token}":
            return _error(401, "authError")
        if path.startswith("/admin/") != (scope == "directory"):
            return _error(403, "insufficientPermissions")
        if path.startswith("/admin/"):
            return self.directory(path.removeprefix("/admin/directory/v1/"), query)
        if path == "/drive/v3/about":
            return {"user": {"emailAddress": ACCOUNT}}
        fields = {*re.split(r"\W", query.get("fields", ""))}
        if path == "/drive/v3/files":
            return _only(fields, self.children(query))
        if path.startswith("/drive/v3/drives/"):
            if not (path.endswith(f"/{self.root.id}") and self.mine(self.root)):
                return _error(404, "notFound")
            names = "driveMembersOnly", "domainUsersOnly"
            return _only(fields, {"restrictions": {n: n in self.restrictions for n in names}})
        route = re.fullmatch(r"/drive/v3/files/(\w+)(/export|/permissions)?", path)
        self.require(route, path)
        file = self.with_id(route[1])
        if not (file and self.mine(file)) or (
            route[2] != "/export" and query.get("supportsAllDrives") != "true"
        ):
            return _error(404, "notFound")
        if route[2] == "/permissions":
            if not self.shows_rights(file):
                return _error(403, "insufficientFilePermissions")
            self.require(int(query["pageSize"]) <= 100, query)
            some, token = self.slice(self.permissions(file), query.get("pageToken"))
            return _only(fields, {"permissions": some, "nextPageToken": token})
        if route[2] or query.get("alt") == "media":
            return await self.download(file, query.get("mimeType"))
        return _only(fields, self.file(file))

    def grant(self, assertion):
        claims = jwt.decode(assertion, verify=False)
        self.subjects.add(claims.get("sub"))
        scopes = {each.removeprefix(_SCOPE) for each in claims["scope"].split()}
        self.require(scopes in ({"drive.readonly"}, _DIRECTORY), claims)
        token = f"{TOKEN}/{'directory' if scopes == _DIRECTORY else 'drive'}"
        return {"access_token": token, "expires_in": 3_599, "token_type": "Bearer"}

    async def download(self, file, format):
        self.require(bool(format) == (file.kind not in _TYPES), "Only Google's types export.")
        if format == "text/plain":
            self.require(file.kind != "spreadsheet", "A sheet has no plain text.")
            if "plain" in file.details:
                return web.Response(text=f"\ufeff{file.details['plain']}")
        if "too_large" in file.details:
            return _error(403, "exportSizeLimitExceeded")
        self.require(not format or "openxmlformats" in format, format)
        await self.give_body(file.title)
        return web.Response(body=file.text.encode() if file.kind in _TYPES else file.text)

    def children(self, query):
        asked = re.fullmatch(r"'(\w+)' in parents( and trashed = false)?", query["q"])
        self.require(asked and int(query["pageSize"]) <= 1_000, query)
        if self._children is None:
            self._children = defaultdict(list)
            for each in self.pages.values():
                self._children[each.parent and each.parent.id].append(each)
        files = [each for each in self._children[asked[1]] if self.mine(each)]
        files = [each for each in files if not (asked[2] and each.status == "trashed")]
        if {query.get("supportsAllDrives"), query.get("includeItemsFromAllDrives")} != {"true"}:
            files = []
        some, token = self.slice(files, query.get("pageToken"))
        files = [*map(self.file, some)]
        return {"files": files, "incompleteSearch": self.is_incomplete, "nextPageToken": token}

    def shares(self, file):
        """Inherited ones too, each with whether it shows only the name of a limited folder."""
        own = [(share, False) for share in file.readers]
        above = [s for s, is_name in self.shares(file.parent) if not is_name] if file.parent else []
        if not file.restricted:
            return own + [(share, False) for share in above]
        kept = [(share, False) for share in above if share.role == "organizer"]
        return own + kept + [(share, True) for share in above if file.kind == "folder"]

    def mine(self, file):
        return [(share, is_name) for share, is_name in self.shares(file) if share.to is self.me]

    def can_share(self, file):
        return any(share.role != "reader" and not is_name for share, is_name in self.mine(file))

    def shows_rights(self, file):
        """A viewer in My Drive is not told who else may read."""
        reads = not all(is_name for _, is_name in self.mine(file))
        may_ask = reads if self.is_shared_drive else self.can_share(file)
        return may_ask and "rights_hidden" not in file.details

    def permissions(self, file):
        """One for each grantee: the widest that it has."""

        def width(item):
            share, is_name = item
            return not is_name, share.expires.timestamp() if share.expires else float("inf")

        widest = {item[0].id: item for item in sorted(self.shares(file), key=width)}
        if self.lists_cut_off and file.restricted and file.kind != "folder":
            widest = {s.id: (s, False) for s, name in self.shares(file.parent) if not name} | widest
        return [self.permission(file, *item) for item in widest.values()]

    def permission(self, file, share, is_name):
        found = {"id": share.id, "type": share.kind, "role": share.role}
        found["permissionDetails"] = [{"inherited": share not in file.readers}]
        if share.kind in ("user", "group"):
            found["emailAddress"] = share.to.email if share.kind == "user" else share.to.name
            found["expirationTime"] = share.expires and f"{share.expires:%FT%T.%f}"[:-3] + "Z"
            found["deleted"] = False
        else:
            found["domain"] = share.to if share.kind == "domain" else None
            found["allowFileDiscovery"] = not share.by_link_only
        return found | ({"view": "metadata", "role": "reader"} if is_name else {})

    def file(self, file):
        owner = {"displayName": "Olive Owner"}
        found = {
            "id": file.id,
            "name": file.title + (".md" if file.kind == "page" else ""),
            "mimeType": _TYPES.get(file.kind, f"application/vnd.google-apps.{file.kind}"),
            "version": str(file.version),
            "modifiedTime": "2030-01-02T09:00:00.000Z",
            "size": str(file.details.get("size", len(file.text))),
            "webViewLink": f"https://drive.google.com/file/d/{file.id}/view",
            "trashed": file.status == "trashed",
            "parents": [file.parent.id] if file.parent else [],
            "inheritedPermissionsDisabled": file.restricted,
            "lastModifyingUser": {"displayName": "Eddie Editor"},
            "capabilities": {"canShare": self.can_share(file)},
        }
        permissions = self.permissions(file) if self.shows_rights(file) else None
        found["permissionIds"] = permissions and [each["id"] for each in permissions]
        if self.is_shared_drive:
            return found | {"driveId": self.root.id, "hasAugmentedPermissions": bool(file.readers)}
        return found | {"owners": [owner], "permissions": permissions}

    def directory(self, path, query):
        """It knows the company's own domains alone."""
        if not self.reads_directory:
            return _error(403, "forbidden")
        if path == "users":
            self.require(int(query["maxResults"]) <= 500, query)
            domains = [each for each in self.domains if each == query.get("domain")]
            # A service account that acts as itself is no customer's.
            if query.get("customer") in [CUSTOMER] + ["my_customer"] * any(self.subjects):
                domains = self.domains
            if not (domains and self.reads_users):
                return _error(403, "forbidden")
            users = [a for a in self.accounts.values() if a.email.partition("@")[2] in domains]
            return self.listing("users", users, query, self.user)
        route = re.fullmatch(r"groups/([^/]+)/members", path)
        self.require(route and int(query["maxResults"]) <= 200, path)
        group = next((each for each in self.groups.values() if each.name == route[1]), None)
        if not group or group.is_hidden:
            return _error(403, "forbidden") if group else _error(404, "notFound")
        derived = group.accounts if query.get("includeDerivedMembership") == "true" else []
        members = [*dict.fromkeys([*group.members, *derived])]
        members += [CUSTOMER] * (group in self.groups_of_all)
        return self.listing("members", members, query, self.member)

    def listing(self, name, items, query, describe):
        """An empty list is left out."""
        some, token = self.slice(items, query.get("pageToken"))
        page = {name: [*map(describe, some)], "nextPageToken": token}
        return {key: value for key, value in page.items() if value}

    def user(self, account):
        found = {"id": account.id, "primaryEmail": account.email, "archived": False}
        for alias in account.aliases:
            # The others come from an alias of the whole domain.
            is_own = alias.partition("@")[2] in self.domains
            found.setdefault("aliases" if is_own else "nonEditableAliases", []).append(alias)
        return found | {"suspended": not account.is_active}

    def member(self, member):
        if member == CUSTOMER:
            return {"id": CUSTOMER, "type": "CUSTOMER", "role": "MEMBER"}
        if isinstance(member, Group):
            return {"id": member.id, "email": member.name, "type": "GROUP", "role": "MEMBER"}
        status = "ACTIVE" if member.is_active else "SUSPENDED"
        return {"id": member.id, "email": member.email, "type": "USER", "status": status}
