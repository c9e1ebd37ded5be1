"""Mail, and web pages saved in its format: .mht files, and Confluence's Export to Word."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from email import message_from_bytes, policy
from email.header import decode_header
from email.message import MIMEPart
from email.utils import parseaddr, parsedate_to_datetime
from typing import cast

from infra.readers.document import Document, Section
from infra.readers.outline import left_out
from infra.readers.text import html, plain
from infra.text.catalogue import joined
from infra.text.decoding import decode

_READERS = {"text/html": html.from_text, "text/plain": plain.from_text}


def read(data: bytes) -> Document:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = decode(data).encode()
    message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    parts = list(_documents(message))
    if not message["From"] and len(parts) == 1:
        return parts[0]
    name, address = parseaddr(_header(message, "From"))
    document = Document(
        _header(message, "Subject"),
        [*_head(message, "From", "To", "Cc", "Date"), *(s for p in parts for s in p.sections)],
        joined("; ", dict.fromkeys(part.warning for part in parts)) or None,
        author=name or address,
    )
    with suppress(ValueError):
        document = replace(document, date=parsedate_to_datetime(_header(message, "Date")).date())
    return document


def _documents(part: MIMEPart) -> Iterator[Document]:
    """Each part that a mail program shows, in order, and a mark for each attachment."""
    kind, content = part.get_content_type(), part.get_payload(decode=True)
    if part.is_multipart():
        inner = cast("list[MIMEPart]", part.get_payload())
        if kind == "multipart/alternative":
            # They come from the plainest to the richest. An invitation is among them.
            texts = [each for each in inner if each.get_body(("html", "plain")) is not None]
            inner = (texts or inner)[-1:]
        elif kind in ("multipart/related", "multipart/signed"):
            # The others are the first one's logos and styles, or its signature.
            inner = inner[:1] + [each for each in inner[1:] if _is_document(each)]
        for each in inner:
            if kind.startswith("message/"):
                yield Document("", _head(each, "From", "To", "Date", "Subject"))
            yield from _documents(each)
    elif kind in _READERS and not part.is_attachment() and isinstance(content, bytes):
        yield plain.read_with(_READERS[kind], content, part.get_content_charset())
    else:
        yield Document("", [Section((), left_out(part.get_filename() or kind))])


def _is_document(part: MIMEPart) -> bool:
    is_signature = part.get_content_subtype().endswith("signature")
    return part.is_attachment() and part.get_content_maintype() != "image" and not is_signature


def _head(message: MIMEPart, *names: str) -> list[Section]:
    lines = [f"{name}: {value}" for name in names if (value := _header(message, name))]
    return [Section((), "\n".join(lines))] if lines else []


def _header(message: MIMEPart, name: str) -> str:
    """Korean mail names a smaller charset than it uses, which the standard library believes."""
    raw = next((value for key, value in message.raw_items() if key.lower() == name.lower()), "")
    text = decode(raw.encode(errors="surrogateescape"))
    return " ".join(
        "".join(
            part if isinstance(part, str) else decode(part, charset)
            for part, charset in decode_header(text)
        ).split()
    )
