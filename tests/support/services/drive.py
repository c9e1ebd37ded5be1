"""Google Drive's API v3, after its discovery document, and Google's token endpoint."""

import json
import re
from functools import cache
from urllib.parse import parse_qs

from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt

from tests.support.services.base import BODY, TOKEN, StandIn

ACCOUNT = "vouch@project.iam.gserviceaccount.com"
OWNER = {"id": "1", "type": "user", "emailAddress": "owner@example.com"}
STAFF = {"id": "2", "type": "group", "emailAddress": "staff@example.com"}
_TYPES = {"page": "text/markdown", "text": "text/plain"}


@cache
def _private_key():
    key = rsa.generate_private_key(65_537, 2_048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(*form, serialization.NoEncryption()).decode()


def _error(status, reason):
    body = {"error": {"code": status, "errors": [{"reason": reason}]}}
    return web.json_response(body, status=status, headers={"Retry-After": "0"})


class Drive(StandIn):
    """A shared drive. A page's kind is `page` for a Markdown file, or one of Google's own."""

    is_incomplete = False

    def __init__(self, folder):
        super().__init__()
        self._key_file = folder / "key.json"

    async def prepare(self):
        self.root = self.put("Handbook", kind="folder")
        key = {"client_email": ACCOUNT, "private_key": _private_key()}
        self._key_file.write_text(json.dumps(key | {"token_uri": f"{self.url}/token"}))
        self.location = f"https://drive.google.com/drive/u/0/folders/{self.root.id}?usp=sharing"
        self.settings = {"drive_api_url": self.url, "drive_key_file": str(self._key_file)}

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
            [assertion] = parse_qs(request[BODY].decode())["assertion"]
            claims = jwt.decode(assertion, verify=False)
            self.require(claims["scope"].endswith("/auth/drive.readonly"), claims)
            return {"access_token": TOKEN, "expires_in": 3_599, "token_type": "Bearer"}
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return _error(401, "authError")
        if path == "/drive/v3/about":
            return {"user": {"emailAddress": ACCOUNT}}
        if path == "/drive/v3/files":
            return self.children(query)
        route = re.fullmatch(r"/drive/v3/files/(\w+)(/export|/permissions)?", path)
        self.require(route, path)
        file = self.with_id(route[1])
        if not file or (route[2] != "/export" and query.get("supportsAllDrives") != "true"):
            return _error(404, "notFound")
        if route[2] == "/permissions":
            if "rights_hidden" in file.details:
                return _error(403, "insufficientFilePermissions")
            self.require(int(query["pageSize"]) <= 100, query)
            some, token = self.slice(self.permissions(file), query.get("pageToken"))
            return {"permissions": some} | ({"nextPageToken": token} if token else {})
        if route[2] or query.get("alt") == "media":
            self.require(bool(route[2]) == (file.kind not in _TYPES), "Only Google's types export.")
            if "too_large" in file.details:
                return _error(403, "exportSizeLimitExceeded")
            self.require(not route[2] or "openxmlformats" in query["mimeType"], query)
            await self.give_body(file.title)
            return web.Response(body=file.text.encode() if file.kind in _TYPES else file.text)
        return self.file(file, query["fields"])

    def children(self, query):
        asked = re.fullmatch(r"'(\w+)' in parents( and trashed = false)?", query["q"])
        self.require(asked and int(query["pageSize"]) <= 1_000, query)
        files = [each for each in self.pages.values() if each.parent and each.parent.id == asked[1]]
        files = [each for each in files if not (asked[2] and each.status == "trashed")]
        if (query.get("supportsAllDrives"), query.get("includeItemsFromAllDrives")) != (
            "true",
        ) * 2:
            files = []
        some, token = self.slice(files, query.get("pageToken"))
        page = {"files": [self.file(each, query["fields"]) for each in some]}
        page |= {"incompleteSearch": self.is_incomplete, "nextPageToken": token}
        return {k: v for k, v in page.items() if k in query["fields"] and v is not None}

    def permissions(self, file):
        """Those who are kept out of a limited folder still see its name."""
        if any(each.restricted for each in [*file.ancestors, file]):
            limited = [STAFF | {"view": "metadata"}] if file.kind == "folder" else []
            return [OWNER, *limited, *file.details.get("also", [])]
        return [OWNER, STAFF]

    def file(self, file, fields):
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
            "inheritedPermissionsDisabled": file.restricted and file.kind == "folder",
        }
        if "rights_hidden" not in file.details:
            found["permissionIds"] = [each["id"] for each in self.permissions(file)]
        return {name: value for name, value in found.items() if name in re.split(r"\W", fields)}
