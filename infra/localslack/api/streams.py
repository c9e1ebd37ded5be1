"""Messages that grow while people watch."""

import time

from infra.localslack import events
from infra.localslack.api.arguments import Arguments
from infra.localslack.api.chat import metadata_of, own_message, receipt
from infra.localslack.blocks.validation import MARKDOWN_LENGTH, accept_blocks
from infra.localslack.directory import BOT, Json
from infra.localslack.errors import ApiError
from infra.localslack.surfaces import Message, Stream
from infra.localslack.workspace import Workspace

TITLE_LENGTH = 256
_STATUSES = ("pending", "in_progress", "complete", "error")


def start(workspace: Workspace, args: Arguments) -> Json:
    channel = args.joined_channel(workspace)
    for name in ("recipient_user_id", "recipient_team_id"):
        if channel.type != "im" and not args.get(name):
            raise ApiError(f"missing_{name}")
    recipient = workspace.people.get(args.get("recipient_user_id", ""))
    if recipient and args.get("recipient_team_id", recipient.team) != recipient.team:
        raise ApiError("user_not_found")
    stream = Stream(time.monotonic() + workspace.stream_seconds)
    blocks = _grown([], _chunks(stream, args))
    message = workspace.add_message(
        BOT, channel.id, args["thread_ts"], blocks=blocks, stream=stream, was_streamed=True
    )
    return {"channel": channel.id, "ts": message.ts}


def append(workspace: Workspace, args: Arguments) -> Json:
    message, stream = _live(workspace, args)
    if not (chunks := _chunks(stream, args)):
        raise ApiError("invalid_arguments", "missing markdown_text or chunks")
    _extend(message, chunks)
    return {"channel": message.channel, "ts": message.ts}


def stop(workspace: Workspace, args: Arguments) -> Json:
    message, stream = _live(workspace, args)
    previous = message.wire()
    _extend(message, [*_chunks(stream, args), {"type": "blocks", "blocks": args.get("blocks", [])}])
    message.stream = None
    message.metadata = metadata_of(args).get("metadata")
    workspace.echo(events.changed(message, previous, workspace.new_ts()))
    return receipt(message)


def _live(workspace: Workspace, args: Arguments) -> tuple[Message, Stream]:
    message = own_message(workspace, args, "message_not_owned_by_app")
    if not (message.stream and message.streaming):
        raise ApiError("message_not_in_streaming_state")
    return message, message.stream


def _chunks(stream: Stream, args: Arguments) -> list[Json]:
    for mode in ("markdown_text", "chunks"):
        if args.get(mode):
            if stream.mode not in (None, mode):
                raise ApiError("streaming_mode_mismatch")
            stream.mode = mode
    text = args.get("markdown_text")
    return [{"type": "markdown_text", "text": text}] if text else list(args.get("chunks", ()))


def _extend(message: Message, chunks: list[Json]) -> None:
    message.blocks = _grown(message.blocks, chunks)
    message.as_announced = (message.text, message.blocks)


def _grown(blocks: list[Json], chunks: list[Json]) -> list[Json]:
    """Tasks stand above the text, each replaced by its later updates."""
    progress = {block.get("id"): block for block in blocks if block["type"].endswith("_update")}
    body = [block for block in blocks if not block["type"].endswith("_update")]
    for chunk in chunks:
        match chunk:
            case {"type": "markdown_text", "text": str(text)}:
                if body and body[-1]["type"] == "markdown":
                    text = body.pop()["text"] + text
                if len(text) > MARKDOWN_LENGTH:
                    raise ApiError("msg_too_long")
                body += [{"type": "markdown", "text": text}] if text else []
            case {"type": "blocks", "blocks": list(more)}:
                body += more
            case {"type": "task_update", "id": str(id), "title": str(title), "status": status} if (
                len(title) <= TITLE_LENGTH and status in _STATUSES
            ):
                progress[id] = chunk
            case _:
                raise ApiError("invalid_chunks")
    return [*progress.values(), *accept_blocks(body)]
