"""The addresses of a Confluence space or page."""

import re
from base64 import b64decode
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote_plus, unquote, unquote_plus

from infra.errors import VouchError
from infra.knowledge.sources.location import web_address

_KEY = r"(?P<key>~?[\w:@.-]+)"
_FORMS = (
    rf"/spaces/{_KEY}(?:/overview|/pages|/(?:pages|folder)/(?P<id>\d+)(?:/[^/]*)?)?",
    rf"/display/{_KEY}(?:/(?P<title>[^/]+))?",
    r"/pages/viewpage\.action",
    r"/x/(?P<tiny>[A-Za-z0-9_-]{1,11})",
)


@dataclass(frozen=True)
class Place:
    site: str
    key: str | None
    id: str | None
    title: str | None

    @classmethod
    def of(cls, address: str) -> Self:
        url = web_address(address)
        for form in _FORMS:
            if match := re.fullmatch(rf"(?P<context>.*?){form}/?", url.raw_path):
                parts = match.groupdict()
                key = parts.get("key") and unquote(parts["key"])
                id = parts.get("id") if key else url.query.get("pageId", "")
                if tiny := parts.get("tiny"):
                    # What Copy link gives: the id in base 64, lowest byte first, less its zeros.
                    id = str(int.from_bytes(b64decode(tiny.ljust(12, "A"), "_-"), "little"))
                if key or (id or "").isdecimal():
                    title = parts.get("title") and unquote_plus(parts["title"])
                    return cls(f"{url.origin()}{parts['context']}", key, id, title)
        raise VouchError(
            "Paste the address of a Confluence space or page, such as "
            "https://acme.atlassian.net/wiki/spaces/HR."
        )

    def __str__(self) -> str:
        if not self.key:
            return f"{self.site}/pages/viewpage.action?pageId={self.id}"
        if self.title:
            return f"{self.site}/display/{self.key}/{quote_plus(self.title)}"
        return f"{self.site}/spaces/{self.key}" + (f"/pages/{self.id}" if self.id else "")
