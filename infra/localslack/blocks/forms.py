"""Filling in a modal: from what a person enters to the state that Slack submits."""

from collections.abc import Mapping
from typing import Any

from infra.localslack.directory import Json
from infra.localslack.errors import Impossible
from infra.localslack.surfaces import View
from infra.localslack.workspace import Workspace

TEXT_INPUT_LENGTH = 3_000


def fill(workspace: Workspace, view: View, entries: str | Mapping[str, Any]) -> Json:
    """Entries are keyed by label or block_id. A bare string goes into the first text input."""
    blocks = [block for block in view.blocks if block["type"] == "input"]
    if isinstance(entries, str):
        texts = (b["block_id"] for b in blocks if b["element"]["type"] == "plain_text_input")
        entries = {next(texts, "a text input"): entries}
    unused = dict(entries)
    values = {}
    for block in blocks:
        label, element = block["label"]["text"], block["element"]
        entry = unused.pop(block["block_id"], unused.pop(label, None))
        key, value = _state(workspace, view.user, label, element, entry)
        if not value and not block.get("optional"):
            raise Impossible(f"Please complete the required field “{label}”.")
        values[block["block_id"]] = {element["action_id"]: {"type": element["type"], key: value}}
    if unused:
        raise Impossible(f"The modal has no input {list(unused)}, only {list(view.inputs)}.")
    return values


def _state(
    workspace: Workspace, user: str, label: str, element: Json, entry: Any
) -> tuple[str, Any]:
    """An input that is left alone keeps its initial value."""
    match element["type"]:
        case "plain_text_input":
            text = element.get("initial_value", "") if entry is None else entry
            if len(text) > (most := element.get("max_length", TEXT_INPUT_LENGTH)):
                raise Impossible(f"“{label}” takes 0 to {most} characters.")
            return "value", text or None
        case "static_select" | "radio_buttons":
            if entry is None:
                return "selected_option", element.get("initial_option")
            return "selected_option", _option(element, entry) if entry else None
        case "checkboxes":
            return "selected_options", [_option(element, choice) for choice in entry or ()]
        case "multi_conversations_select":
            return "selected_conversations", list(entry or ())
        case _:
            files = dict(entry or {}).items()
            return "files", [workspace.add_file(user, *file).wire() for file in files]


def _option(element: Json, choice: str) -> Json:
    options: list[Json] = element["options"]
    for option in options:
        if choice in (option["value"], option["text"]["text"]):
            return option
    raise Impossible(f"{choice!r} is not among {[o['text']['text'] for o in options]}.")
