"""Valid blocks as a tree: what a person would see, and what they could press or fill in."""

from infra.localslack.blocks.markup import Node, Tree, from_markdown, from_mrkdwn, from_rich_text
from infra.localslack.directory import Json


def lay_out(blocks: list[Json]) -> Tree:
    return [Node("div", _block(block), {"class": block["type"]}) for block in blocks]


def lay_out_attachment(attachment: Json) -> Node:
    """A forwarded message, or a pasted table."""
    if attachment.get("is_share"):
        author = Node("p", [Node("strong", [attachment.get("author_name", "")])])
        files: Tree = [Node("p", [file["name"]]) for file in attachment.get("files", ())]
        return Node("blockquote", [author, *from_mrkdwn(attachment["text"]), *files])
    rows = (row for table in attachment["blocks"] for row in table["rows"])
    return Node("table", [Node("tr", [Node("td", [c["text"]]) for c in row]) for row in rows])


def _block(block: Json) -> Tree:
    match block["type"]:
        case "section":
            fields: Tree = [_text(field) for field in block.get("fields", ())]
            body: Tree = [_text(block["text"])] if "text" in block else []
            body += [Node("div", fields, {"class": "fields"})] if fields else []
            accessory = _buttons(block, block["accessory"]) if "accessory" in block else []
            return [Node("div", body), *accessory]
        case "header":
            return [Node("h3", [block["text"]["text"]])]
        case "context":
            return [_text(element) for element in block["elements"]]
        case "actions" | "context_actions":
            return [node for element in block["elements"] for node in _buttons(block, element)]
        case "input":
            return [Node("input", [block["label"]["text"]], block)]
        case "rich_text":
            return [from_rich_text(element) for element in block["elements"]]
        case "markdown":
            return from_markdown(block["text"])
        case "task_update":
            return [Node("p", [block["title"]], {"class": block.get("status", "")})]
        case _:
            return [Node("hr")]


def _text(text: Json) -> Node:
    if text["type"] == "plain_text":
        return Node("p", [text["text"]])
    return Node("div", from_mrkdwn(text["text"], verbatim=text.get("verbatim", False)))


def _buttons(block: Json, element: Json) -> Tree:
    """Each button's attributes are the action that Slack reports when it is clicked."""
    common = {"type": element["type"], "action_id": element["action_id"]}
    faces = [element]
    if element["type"] == "feedback_buttons":
        faces = [element["positive_button"], element["negative_button"]]
    return [Node("button", [], face | common | {"block_id": block["block_id"]}) for face in faces]
