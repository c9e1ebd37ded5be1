"""File names that are safe in a folder and in an upload, and as close as can be to the given."""

import re
from collections.abc import Mapping
from itertools import count
from pathlib import PurePosixPath

_NAME_BYTES = 240
_SUFFIX_LENGTH = 16
_UNSAFE = re.compile("[/\\\\\x00-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe_name(name: str) -> str:
    name = _UNSAFE.sub("_", name)
    if not name.strip("."):
        return "file"
    suffix = PurePosixPath(name).suffix[:_SUFFIX_LENGTH]
    if len(name.encode()) > _NAME_BYTES:
        return name.encode()[: _NAME_BYTES - len(suffix.encode())].decode(errors="ignore") + suffix
    return name


def safely_named(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Names that are already safe are kept, and no file displaces another."""
    named: dict[str, bytes] = {}
    for given in sorted(files, key=lambda name: safe_name(name) != name):
        name = safe_name(given)
        if name in named:
            stem, dot, suffix = name.partition(".")
            name = next(n for i in count(2) if (n := f"{stem}-{i}{dot}{suffix}") not in named)
        named[name] = files[given]
    return named
