"""One spelling for each source, so that adding it twice adds it once."""

import os
import re
import unicodedata
from pathlib import Path

from yarl import URL

from infra.errors import VouchError
from infra.text import storable
from infra.text.catalogue import mark

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
# A password with a slash or a # in it, or with no scheme before it, escapes a parser of URLs.
_PASSWORD = re.compile(r"(?:[\w+.-]+://)?[^\s/:@\[]+:(?!//|\d+[/?#])\S*@")
_KEY_IN_QUERY = re.compile(
    r"(?i)[?&](?:\w*password|(?:access|api|auth|private)[_-]?(?:key|token)|token)=[^&]"
)


class HoldsPassword(VouchError):
    def __init__(self) -> None:
        super().__init__(
            mark("An address may not hold a password: it would show in every citation.")
        )


def refuse_password(address: str, *, in_query: bool = False) -> None:
    """Call this before anything stores the address, or quotes it in an error."""
    if _PASSWORD.match(address.strip()) or (in_query and _KEY_IN_QUERY.search(address)):
        raise HoldsPassword


def is_url(location: str) -> bool:
    return bool(_SCHEME.match(location.strip()))


def normalise(location: str) -> str:
    """An absolute path that exists, or a canonical URL. A link keeps the name that was given."""
    if is_url(location):
        return str(web_address(location))
    path = _named_path(location)
    for form in ("NFC", "NFD"):
        if not os.path.exists(path):  # noqa: PTH110 - never raises
            path = Path(unicodedata.normalize(form, str(path)))
    if not os.path.exists(path):  # noqa: PTH110
        raise VouchError(
            "{location} does not exist or cannot be opened. Give a folder, a file, or "
            "an address that starts with https://.",
            location=location,
        )
    return str(path)


def absolute_path(location: str) -> Path:
    """Where the path leads now, through any links."""
    return Path(os.path.realpath(_named_path(location)))


def _named_path(location: str) -> Path:
    if not location.strip() or storable(location) != location:
        raise VouchError("Give a folder, a file, or an address that starts with https://.")
    return Path(os.path.abspath(os.path.expanduser(location.strip())))  # noqa: PTH100, PTH111


def web_address(location: str) -> URL:
    refuse_password(location)
    try:
        url = URL(location.strip())
    except ValueError:
        url = URL()
    if url.user or url.password:
        raise HoldsPassword
    host = url.raw_host or ""
    if url.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:-]+", host):
        raise VouchError(
            "{location} is not a web address. Write it as https://example.com/docs/.",
            location=storable(location),
        )
    port = None if url.is_default_port() else url.port
    return url.with_port(port).with_path(url.raw_path, encoded=True, keep_query=True)
