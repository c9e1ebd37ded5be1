"""Accepting blocks and views as Slack does: check them, then fill in the ids left out."""

import json
import secrets
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from pydantic import BaseModel, ValidationError

from infra.localslack.blocks.blockkit import Home, MessageBlocks, Modal
from infra.localslack.blocks.markup import Node, from_markdown
from infra.localslack.directory import Json
from infra.localslack.errors import ApiError

MESSAGE_BLOCKS = 50
VIEW_BYTES = 250_000
MARKDOWN_LENGTH = 12_000
# Undocumented: this is where others have met msg_blocks_too_long.
MESSAGE_BLOCKS_LENGTH = 13_200


def accept_blocks(blocks: Any) -> list[Json]:
    _check(MessageBlocks, {"blocks": blocks}, "invalid_blocks")
    markdown = [block["text"] for block in blocks if block["type"] == "markdown"]
    if sum(map(len, markdown)) > MARKDOWN_LENGTH:
        raise ApiError("msg_blocks_too_long", f"over {MARKDOWN_LENGTH} characters of markdown")
    if _text_length(blocks) > MESSAGE_BLOCKS_LENGTH:
        raise ApiError("msg_blocks_too_long", f"over {MESSAGE_BLOCKS_LENGTH} characters in all")
    if len(blocks) - len(markdown) + sum(map(_expanded_count, markdown)) > MESSAGE_BLOCKS:
        raise ApiError("invalid_blocks", f"over {MESSAGE_BLOCKS} blocks, with markdown expanded")
    return _identified(blocks, "invalid_blocks")


def accept_view(view: Any, model: type[Modal | Home]) -> Json:
    _check(model, view, "invalid_arguments")
    if len(json.dumps(view, ensure_ascii=False).encode()) > VIEW_BYTES:
        raise ApiError("view_too_large")
    return {**view, "blocks": _identified(view["blocks"], "invalid_arguments")}


def _check(model: type[BaseModel], value: Any, code: str) -> None:
    try:
        model.model_validate(value)
    except ValidationError as error:
        problems = (f"{e['msg']} [/{'/'.join(map(str, e['loc']))}]" for e in error.errors())
        raise ApiError(code, *problems) from None


def _text_length(value: Any) -> int:
    if isinstance(value, list):
        return sum(map(_text_length, value))
    if isinstance(value, dict):
        text = value.get("text")
        return len(text) if isinstance(text, str) else _text_length(list(value.values()))
    return 0


def _expanded_count(markdown: str) -> int:
    """Each heading, rule and table becomes a block, and so does each run of text between them."""
    apart = ("h1", "h2", "h3", "h4", "h5", "h6", "hr", "table")
    runs = groupby(isinstance(node, Node) and node.tag in apart for node in from_markdown(markdown))
    return sum(len(list(run)) if is_apart else 1 for is_apart, run in runs)


def _identified(blocks: list[Json], code: str) -> list[Json]:
    blocks = list(json.loads(json.dumps(blocks)))
    for block in blocks:
        if block["type"] == "markdown" or "block_id" not in block:
            block["block_id"] = secrets.token_urlsafe(6)
        elements = [block[key] for key in ("accessory", "element") if block.get(key)]
        if block["type"] in ("actions", "context_actions"):
            elements = block["elements"]
        ids = [element.setdefault("action_id", secrets.token_urlsafe(6)) for element in elements]
        _refuse_repeats("action_id", ids, code)
    _refuse_repeats("block_id", (block["block_id"] for block in blocks), code)
    return blocks


def _refuse_repeats(name: str, ids: Iterable[str], code: str) -> None:
    for id, count in Counter(ids).items():
        if count > 1:
            raise ApiError(code, f"{name} {id!r} already exists")
