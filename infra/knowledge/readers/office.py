"""What Word, Excel and PowerPoint files share: a zip archive of XML."""

import re
from html import unescape
from io import BytesIO
from zipfile import ZipFile

from infra import limits
from infra.knowledge.readers.document import Unreadable

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
UNPACKED_BYTES = 500 * limits.MEGABYTE
_DEFAULT_TITLE = re.compile(
    r"(?i)\(?(?:untitled|anonymous|unspecified|(?:powerpoint )?(?:presentation|프레젠테이션)"
    r"|(?:word )?document|slide|슬라이드|제목 없음)(?: document)? ?\d*\)?"
    r"|microsoft \w+ - .*|.*\.(?:docx?|pdf|pptx?|xlsx?|hwpx?|dvi|indd|html?)"
)


def open_archive(data: bytes) -> ZipFile:
    if data.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unreadable.encrypted()
        raise Unreadable("encrypted, or in Office's old format; save a plain copy in the new one")
    archive = ZipFile(BytesIO(data))
    # zipfile stops at the declared size, so an archive cannot lie its way past this.
    if sum(member.file_size for member in archive.infolist()) > UNPACKED_BYTES:
        raise Unreadable(f"unpacks to more than {UNPACKED_BYTES // limits.MEGABYTE} MB")
    return archive


def stored_title(archive: ZipFile) -> str:
    if "docProps/core.xml" not in archive.namelist():
        return ""
    title = re.search(rb"<dc:title[^>]*>([^<]+)<", archive.read("docProps/core.xml"))
    return chosen_title(unescape(title[1].decode(errors="replace"))) if title else ""


def chosen_title(title: str) -> str:
    """The title in a file's properties, unless a program filled it in."""
    return "" if _DEFAULT_TITLE.fullmatch(title.strip()) else title.strip()
