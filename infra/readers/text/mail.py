"""Mail, and web pages saved in its format: .mht files, and Confluence's Export to Word."""

from contextlib import suppress
from dataclasses import replace
from email import message_from_bytes, policy
from email.header import decode_header
from email.message import EmailMessage
from email.utils import parsedate_to_datetime

from infra.readers.document import Document, Section
from infra.readers.text import html, plain
from infra.text.catalogue import mark
from infra.text.decoding import decode


def read(data: bytes) -> Document:
    message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    document = _body(message)
    if not message["From"]:
        return document
    headers = {name: _header(message, name) for name in ("From", "To", "Date")}
    head = "\n".join(f"{name}: {value}" for name, value in headers.items() if value)
    attached = ", ".join(filter(None, (part.get_filename() for part in message.iter_attachments())))
    document = Document(
        _header(message, "Subject") or document.title,
        [Section((), head), *document.sections],
        mark("its attachments are not read: {names}", names=attached) if attached else None,
    )
    with suppress(ValueError):
        document = replace(document, date=parsedate_to_datetime(headers["Date"]).date())
    return document


def _body(message: EmailMessage) -> Document:
    body = message.get_body(("html", "plain"))
    content = body and body.get_payload(decode=True)
    if body is None or not isinstance(content, bytes):
        return Document("", [])
    reader = html if body.get_content_subtype() == "html" else plain
    document: Document = reader.read(decode(content, body.get_content_charset()).encode())
    return document


def _header(message: EmailMessage, name: str) -> str:
    """Korean mail names a smaller charset than it uses, which the standard library believes."""
    raw = next((value for key, value in message.raw_items() if key.lower() == name.lower()), "")
    text = decode(raw.encode(errors="surrogateescape"))
    return " ".join(
        "".join(
            part if isinstance(part, str) else decode(part, charset)
            for part, charset in decode_header(text)
        ).split()
    )
