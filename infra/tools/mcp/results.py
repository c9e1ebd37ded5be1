"""A call's result as text and files, within bounds."""

from base64 import b64decode
from mimetypes import guess_extension

from mcp import types

from infra import limits
from infra.approvals.schema import as_json
from infra.approvals.tool import Output
from infra.text import shorten

STORED_LENGTH = 100_000


def output_of(result: types.CallToolResult) -> Output:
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
                | types.BlobResourceContents(blob=data, mime_type=kind)
            ):
                parts.append(_keep_file(files, data, kind))
    if not parts and result.structured_content is not None:
        parts.append(as_json(result.structured_content))
    text = "\n\n".join(parts).strip() or "The tool returned nothing."
    return Output(shorten(text, STORED_LENGTH), files=files, ok=not result.is_error)


def _keep_file(files: dict[str, bytes], encoded: str, kind: str | None) -> str:
    """Add it to `files`, and give the sentence that stands in its place."""
    try:
        content = b64decode(encoded)
    except ValueError:
        return "A file in the result was damaged, and is left out."
    size = len(content) + sum(map(len, files.values()))
    if len(files) >= limits.FILES_PER_RUN or size > limits.ATTACHMENT_BYTES:
        return "A file in the result was over the limit, and is left out."
    name = f"result-{len(files) + 1}{guess_extension(kind or '') or '.bin'}"
    files[name] = content
    return f"The file {name} is posted with the reply."
