"""Hangul's .hwp and .hwpx."""

import re
import struct
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from typing import Any

from dochan.cfb import OleFileIO
from dochan.hwp.distdoc import decode_distribution_section
from dochan.model.document import TextRun
from dochan.utils.safe_decompress import safe_zlib_decompress

from infra.readers.document import Document
from infra.readers.office import (
    Element,
    chosen_author,
    elements,
    hangul_numbers,
    open_archive,
    xml_of,
)
from infra.readers.office.hangul_numbers import Numbered, Numberings
from infra.readers.outline import tick_bullet
from infra.text.catalogue import mark

_UNREAD = mark("some numbers that Hangul gives its paragraphs automatically are unread")
_OPENING_LENGTH = 12


def read(data: bytes) -> Document:
    model = elements.model_of(data, revision_mode="final")
    try:
        is_whole = _add_numbers(model, *_numbered(data, model))
    except (LookupError, OSError, ValueError, struct.error):
        is_whole = False
    warning = elements.damage(model) or (None if is_whole else _UNREAD)
    return replace(elements.outline_of(model).document(), warning=warning, author=_author(data))


def _author(data: bytes) -> str | None:
    with suppress(LookupError, OSError, ValueError, struct.error):
        if data.startswith(b"PK"):
            package = xml_of(open_archive(data).read("Contents/content.hpf"))
            return chosen_author(package.findtext(".//{*}meta[@name='creator']") or "")
        with OleFileIO(BytesIO(data)) as file:
            summary = file.openstream("\x05HwpSummaryInformation").read()
        # A set of properties: a list of ids with their places, where the author's id is 4.
        summary = summary[int.from_bytes(summary[44:48], "little") :]
        at = dict(struct.iter_unpack("<II", summary[8 : 8 + 8 * summary[4]]))[4]
        return chosen_author(summary[at + 8 :].decode("utf-16-le", "replace").partition("\0")[0])
    return None


def _add_ticks(model: Any, header: Element) -> None:
    bullets = {bullet.get("id"): bullet for bullet in header.iter("{*}bullet")}
    ticks = {
        int(shape.get("id", -1)): bullet.get(
            "checkedChar" if shape.get("checked") == "1" else "char"
        )
        for shape in header.iter("{*}paraPr")
        for head in shape.iterfind(".//{*}heading[@type='BULLET']")
        if (bullet := bullets.get(head.get("idRef"))) is not None
    }
    for paragraph in model.find_all("paragraph"):
        if tick := tick_bullet(ticks.get(paragraph.para_shape_id) or ""):
            paragraph.runs.insert(0, TextRun(f"{tick} "))


def _numbered(data: bytes, model: Any) -> tuple[Numberings, list[Numbered]]:
    numbers = range(len(model.sections))
    if data.startswith(b"PK"):
        archive = open_archive(data)
        sections = (xml_of(archive.read(f"Contents/section{n}.xml")) for n in numbers)
        _add_ticks(model, header := xml_of(archive.read("Contents/header.xml")))
        return hangul_numbers.in_hwpx(header, sections)
    kind = model.file_header

    def stream(name: str) -> Any:
        stored = file.openstream(name).read()
        if kind.is_distribution and name != "DocInfo":
            stored = decode_distribution_section(stored, is_compressed=kind.is_compressed)
        return safe_zlib_decompress(stored) if kind.is_compressed else stored

    with OleFileIO(BytesIO(data)) as file:
        streams = (stream(f"{kind.body_storage}/Section{n}") for n in numbers)
        return hangul_numbers.in_hwp(stream("DocInfo"), streams)


def _add_numbers(model: Any, numberings: Numberings, numbered: list[Numbered]) -> bool:
    """Say whether each paragraph got its number. dochan drops empty ones, which count too."""
    waiting: dict[tuple[int, str], deque[str | None]] = defaultdict(deque)
    for each, label in zip(numbered, hangul_numbers.labels(numberings, numbered), strict=True):
        if each.text.strip():
            waiting[each.shape, _opening(each.text)].append(label)
    is_whole = all(None not in labels for labels in waiting.values())
    for paragraph in model.find_all("paragraph") if waiting else ():
        labels = waiting.get((paragraph.para_shape_id, _opening(paragraph.text)))
        if labels and (label := labels.popleft()):
            paragraph.runs.insert(0, TextRun(f"{label} "))
    return is_whole and not any(waiting.values())


def _opening(text: str) -> str:
    """Without spaces, and without the marks of notes and bookmarks that dochan adds."""
    return re.sub(r"\[[^\[\]]*\]|\s", "", text)[:_OPENING_LENGTH]
