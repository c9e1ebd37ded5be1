"""What one person's page shows, as JSON."""

from datetime import datetime

from infra.localslack.blocks.markup import Node, Tree, from_mrkdwn, readable
from infra.localslack.directory import BOT, Json, Person
from infra.localslack.surfaces import Message, View
from infra.localslack.user import User
from infra.localslack.workspace import Workspace

RECENT_MESSAGES = 100


def screen(workspace: Workspace, user: User, channel_id: str, thread_ts: str) -> Json:
    """Someone who is not in the channel asked for is shown their own DM or first channel."""
    channel_id = user.dm if channel_id.startswith("D") else channel_id
    channels = [c for c in workspace.channels.values() if user.id in c.members]
    channel = next((c for c in channels if c.id == channel_id), channels[0])
    reader = workspace.people[user.id]

    def listed(messages: list[Message], thread: str | None) -> list[Json]:
        private = [m for m in user.ephemerals if (m.channel, m.thread_ts) == (channel.id, thread)]
        shown = sorted([*messages, *private], key=lambda message: message.ts)
        return [_message(workspace, reader, m) for m in shown[-RECENT_MESSAGES:] if not m.deleted]

    thread = None
    if opened := workspace.messages.get((channel.id, thread_ts)):
        thread = {
            "ts": opened.root_ts,
            "messages": listed(workspace.thread(opened), opened.root_ts),
            "status": workspace.status(opened),
        }
    return {
        "version": workspace.version,
        "user": user.id,
        "people": [
            {"id": p.id, "name": p.name} for p in workspace.people.values() if p.can_be_played
        ],
        "channels": [{"id": c.id, "name": c.name, "type": c.type} for c in channels],
        "channel": channel.id,
        "messages": listed(workspace.roots[channel.id][-RECENT_MESSAGES:], None),
        "thread": thread,
        "modal": user.modal and _view(workspace, reader, user.modal),
        "home": user.home and _view(workspace, reader, user.home),
    }


def _message(workspace: Workspace, reader: Person, message: Message) -> Json:
    is_root = not (message.thread_ts or message.only_for)
    author = workspace.people[message.user]
    return {
        "ts": message.ts,
        "author": author.name,
        "user": author.id,
        "typed": readable(from_mrkdwn(message.text), workspace).removesuffix("\n"),
        "app": author.bot_id is not None,
        "private": message.only_for is not None,
        "edited": message.edited is not None and message.user != BOT,
        "streaming": message.streaming,
        "tree": _tree(workspace, reader, message.tree),
        "files": [{"id": f.id, "name": f.name, "type": f.mimetype} for f in message.files],
        "replies": sum(m is not message for m in workspace.thread(message)) if is_root else None,
        "busy": is_root and bool(workspace.status(message)),
    }


def _view(workspace: Workspace, reader: Person, view: View) -> Json:
    labels = {key: view.definition.get(key, {}).get("text") for key in ("title", "submit", "close")}
    return labels | {
        "id": view.id,
        "errors": view.errors,
        "tree": _tree(workspace, reader, view.tree),
    }


def _tree(workspace: Workspace, reader: Person, tree: Tree) -> list[Json | str]:
    def converted(node: Node) -> Json | str:
        if node.tag == "time":
            at = datetime.fromtimestamp(node.attributes["seconds"], reader.zone)
            return {"tag": "time", "attributes": {}, "children": [f"{at:%Y-%m-%d %H:%M}"]}
        is_mention = node.tag == "mention"
        children: Tree = [workspace.name_of(node.attributes["id"])] if is_mention else node.children
        return {
            "tag": node.tag,
            "attributes": node.attributes,
            "children": _tree(workspace, reader, children),
        }

    return [node if isinstance(node, str) else converted(node) for node in tree]
