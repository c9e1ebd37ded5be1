"""Bytes to text, however the file was saved."""

import re
from typing import NamedTuple

from chardet import EncodingEra, detect

from infra.text import clean

# chardet's wrong guesses come with less, and so do some right ones for a handful of letters.
_LEAST_CONFIDENCE = 0.11
_SAMPLE_LENGTH = 65_536
_NOT_TEXT = re.compile(r"\x00+|[\x01-\x08\x0e-\x1a\x1c-\x1f\x7f-\x9f\ufffd\ue000-\uf8ff]")


class Decoded(NamedTuple):
    text: str
    is_sure: bool


def decoded(data: bytes, declared: str | None = None) -> Decoded:
    """Clean text. `declared` is the charset that a server or a mail claims for the bytes."""
    # chardet takes a declaration only in the form that a web page gives it.
    is_legacy = declared and not declared.lower().startswith("utf")
    labelled = f'<meta charset="{declared}">'.encode() + data if is_legacy else data
    found = detect(
        labelled,
        encoding_era=EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO,
        max_bytes=len(labelled) + 1,
    )
    text = clean(data.decode(found["encoding"] or "utf-8", "replace").replace("\ufeff", ""))
    return Decoded(text, text.isascii() or found["confidence"] >= _LEAST_CONFIDENCE)


def decode(data: bytes, declared: str | None = None) -> str:
    return decoded(data, declared).text


def looks_binary(text: str) -> bool:
    """Whether decoded text is really an image, an archive or a program."""
    sample = text[:_SAMPLE_LENGTH]
    return len(_NOT_TEXT.findall(sample)) > 2 + len(sample) // 25
