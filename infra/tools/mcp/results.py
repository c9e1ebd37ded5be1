"""A call's result as text, data and files, within bounds."""

import asyncio
import json
import re
from base64 import b64decode
from mimetypes import guess_extension
from typing import Any
from urllib.parse import unquote

from mcp import types

from infra import limits
from infra.approvals.schema import as_json
from infra.approvals.tool import Output
from infra.conversations.files import is_text
from infra.readers import Reader, is_supported
from infra.readers.document import Unreadable
from infra.text import shorten
from infra.text.decoding import decode

STORED_LENGTH = 100_000
# Somebody waits, as for an attachment.
READ_SECONDS = 60
READ_MEMORY_BYTES = 384 * limits.MEGABYTE
_PLAIN_NAME = re.compile(r"\w[\w .()-]{0,80}\.\w{1,8}")


async def output_of(result: types.CallToolResult) -> Output:
    parts: list[str] = []
    files: dict[str, bytes] = {}
    for block in result.content:
        match block.resource if isinstance(block, types.EmbeddedResource) else block:
            case types.TextContent(text=text) | types.TextResourceContents(text=text):
                parts.append(text)
            case types.ResourceLink(name=name, uri=uri):
                parts.append(f"{name}: {uri}")
            case (
                types.ImageContent(data=data, mime_type=kind)
                | types.AudioContent(data=data, mime_type=kind)
            ):
                parts.append(await _file(files, data, kind, ""))
            case types.BlobResourceContents(blob=data, mime_type=kind, uri=uri):
                parts.append(await _file(files, data, kind, unquote(uri).rpartition("/")[2]))
    structured = result.structured_content
    if structured is not None and not _only_repeats(structured, parts):
        parts.append(as_json(structured))
    text = "\n\n".join(parts).strip() or "The tool returned nothing."
    whole, suffix = (as_json(structured), "json") if structured else (text, "txt")
    if len(whole) > STORED_LENGTH and _has_room(files, content := whole.encode(errors="replace")):
        files[name := f"whole-result.{suffix}"] = content
        text = f"This is only the start. A program can read all of it in {name}.\n\n{text}"
    is_kept = isinstance(structured, dict) and len(whole) <= STORED_LENGTH
    return Output(
        shorten(text, STORED_LENGTH), structured if is_kept else {}, files, not result.is_error
    )


def _only_repeats(structured: Any, parts: list[str]) -> bool:
    """Servers are told to give it as text too, and their SDKs wrap a value or a list in a key."""
    said = [*map(_parsed, parts)]
    is_wrapped = isinstance(structured, dict) and len(structured) == 1
    values = [structured, *(structured.values() if is_wrapped else ())]
    return bool(parts) and any(value in (*parts, *said, parts, said) for value in values)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


async def _file(files: dict[str, bytes], encoded: str, kind: str | None, name: str) -> str:
    """Add it to `files`, and give the text that stands in its place."""
    try:
        content = b64decode(encoded)
    except ValueError:
        return "A file in the result was damaged, and is left out."
    if not _has_room(files, content):
        return "A file in the result was over the limit, and is left out."
    if name in files or not _PLAIN_NAME.fullmatch(name):
        name = f"result-{len(files) + 1}{guess_extension(kind or '') or '.bin'}"
    files[name] = content
    posted = f"The file {name} is posted with the reply."
    if (kind or "").startswith(("image/", "audio/")):
        return posted
    try:
        return f"{posted} It reads:\n\n{await _text_of(name, content)}"
    except Unreadable as reason:
        return f"{posted} It could not be read: {reason}."


def _has_room(files: dict[str, bytes], content: bytes) -> bool:
    size = len(content) + sum(map(len, files.values()))
    return len(files) < limits.FILES_PER_RUN and size <= limits.ATTACHMENT_BYTES


async def _text_of(name: str, content: bytes) -> str:
    if is_text(name) and not is_supported(name):
        return await asyncio.to_thread(decode, content)
    try:
        async with asyncio.timeout(READ_SECONDS), Reader(READ_SECONDS, READ_MEMORY_BYTES) as reader:
            document = await reader.read(name, content)
    except TimeoutError as error:
        raise Unreadable("it takes too long") from error
    sections = (f"{' › '.join(each.path)}\n{each.text}".strip() for each in document.sections)
    return "\n\n".join(filter(None, [document.warning, *sections]))
