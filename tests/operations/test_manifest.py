"""The manifest grants what the code uses, and nothing else."""

import ast
import json
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from click.testing import CliRunner
from slack_sdk.web.async_client import AsyncWebClient

import bot
from bot.cli import main
from bot.listeners.app import COMMAND, EVENTS
from bot.ops.manifest import app_manifest

KINDS = ("channels", "groups", "im", "mpim")
HISTORY = {f"{kind}:history" for kind in KINDS}
READ = {f"{kind}:read" for kind in KINDS}
# From Slack's reference. A call or an event that is not here fails the test until it is looked up.
NEEDS = {
    "apps.connections.open": set(),
    "auth.test": set(),
    "views.open": set(),
    "views.publish": set(),
    "views.update": set(),
    "assistant.threads.setStatus": {"chat:write"},
    "chat.appendStream": {"chat:write"},
    "chat.delete": {"chat:write"},
    "chat.postEphemeral": {"chat:write"},
    "chat.postMessage": {"chat:write"},
    "chat.startStream": {"chat:write"},
    "chat.stopStream": {"chat:write"},
    "chat.update": {"chat:write"},
    "conversations.history": HISTORY,
    "conversations.info": READ,
    "conversations.members": READ,
    "conversations.open": {"im:write"},
    "conversations.replies": HISTORY,
    "files.completeUploadExternal": {"files:write"},
    "files.getUploadURLExternal": {"files:write"},
    "files.info": {"files:read"},
    "usergroups.users.list": {"usergroups:read"},
    "users.conversations": READ,
    "users.info": {"users:read", "users:read.email"},
    "users.list": {"users:read"},
    "users.lookupByEmail": {"users:read.email"},
    **dict.fromkeys(["team_join", "user_change"], frozenset({"users:read"})),
    **dict.fromkeys(["member_joined_channel", "member_left_channel"], READ),
    "channel_id_changed": {"channels:read", "groups:read"},
    "app_home_opened": set(),
    "app_mention": {"app_mentions:read"},
    **{f"message.{kind}": {f"{kind}:history"} for kind in KINDS},
    "/vouch": {"commands"},
}
WRAPPERS = {name for name in vars(AsyncWebClient) if re.fullmatch(r"[a-z]+(_[a-zA-Z0-9]+)+", name)}
SOURCE = "\n".join(path.read_text("utf-8") for path in Path(bot.__file__).parent.rglob("*.py"))


def methods_called(source):
    """The client's wrappers, and names given as text to `every` or `api_call`."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Attribute(attr=name) if name in WRAPPERS:
                yield name.replace("_", ".")
            case ast.Constant(value=str(name)) if name.replace(".", "_") in WRAPPERS:
                yield from [name] if "." in name else []


def events_heard(source):
    registered = re.findall(r"\.event\(\s*\"(\w+)\"", source)
    for event in {*EVENTS, *registered}:
        yield from [f"message.{kind}" for kind in KINDS] if event == "message" else [event]


def mismatches(manifest, source):
    events = set(events_heard(source))
    used = {*methods_called(source), *events, COMMAND, *re.findall(r'\.command\("(/\w+)', source)}
    needed = set().union(*(NEEDS.get(each, ()) for each in used))
    granted = set(manifest["oauth_config"]["scopes"]["bot"])
    subscribed = set(manifest["settings"]["event_subscriptions"]["bot_events"])
    return (used - NEEDS.keys()) | (needed ^ granted) | (events ^ subscribed)


def test_the_manifest_matches_the_code():
    assert mismatches(app_manifest(), SOURCE) == set()


@pytest.mark.parametrize(
    ("addition", "noticed"),
    [
        ("slack.reactions_add(name='eyes')", "reactions.add"),
        ("every(slack, 'pins.list', 'items')", "pins.list"),
        ('app.event("reaction_added")(listener)', "reaction_added"),
    ],
)
def test_a_call_or_event_that_is_not_covered_is_noticed(addition, noticed):
    assert mismatches(app_manifest(), f"{SOURCE}\n{addition}") == {noticed}


def test_an_unused_scope_and_a_missing_one_are_noticed():
    manifest = app_manifest()
    scopes = manifest["oauth_config"]["scopes"]["bot"]
    scopes[scopes.index("files:write")] = "pins:write"
    assert mismatches(manifest, SOURCE) == {"files:write", "pins:write"}


def test_the_link_holds_the_printed_manifest_and_no_settings_are_read():
    result = CliRunner().invoke(main, ["manifest"], env={"VOUCH_PORT": "nonsense"})
    manifest = json.loads(result.stdout)
    [linked] = parse_qs(urlsplit(result.stderr.split()[-1]).query)["manifest_json"]
    assert json.loads(linked) == manifest
    assert manifest["settings"]["socket_mode_enabled"]
    assert "url" not in result.stdout
    [command] = manifest["features"]["slash_commands"]
    assert (command["command"], command["should_escape"]) == (COMMAND, True)
    assert len(manifest["display_information"]["description"]) <= 140


@pytest.mark.parametrize("ending", ["", "/", "/slack/events", "/slack/events/"])
def test_a_public_url_receives_events_clicks_and_commands(ending):
    result = CliRunner().invoke(main, ["manifest", "--url", f"https://example.com/bot{ending}"])
    manifest = json.loads(result.stdout)
    settings = manifest["settings"]
    assert not settings["socket_mode_enabled"]
    assert {
        settings["event_subscriptions"]["request_url"],
        settings["interactivity"]["request_url"],
        manifest["features"]["slash_commands"][0]["url"],
    } == {"https://example.com/bot/slack/events"}


@pytest.mark.parametrize(
    "url", ["", "example.com", "http://example.com", "https://[", "https://a?b"]
)
def test_an_address_that_slack_would_refuse_is_refused(url):
    result = CliRunner().invoke(main, ["manifest", "--url", url])
    assert (result.exit_code, result.stdout) == (2, "")
    assert "https://vouch.example.com" in result.stderr
