"""The events that Slack sends about a message."""

import secrets
import time

from infra.localslack.delivery import Event
from infra.localslack.directory import APP, BOT, TEAM, Json
from infra.localslack.surfaces import Message


def wrap(event: Json, *, shared: bool = False) -> Event:
    installation = {"team_id": TEAM, "user_id": BOT, "is_bot": True, "enterprise_id": None}
    return Event(
        {
            "type": "event_callback",
            "team_id": TEAM,
            "api_app_id": APP,
            "event_id": f"Ev{secrets.token_hex(8).upper()}",
            "event_time": int(time.time()),
            "authorizations": [installation | {"is_enterprise_install": False}],
            "is_ext_shared_channel": shared,
            "event": event,
        }
    )


def posted(message: Message) -> list[Event]:
    subtype = {"subtype": "file_share"} if message.files else {}
    return _about(message, _body(message) | subtype, message.ts, twin=True)


def changed(message: Message, previous: Json, ts: str) -> list[Event]:
    event = {"subtype": "message_changed", "hidden": True, "ts": ts, "message": _body(message)}
    return _about(message, event | {"previous_message": previous}, ts, twin=True)


def deleted(message: Message, ts: str) -> list[Event]:
    event = {"subtype": "message_deleted", "hidden": True, "ts": ts, "deleted_ts": message.ts}
    return _about(message, event | {"previous_message": message.wire()}, ts, twin=False)


def _body(message: Message) -> Json:
    body = message.wire()
    if message.directory.channels[message.channel].is_ext_shared:
        body |= {"user_team": body["team"], "source_team": body["team"]}
        if message.files:
            body["files"] = [{"id": f.id, "file_access": "check_file_info"} for f in message.files]
    return body


def _about(message: Message, event: Json, ts: str, *, twin: bool) -> list[Event]:
    """A mention in a channel arrives twice: as app_mention, and as a message like any other."""
    channel = message.directory.channels[message.channel]
    if BOT not in channel.members:
        return []
    where = {"channel": channel.id, "event_ts": ts}
    events = [event | where | {"type": "message", "channel_type": channel.type}]
    if twin and channel.type != "im" and message.user != BOT and f"<@{BOT}>" in message.text:
        events.insert(0, _body(message) | where | {"type": "app_mention"})
    return [wrap(event, shared=channel.is_ext_shared) for event in events]
