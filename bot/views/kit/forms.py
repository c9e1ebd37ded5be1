"""The pieces of a modal."""

from collections.abc import Mapping, Sequence

from bot.views.actions import Modal
from bot.views.kit.blocks import TEXT_LENGTH, Block, plain, section
from infra.text.catalogue import tr

View = Block

_NOTE = "note"
# Slack adds others to a view that it sends back, and would refuse them.
_DEFINING = ("type", "callback_id", "private_metadata", "title", "submit", "close")


def modal(id: Modal, title: str, subject: str, blocks: Sequence[Block], submit: str) -> View:
    """`subject` is the id of what the modal is about. The server loads the rest on submit."""
    return {
        "type": "modal",
        "callback_id": id.value,
        "private_metadata": subject,
        "title": plain(title, 24),
        "submit": plain(submit, 24),
        "close": plain(tr("Cancel")),
        "blocks": [*blocks],
    }


def notice(mrkdwn: str) -> View:
    return {
        "type": "modal",
        "callback_id": Modal.NOTICE.value,
        "title": plain("Vouch"),
        "close": plain(tr("Close")),
        "blocks": [section(mrkdwn)],
    }


def refilled(submitted: View, mrkdwn: str) -> View:
    """The modal as it was filled in, under a note. If nothing was typed, only the note."""
    entered = {
        name: state for name, row in submitted["state"]["values"].items() for state in row.values()
    }
    if not any(state.get("value") for state in entered.values()):
        return notice(mrkdwn)
    blocks = [{**section(mrkdwn), "block_id": _NOTE}]
    for block in submitted["blocks"]:
        if state := entered.get(block["block_id"]):
            element = block["element"] | {
                "initial_value": state.get("value"),
                "initial_option": state.get("selected_option"),
            }
            blocks.append(block | {"element": {k: v for k, v in element.items() if v is not None}})
        elif block["block_id"] != _NOTE:
            blocks.append(block)
    return {key: submitted[key] for key in _DEFINING} | {"blocks": blocks}


def asking_first(button: Block, title: str, question: str) -> Block:
    """The button, behind a dialog that repeats its label. A double click stops at the dialog."""
    dialog = {
        "title": plain(title, 100),
        "text": plain(question, 300),
        "confirm": plain(button["text"]["text"], 30),
        "deny": plain(tr("Cancel")),
        "style": button.get("style", "danger"),
    }
    return {**button, "confirm": dialog}


def field(name: str, label: str, element: Block, *, optional: bool = False) -> Block:
    return {
        "type": "input",
        "block_id": name,
        "label": plain(label, 2_000),
        "element": {**element, "action_id": name},
        "optional": optional,
    }


def text_box(initial: str = "", *, multiline: bool = True, length: int = TEXT_LENGTH) -> Block:
    box = {
        "type": "plain_text_input",
        "multiline": multiline,
        "max_length": min(length, TEXT_LENGTH),
    }
    return {**box, "initial_value": initial} if initial else box


def choice(
    labels: Mapping[str, str], chosen: str | None = None, kind: str = "static_select"
) -> Block:
    options = {value: {"text": plain(label, 75), "value": value} for value, label in labels.items()}
    element = {"type": kind, "options": [*options.values()]}
    return {**element, "initial_option": options[chosen]} if chosen in options else element
