"""Reading conversations, people and groups."""

from infra.localslack.api.arguments import Arguments
from infra.localslack.directory import BOT, TEAM, WORKFLOW, Json, Person, dm_of
from infra.localslack.errors import ApiError
from infra.localslack.surfaces import Message
from infra.localslack.workspace import Workspace

_TYPES = {"channel": "public_channel", "group": "private_channel", "im": "im"}


def replies(workspace: Workspace, args: Arguments) -> Json:
    """The parent comes first, whatever the time range."""
    thread = workspace.thread_at(args.joined_channel(workspace).id, args["ts"])
    root, *rest = thread
    rest = [message for message in rest if not message.deleted]
    if root.deleted and not rest:
        raise ApiError("thread_not_found")
    oldest, latest = float(args.get("oldest") or 0), float(args.get("latest") or "inf")
    edges = (oldest, latest) if args.flag("inclusive") else ()
    wanted = [m for m in rest if oldest < float(m.ts) < latest or float(m.ts) in edges]
    page, paging = args.page([root, *wanted], default=1_000)
    messages = [m.wire(all_metadata=args.flag("include_all_metadata")) for m in page]
    if page and page[0] is root:
        messages[0] = _as_parent(messages[0], thread)
    return {"messages": messages, **paging}


def history(workspace: Workspace, args: Arguments) -> Json:
    """Newest first."""
    oldest, latest = float(args.get("oldest") or 0), float(args.get("latest") or "inf")
    channel = args.joined_channel(workspace).id
    threads = (workspace.threads[channel, root.ts] for root in reversed(workspace.roots[channel]))
    wanted = [
        t for t in threads if oldest < float(t[0].ts) < latest and not all(m.deleted for m in t)
    ]
    page, paging = args.page(wanted, default=100)
    all_metadata = args.flag("include_all_metadata")
    messages = [_as_parent(each[0].wire(all_metadata=all_metadata), each) for each in page]
    return {"messages": messages, **paging}


def _as_parent(wire: Json, thread: list[Message]) -> Json:
    """A thread's first message tells of its replies. If it is deleted, a tombstone does."""
    root, *rest = thread
    if not (rest := [message for message in rest if not message.deleted]):
        return wire
    if root.deleted:
        wire = {"type": "message", "subtype": "tombstone", "ts": root.ts, "text": ""}
    return wire | {
        "thread_ts": root.ts,
        "reply_count": len(rest),
        "reply_users": [*dict.fromkeys(message.user for message in rest)][:5],
        "latest_reply": rest[-1].ts,
    }


def conversation_info(workspace: Workspace, args: Arguments) -> Json:
    channel = args.channel(workspace)
    size = {"num_members": len(channel.members)} if args.flag("include_num_members") else {}
    return {"channel": channel.wire() | size}


def members(workspace: Workspace, args: Arguments) -> Json:
    # A workflow posts in a channel without being one of its members.
    ids = args.channel(workspace).members - {WORKFLOW}
    page, paging = args.page(sorted(ids), default=100)
    return {"members": page, **paging}


def open_conversation(workspace: Workspace, args: Arguments) -> Json:
    users = args["users"]
    person = _person(workspace, users if isinstance(users, str) else ",".join(users))
    if person.bot_id:
        raise ApiError("cannot_dm_bot")
    return {"channel": {"id": dm_of(person.id)}}


def user_conversations(workspace: Workspace, args: Arguments) -> Json:
    """Private conversations are listed only where the bot is a member too."""
    person = _person(workspace, args.get("user", BOT))
    types = args.get("types", "public_channel").split(",")
    channels = [
        channel
        for channel in workspace.channels.values()
        if person.id in channel.members
        and _TYPES[channel.type] in types
        and (channel.type == "channel" or BOT in channel.members)
    ]
    page, paging = args.page(channels, default=100)
    return {"channels": [channel.wire() for channel in page], **paging}


def user_info(workspace: Workspace, args: Arguments) -> Json:
    person = _person(workspace, args["user"])
    locale = {"locale": person.locale} if args.flag("include_locale") else {}
    return {"user": person.wire(workspace.scopes) | locale}


def user_by_email(workspace: Workspace, args: Arguments) -> Json:
    if "users:read.email" not in workspace.scopes:
        raise ApiError("missing_scope")
    for person in workspace.people.values():
        if person.email == args["email"].lower() and not person.deactivated:
            return {"user": person.wire(workspace.scopes)}
    raise ApiError("users_not_found")


def users(workspace: Workspace, args: Arguments) -> Json:
    own = [each for each in workspace.people.values() if each.team == TEAM and not each.is_workflow]
    page, paging = args.page(own, default=1_000)
    return {"members": [person.wire(workspace.scopes) for person in page], **paging}


def group_members(workspace: Workspace, args: Arguments) -> Json:
    if args["usergroup"] not in workspace.groups:
        raise ApiError("no_such_subteam")
    return {"users": sorted(workspace.groups[args["usergroup"]].members)}


def _person(workspace: Workspace, id: str) -> Person:
    if id not in workspace.people or workspace.people[id].is_workflow:
        raise ApiError("user_not_found")
    return workspace.people[id]
