"""Hangul's .hwp and .hwpx."""

from dataclasses import replace
from typing import Any

from infra.knowledge.readers.document import Document
from infra.knowledge.readers.office import elements, open_archive

_NUMBERED = 2


def read(data: bytes) -> Document:
    is_numbered = data.startswith(b"PK") and (
        b'heading type="NUMBER"' in open_archive(data).read("Contents/header.xml")
    )
    model = elements.model_of(data, revision_mode="final")
    warning = elements.damage(model)
    if is_numbered or _has_numbered_paragraph(model):
        warning = warning or "the numbers that Hangul gives its paragraphs automatically are unread"
    return replace(elements.outline_of(model).document(), warning=warning)


def _has_numbered_paragraph(model: Any) -> bool:
    shapes = {n for n, shape in enumerate(model.para_shapes) if shape.heading_type == _NUMBERED}
    return any(paragraph.para_shape_id in shapes for paragraph in model.find_all("paragraph"))
