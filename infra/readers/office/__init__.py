"""Office formats, and what most of them share: a zip archive of XML."""

import re
from collections.abc import Callable, Iterator, Mapping
from html import unescape
from io import BytesIO
from urllib.parse import urljoin
from zipfile import ZipFile

from lxml import etree

from infra import limits
from infra.readers.document import Unreadable
from infra.text.catalogue import mark

Element = etree._Element

COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
UNPACKED_BYTES = 500 * limits.MEGABYTE
LOGO_SQUARE_INCHES = 8
_UNITS_AN_INCH = 914_400
_PICTURE = re.compile(r"(?:^|/)(?:media|Pictures|embeddings)/")
_DEFAULT_TITLE = re.compile(
    r"(?i)\(?(?:untitled|unknown title|anonymous|unspecified"
    r"|(?:powerpoint )?(?:presentation|프레젠테이션)"
    r"|(?:word )?document|slide|슬라이드|제목 없음)(?: document)? ?\d*\)?"
    r"|microsoft \w+ - .*|.*\.(?:docx?|pdf|pptx?|xlsx?|hwpx?|dvi|indd|html?)"
)
_DEFAULT_AUTHOR = re.compile(
    r"(?i)|\(?(?:unknown|anonymous|author|owner|admin(?:istrator)?|(?:.* )?(?:user|사용자)|pc"
    r"|관리자|openpyxl|python-\w+|apache poi)\)?"
)


def open_archive(data: bytes) -> ZipFile:
    if data.startswith(COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unreadable.encrypted()
        raise Unreadable("encrypted, or in Office's old format; save a plain copy in the new one")
    archive = ZipFile(BytesIO(data))
    # zipfile stops at the declared size, so an archive cannot lie its way past this.
    if sum(member.file_size for member in archive.infolist()) > UNPACKED_BYTES:
        raise Unreadable(
            mark("unpacks to more than {count} MB", count=UNPACKED_BYTES // limits.MEGABYTE)
        )
    return archive


def xml_of(data: bytes) -> Element:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, recover=True)
    return etree.fromstring(data, parser)


def streamed(archive: ZipFile, part: str, *names: str) -> Iterator[Element]:
    """The elements of those names, each forgotten once the next is asked for."""
    with archive.open(part) as file:
        tags = [f"{{*}}{name}" for name in names]
        for _, element in etree.iterparse(file, tag=tags, resolve_entities=False):
            yield element
            element.clear()


def is_large(picture: Element | None) -> bool:
    """Whether a picture of this extent may hold more than a logo does."""
    width, height = (int(attribute(picture, side) or 0) / _UNITS_AN_INCH for side in ("cx", "cy"))
    return width * height > LOGO_SQUARE_INCHES


def edited(archive: ZipFile, edits: Mapping[str, Callable[[Element, str], None]]) -> bytes:
    """A copy without pictures, in which each part whose name fits a pattern has been edited."""
    buffer = BytesIO()
    with ZipFile(buffer, "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            if _PICTURE.search(name):
                continue
            data = archive.read(name)
            edit = next((edits[pattern] for pattern in edits if re.fullmatch(pattern, name)), None)
            if edit and data.strip():
                root = xml_of(data)
                edit(root, name)
                data = etree.tostring(root, encoding="utf-8")
            copy.writestr(name, data)
    return buffer.getvalue()


def attribute(element: Element | None, name: str) -> str | None:
    """By its local name, since the Strict formats have namespaces of their own."""
    items = element.items() if element is not None else ()
    return next((value for key, value in items if key.rpartition("}")[2] == name), None)


def is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch, "val") not in ("0", "false", "off")


def tag_beside(element: Element, name: str) -> str:
    """The tag of that name in the element's own namespace."""
    return etree.QName(etree.QName(element).namespace, name).text


def remove(element: Element) -> None:
    """Take an element out, and leave the text that follows it."""
    element.clear(keep_tail=True)
    element.tag = "removed"


def relationships(archive: ZipFile, part: str) -> dict[str | None, str]:
    """What a part's ids stand for: the name of another part, or an address."""
    folder, _, name = part.rpartition("/")
    listing = f"{folder}/_rels/{name}.rels"
    return {
        link.get("Id"): link.get("Target", "")
        if link.get("TargetMode") == "External"
        else urljoin(f"/{part}", link.get("Target", "")).lstrip("/")
        for link in (xml_of(archive.read(listing)) if listing in archive.NameToInfo else ())
    }


def stored_title(archive: ZipFile) -> str:
    return chosen_title(_property(archive, b"dc:title"))


def stored_author(archive: ZipFile) -> str | None:
    # OpenDocument's creator is whoever saved it last.
    is_open = "meta.xml" in archive.NameToInfo
    return chosen_author(_property(archive, b"meta:initial-creator" if is_open else b"dc:creator"))


def _property(archive: ZipFile, tag: bytes) -> str:
    parts = [name for name in ("docProps/core.xml", "meta.xml") if name in archive.NameToInfo]
    found = re.search(b"<%b[^>]*(?<!/)>([^<]+)<" % tag, b"".join(map(archive.read, parts)))
    return unescape(found[1].decode(errors="replace")) if found else ""


def chosen_title(title: str) -> str:
    """The title in a file's properties, unless a program filled it in."""
    return "" if _DEFAULT_TITLE.fullmatch(title.strip()) else title.strip()


def chosen_author(name: str) -> str | None:
    """The author in a file's properties, unless it is what a program or a login calls anyone."""
    return None if _DEFAULT_AUTHOR.fullmatch(name.strip()) else name.strip()
