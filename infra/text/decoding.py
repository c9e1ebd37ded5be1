"""Bytes to text, however the file was saved."""

import re

from chardet import EncodingEra, detect

from infra.text import clean

_SAMPLE_LENGTH = 65_536
# Long runs of ASCII say nothing, and drown the few Korean names in an English table. Tags stay,
# since one may name the encoding.
_ASCII_RUN = re.compile(rb"(<[^<>]*>)|(?<=[ -~\s]{8})[\0-;=-~]{24,}")
_NOT_TEXT = re.compile(r"\x00+|[\x01-\x08\x0e-\x1a\x1c-\x1f\x7f-\x9f\ufffd\ue000-\uf8ff]")


def decode(data: bytes, declared: str | None = None) -> str:
    """Clean text. `declared` is the charset that a server or a mail claims for the bytes."""
    # chardet takes a declaration only in the form that a web page gives it.
    is_legacy = declared and not declared.lower().startswith("utf")
    label = f'<meta charset="{declared}">'.encode() if is_legacy else b""
    sample = label + _ASCII_RUN.sub(rb"\1", data)
    found = detect(
        sample,
        encoding_era=EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO,
        max_bytes=len(sample) + 1,
        prefer_superset=False,
    )
    return clean(data.decode(found["encoding"] or "utf-8", "replace").replace("\ufeff", ""))


def looks_binary(text: str) -> bool:
    """Whether decoded text is really an image, an archive or a program."""
    sample = text[:_SAMPLE_LENGTH]
    return len(_NOT_TEXT.findall(sample)) > 2 + len(sample) // 25
