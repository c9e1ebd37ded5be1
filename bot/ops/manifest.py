"""The Slack app that the bot needs. A test compares it with what the code calls and listens for."""

import json
from typing import Any
from urllib.parse import quote

EVENTS_PATH = "/slack/events"
SCOPES = {
    "app_mentions:read": "Hear mentions",
    "channels:history": "Hear follow-ups in public channels, and find a post after a crash",
    "groups:history": "The same in private channels",
    "im:history": "The same in direct messages",
    "mpim:history": "The same in group messages",
    "channels:read": "Tell whether a channel is private or shared, and who is in it",
    "groups:read": "The same for private channels",
    "im:read": "The same for direct messages",
    "mpim:read": "The same for group messages",
    "chat:write": "Post and update answers and cards",
    "im:write": "Reach an approver or an expert directly",
    "commands": "Offer /vouch",
    "files:read": "Read attachments",
    "files:write": "Post the files that a program saved",
    "usergroups:read": "See who is in a group of approvers, admins or experts",
    "users:read": "Tell members from guests and outsiders",
    "users:read.email": "Match people to their accounts in Drive and Confluence, and to documents",
}
# What is off in an app that was installed without one of these. All else works.
OFF_WITHOUT = {
    "users:read.email": "mirroring of Drive and Confluence is off, and disputes find no owner"
}
_EVENTS = (
    "app_home_opened",
    "app_mention",
    "channel_id_changed",
    "member_joined_channel",
    "member_left_channel",
    "message.channels",
    "message.groups",
    "message.im",
    "message.mpim",
    "team_join",
    "user_change",
)


def app_manifest(request_url: str | None = None) -> dict[str, Any]:
    """For Socket Mode, unless Slack is to send its requests to `request_url`."""

    def address(key: str) -> dict[str, str]:
        return {key: request_url} if request_url else {}

    return {
        "display_information": {
            "name": "Vouch",
            "description": "Cited answers from your documents. Asks before it searches the web "
            "or runs code.",
        },
        "features": {
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "bot_user": {"display_name": "Vouch", "always_online": True},
            "slash_commands": [
                {
                    "command": "/vouch",
                    "description": "Status, settings and sources",
                    "usage_hint": "help",
                    # Only then do @people and #channels arrive with their ids.
                    "should_escape": True,
                    **address("url"),
                }
            ],
        },
        "oauth_config": {"scopes": {"bot": sorted(SCOPES)}},
        "settings": {
            "event_subscriptions": {"bot_events": list(_EVENTS), **address("request_url")},
            "interactivity": {"is_enabled": True, **address("request_url")},
            "socket_mode_enabled": request_url is None,
            "org_deploy_enabled": False,
            "token_rotation_enabled": False,
        },
    }


def creation_link(manifest: dict[str, Any]) -> str:
    encoded = quote(json.dumps(manifest, separators=(",", ":")), safe="")
    return f"https://api.slack.com/apps?new_app=1&manifest_json={encoded}"
