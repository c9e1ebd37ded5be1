"""Posting, changing and deleting messages."""

import re
import time

from infra.localslack.api.arguments import Arguments
from infra.localslack.blocks.validation import accept_blocks
from infra.localslack.directory import BOT, Json, dm_of
from infra.localslack.errors import ApiError
from infra.localslack.surfaces import Message
from infra.localslack.workspace import Grant, Workspace

POSTED_TEXT_LENGTH = 40_000
UPDATED_TEXT_BYTES = 4_000
LOADING_MESSAGES = 10
# Slack counts an emoji as its shortcode, for which one of a common length stands in.
_EMOJI = re.compile("[\u2600-\u27bf\U0001f000-\U0001faff]")
_SHORTCODE = ":slightly_smiling_face:"


def post_message(workspace: Workspace, args: Arguments) -> Json:
    if args["channel"] in workspace.people:
        args = Arguments(args, channel=dm_of(args["channel"]))
    channel = args.joined_channel(workspace)
    content = _content(args) | metadata_of(args)
    return receipt(workspace.add_message(BOT, channel.id, args.get("thread_ts"), **content))


def post_ephemeral(workspace: Workspace, args: Arguments) -> Json:
    channel = args.joined_channel(workspace)
    if args["user"] not in channel.members:
        raise ApiError("user_not_in_channel")
    message = workspace.add_message(
        BOT, channel.id, args.get("thread_ts"), only_for=args["user"], **_content(args)
    )
    return {"message_ts": message.ts}


def update(workspace: Workspace, args: Arguments) -> Json:
    message = own_message(workspace, args, "cant_update_message")
    if message.streaming:
        raise ApiError("streaming_state_conflict")
    if len(_EMOJI.sub(_SHORTCODE, args.get("text", "")).encode()) > UPDATED_TEXT_BYTES:
        raise ApiError("msg_too_long")
    content = _content(args)
    types = {block["type"] for block in content["blocks"]}
    if message.was_streamed and types and not types & {"rich_text", "markdown"}:
        raise ApiError("block_mismatch")
    workspace.echo(workspace.revise(message, **content, **metadata_of(args)))
    return receipt(message) | {"text": message.text}


def delete(workspace: Workspace, args: Arguments) -> Json:
    message = own_message(workspace, args, "cant_delete_message")
    workspace.echo(workspace.remove(message))
    return {"channel": message.channel, "ts": message.ts}


def get_permalink(workspace: Workspace, args: Arguments) -> Json:
    message = workspace.message_at(args.channel(workspace).id, args["message_ts"])
    link = f"{workspace.url}/archives/{message.channel}/p{message.ts.replace('.', '')}"
    thread = f"?thread_ts={message.thread_ts}&cid={message.channel}" if message.thread_ts else ""
    return {"channel": message.channel, "permalink": link + thread}


def set_status(workspace: Workspace, args: Arguments) -> Json:
    channel = args.joined_channel(workspace, "channel_id")
    root = workspace.thread_at(channel.id, args["thread_ts"])[0]
    if len(args.get("loading_messages", ())) > LOADING_MESSAGES:
        raise ApiError("invalid_arguments", f"over {LOADING_MESSAGES} loading_messages")
    workspace.statuses[channel.id, root.ts] = (args["status"], time.monotonic())
    return {}


def use_response_url(workspace: Workspace, id: str, args: Arguments) -> Json:
    grant = workspace.response_urls.get(id)
    if grant is None or time.monotonic() > grant.expires:
        raise ApiError("expired_url")
    if not grant.uses:
        raise ApiError("used_url")
    grant.uses -= 1
    respond(workspace, grant, args)
    return {}


def respond(workspace: Workspace, grant: Grant, args: Json) -> None:
    """After a click, a response replaces the clicked message unless it says not to."""
    clicked = grant.message
    if clicked and args.get("replace_original", True):
        workspace.echo(workspace.revise(clicked, **_content(args)))
    else:
        only_for = None if args.get("response_type") == "in_channel" else grant.user
        workspace.add_message(
            BOT, grant.channel, args.get("thread_ts"), only_for=only_for, **_content(args)
        )


def own_message(workspace: Workspace, args: Arguments, refusal: str) -> Message:
    message = workspace.message_at(args.channel(workspace).id, args["ts"])
    if message.user != BOT:
        raise ApiError(refusal)
    return message


def receipt(message: Message) -> Json:
    return {"channel": message.channel, "ts": message.ts, "message": message.wire()}


def metadata_of(args: Json) -> Json:
    """Slack drops malformed metadata, and posts the message all the same."""
    match args.get("metadata"):
        case {"event_type": str(type), "event_payload": dict()} if re.fullmatch(
            r"[\w-]+", type, re.ASCII
        ):
            return {"metadata": args["metadata"]}
    return {}


def _content(args: Json) -> Json:
    text, blocks = args.get("text") or "", args.get("blocks") or []
    if "markdown_text" in args:
        if text or blocks:
            raise ApiError("markdown_text_conflict")
        blocks = [{"type": "markdown", "text": args["markdown_text"]}]
    if not (text or blocks):
        raise ApiError("no_text")
    return {"text": text[:POSTED_TEXT_LENGTH], "blocks": accept_blocks(blocks)}
