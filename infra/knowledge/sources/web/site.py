"""What a site says about itself: its extent, its links and its sitemaps."""

import re
import zlib
from dataclasses import dataclass
from html import unescape
from typing import Self
from urllib.parse import urljoin

from yarl import URL

from infra import limits
from infra.errors import VouchError
from infra.knowledge.sources.location import web_address
from infra.readers.document import Unreadable
from infra.readers.text.html import page_of
from infra.text.decoding import decode

_INDEX_PAGE = re.compile(r"(?<=/)index\.html?$", re.I)
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,7}$")
# Not .js, .css or .map: a wiki has pages named Node.js, and only the server can tell.
_ASSET = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|ico|woff2?|ttf|mp[34]|webm|zip|t?gz|bz2|xz|whl)$", re.I
)
# Sphinx publishes each page's source and highlighted code beside it.
_COPY = re.compile(r"/_(?:sources|modules|static)/|/genindex[\w-]*\.html$")
_SIGN_IN_WORD = r"(?:log[_-]?in|sign[_-]?in|sso|saml2?|oauth2?|authorize)"
_SIGN_IN = re.compile(rf"(?i)\b{_SIGN_IN_WORD}\b")
_SIGN_IN_PATH = re.compile(rf"(?i)/(?:wp-)?{_SIGN_IN_WORD}(?:\.\w+)?(?:[/;]|$)")
_TRACKING = re.compile(r"utm_\w+|fbclid|gclid")
# Links are found in the indexing process itself, so the work must stay small.
_LINKED_BYTES = 5 * limits.MEGABYTE


def is_site(url: URL) -> bool:
    is_document = _EXTENSION.search(url.path) and not _INDEX_PAGE.search(url.path)
    return not is_document and not url.query


def is_sign_in(url: URL) -> bool:
    """The word within a longer name, as in /sso-setup, counts only with a query to lead back."""
    named = f"{url.host}{url.path if url.query else ''}"
    return bool(_SIGN_IN.search(named) or _SIGN_IN_PATH.search(url.path))


def is_sitemap(url: URL) -> bool:
    return url.path.lower().endswith((".xml", ".xml.gz"))


def page_key(url: URL) -> str:
    return f"{url.origin()}{_INDEX_PAGE.sub('', url.path)}?{url.query_string}"


@dataclass(frozen=True)
class Prefix:
    url: URL
    """Ends in a slash."""

    @classmethod
    def of(cls, url: URL) -> Self:
        path = url.raw_path if is_site(url) else url.raw_path.rpartition("/")[0]
        return cls(url.with_path(_INDEX_PAGE.sub("", path).rstrip("/") + "/", encoded=True))

    def holds(self, url: URL) -> bool:
        return url.origin() == self.url.origin() and f"{url.path}/".startswith(self.url.path)

    def moved_to(self, url: URL) -> "Prefix":
        """The prefix once the first page has redirected, as to https or to /en/latest/."""
        same_path = Prefix(url.with_path(self.url.raw_path, encoded=True))
        return same_path if same_path.holds(url) else Prefix.of(url)

    def wants(self, url: URL) -> bool:
        is_copy = _COPY.search(url.path, len(self.url.path) - 1)
        return self.holds(url) and not _ASSET.search(url.path) and not is_copy


@dataclass(frozen=True)
class Page:
    links: list[URL]
    may_index: bool = True
    asks_password: bool = False

    @classmethod
    def parse(cls, url: URL, data: bytes) -> Self:
        try:
            root = page_of(data[:_LINKED_BYTES])
        except Unreadable:
            return cls([])
        metas = {
            (meta.get("name") or meta.get("http-equiv", "")).lower(): meta.get("content", "")
            for meta in root.iter("meta")
        }
        rules = set(re.findall(r"\w+", metas.get("robots", "").lower()))
        targets = [link.get("href", "") for link in root.iter("a", "area")]
        targets += [frame.get("src", "") for frame in root.iter("frame")]
        if rules & {"nofollow", "none"}:
            targets = []
        targets += re.findall(r"(?i)url\s*=\s*['\"]?([^'\"]+)", metas.get("refresh", ""))
        bases = _addresses(url, [base.get("href", "") for base in root.iter("base")])
        return cls(
            _addresses(bases[0] if bases else url, targets),
            may_index=not rules & {"noindex", "none"},
            asks_password=any(
                box.get("type", "").lower() == "password" for box in root.iter("input")
            ),
        )


@dataclass(frozen=True)
class Sitemap:
    pages: list[URL]
    sitemaps: list[URL]

    @classmethod
    def parse(cls, url: URL, data: bytes) -> Self:
        if data.startswith(b"\x1f\x8b"):
            try:
                data = zlib.decompressobj(wbits=31).decompress(data, limits.DOCUMENT_BYTES)
            except zlib.error:
                data = b""
        # No XML parser: one stray ampersand would hide every page, and entities can be bombs.
        text = decode(data)
        places = re.findall(r"<loc>\s*(?:<!\[CDATA\[)?([^<\]]+)", text)
        urls = _addresses(url, [unescape(place) for place in places])
        return cls([], urls) if "<sitemapindex" in text else cls(urls, [])


def _addresses(base: URL, targets: list[str]) -> list[URL]:
    found = []
    for target in dict.fromkeys(target.strip().partition("#")[0] for target in targets):
        try:
            url = web_address(urljoin(str(base), target))
        except (ValueError, VouchError):
            continue
        tracking = [name for name in url.query if _TRACKING.fullmatch(name)]
        found.append(url.without_query_params(*tracking))
    return found
