"""EPUB books, which are web pages in an archive."""

from dataclasses import replace
from urllib.parse import unquote, urljoin

from infra.readers.document import Document, Unreadable
from infra.readers.office import chosen_author, chosen_title, open_archive, xml_of
from infra.readers.outline import Outline
from infra.readers.text.html import content_of
from infra.readers.text.markup import outline_of
from infra.readers.text.tree import parse
from infra.text.decoding import decode


def read(data: bytes) -> Document:
    archive = open_archive(data)
    if "META-INF/rights.xml" in archive.namelist():
        raise Unreadable("protected against copying; get a copy without DRM")
    [index, *_] = xml_of(archive.read("META-INF/container.xml")).xpath("//@full-path")
    package = xml_of(archive.read(index))
    files = {item.get("id"): item.get("href", "") for item in package.iter("{*}item")}
    sheets = (archive.read(name) for name in archive.namelist() if name.endswith(".css"))
    styles = decode(b"".join(sheets))
    outline = Outline()
    for chapter in package.iter("{*}itemref"):
        name = unquote(urljoin(index, files[chapter.get("idref")]))
        page = decode(archive.read(name))
        outline_of(content_of(parse(f"{page}<style>{styles}</style>")), outline)
    document = outline.document(chosen_title(package.findtext(".//{*}title") or ""))
    # A chapter's anchors lead nowhere in the book's own address.
    sections = [replace(section, anchor=None) for section in document.sections]
    author = chosen_author(package.findtext(".//{*}creator") or "")
    return replace(document, sections=sections, author=author)
