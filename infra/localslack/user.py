"""Acting as a person in Slack."""

from collections.abc import Mapping, Sequence
from typing import Any

from infra.localslack import events
from infra.localslack.api.chat import respond
from infra.localslack.api.views import close_modal
from infra.localslack.blocks import forms
from infra.localslack.blocks.blockkit import Modal
from infra.localslack.blocks.validation import accept_view
from infra.localslack.delivery import Ack, Event
from infra.localslack.directory import APP, GENERAL, TEAM, Channel, Json, dm_of
from infra.localslack.errors import ApiError, Impossible
from infra.localslack.surfaces import Message, View
from infra.localslack.workspace import Grant, Workspace


class User:
    """Each action returns once the app has acknowledged it, or has had its three seconds."""

    def __init__(self, workspace: Workspace, id: str) -> None:
        self.id = id
        self.dm = dm_of(id)
        self._person = workspace.people[id]
        self._workspace = workspace

    @property
    def ephemerals(self) -> list[Message]:
        return list(self._workspace.ephemerals[self.id])

    @property
    def modal(self) -> View | None:
        stack = self._workspace.modals[self.id]
        return stack[-1] if stack else None

    @property
    def home(self) -> View | None:
        return self._workspace.homes.get(self.id)

    def write(
        self,
        text: str,
        to: str | Message = GENERAL,
        *,
        files: Mapping[str, bytes] | None = None,
        attachments: Sequence[Json] = (),
        through_app: bool = False,
    ) -> Message:
        """Posts in a channel, or in a message's thread, without telling the app yet."""
        channel, thread_ts = (to, None) if isinstance(to, str) else (to.channel, to.root_ts)
        self._enter(channel)
        attached = [self._workspace.add_file(self.id, *file) for file in (files or {}).items()]
        return self._workspace.add_message(
            self.id,
            channel,
            thread_ts,
            text=text,
            files=attached,
            attachments=[*attachments],
            through_app=through_app,
        )

    async def say(
        self,
        text: str,
        to: str | Message = GENERAL,
        *,
        files: Mapping[str, bytes] | None = None,
        attachments: Sequence[Json] = (),
        through_app: bool = False,
    ) -> Message:
        """The text is in Slack's wire format: <@U0VOUCH>, &lt;, <https://example.com>."""
        message = self.write(
            text, to, files=files, attachments=attachments, through_app=through_app
        )
        await self._workspace.deliver(*message.events)
        return message

    async def edit(self, message: Message, text: str) -> None:
        await self._report(message, self._workspace.revise(self._own(message), text=text))

    async def delete(self, message: Message) -> None:
        await self._report(message, self._workspace.remove(self._own(message)))

    async def join(self, channel: str) -> None:
        self._workspace.channels[channel].members.add(self.id)
        await self._announce({"type": "member_joined_channel", "user": self.id, "channel": channel})

    async def leave(self, channel: str) -> None:
        self._workspace.channels[channel].members.remove(self.id)
        await self._announce({"type": "member_left_channel", "user": self.id, "channel": channel})

    async def change(self, **details: Any) -> None:
        """Their account, as they or Slack's admins would."""
        person = self._workspace.people[self.id]
        vars(person).update(details, updated=person.updated + 1)
        await self._announce({"type": "user_change", "user": person.wire(self._workspace.scopes)})

    async def click(
        self, surface: Message | View, label: str, *, nth: int = 0, stale: bool = False
    ) -> Ack:
        """With stale, the button may be one that an update has since removed."""
        return await self.press(surface, surface.button(label, nth=nth, stale=stale))

    async def press(self, surface: Message | View, button: Json) -> Ack:
        owner = surface.user if isinstance(surface, View) else surface.only_for
        if owner not in (None, self.id):
            raise Impossible(f"{self._person.name} cannot see {surface!r}.")
        if isinstance(surface, View):
            place = {"container": {"type": "view", "view_id": surface.id}, "view": surface.wire()}
        else:
            place = self._place_of(surface)
        action = button | {"action_ts": self._workspace.new_ts()}
        return await self._interact("block_actions", place | {"actions": [action]})

    async def submit(self, entries: str | Mapping[str, Any] | None = None) -> Ack:
        """Submits the open modal. It stays open on errors, and if the app does not answer."""
        view = self._open_modal()
        if "submit" not in view.definition:
            raise Impossible(f"{view!r} has no submit button.")
        values = forms.fill(self._workspace, view, {} if entries is None else entries)
        ack = await self._interact("view_submission", {"view": view.wire(values)})
        if ack.acknowledged:
            self._follow(view, ack.body)
        return ack

    async def close_modal(self) -> None:
        view = self._open_modal()
        close_modal(self._workspace, view, all=False)
        if view.definition.get("notify_on_close"):
            await self._interact("view_closed", {"view": view.wire(), "is_cleared": False})

    async def command(self, line: str, channel: str = GENERAL) -> Ack:
        """Runs a line such as "/vouch status". Its replies appear among the ephemerals."""
        if self._person.team != TEAM:
            raise Impossible("People from another workspace cannot run this app's commands.")
        command, *text = line.split(maxsplit=1)
        payload = {
            "command": command,
            "text": "".join(text),
            "team_id": TEAM,
            "api_app_id": APP,
            "user_id": self.id,
            "user_name": self._person.wire(())["name"],
            "channel_id": channel,
            "channel_name": self._enter(channel).name,
            "is_enterprise_install": "false",
            "trigger_id": self._workspace.new_trigger(self.id),
            "response_url": self._workspace.new_response_url(self.id, channel),
        }
        ack = await self._workspace.delivery.send("slash_commands", payload)
        if ack.body.get("text") or ack.body.get("blocks"):
            respond(self._workspace, Grant(self.id, 0, 1, channel), ack.body)
        return ack

    async def open_home(self, tab: str = "home") -> None:
        event: Json = {"type": "app_home_opened", "user": self.id, "channel": self.dm, "tab": tab}
        if self.home and tab == "home":
            event["view"] = self.home.wire()
        await self._workspace.deliver(events.wrap(event | {"event_ts": self._workspace.new_ts()}))

    async def _announce(self, event: Json) -> None:
        await self._workspace.deliver(events.wrap(event))

    def _enter(self, id: str) -> Channel:
        channel = self._workspace.channels[id]
        if self.id not in channel.members:
            raise Impossible(f"{self._person.name} is not in {self._workspace.name_of(id)}.")
        return channel

    def _own(self, message: Message) -> Message:
        if message.user != self.id:
            raise Impossible("People can change only their own messages.")
        return message

    def _open_modal(self) -> View:
        if self.modal is None:
            raise Impossible(f"{self._person.name} has no modal open.")
        return self.modal

    async def _report(self, message: Message, news: list[Event]) -> None:
        message.events += news
        await self._workspace.deliver(*news)

    def _place_of(self, message: Message) -> Json:
        channel = self._enter(message.channel)
        container = {
            "type": "message",
            "channel_id": channel.id,
            "message_ts": message.ts,
            "is_ephemeral": message.only_for is not None,
        }
        return {
            "container": container
            | ({"thread_ts": message.thread_ts} if message.thread_ts else {}),
            "channel": {"id": channel.id, "name": channel.name},
            "response_url": self._workspace.new_response_url(self.id, channel.id, message),
            # Slack keeps no ephemeral message, so it cannot send one back.
            **({} if message.only_for else {"message": message.wire()}),
        }

    async def _interact(self, type: str, details: Json) -> Ack:
        payload = {
            "type": type,
            "api_app_id": APP,
            "team": {"id": TEAM, "domain": "local"},
            "user": {"id": self.id, "name": self._person.name, "team_id": self._person.team},
            "is_enterprise_install": False,
            "trigger_id": self._workspace.new_trigger(self.id),
        }
        return await self._workspace.delivery.send("interactive", payload | details)

    def _follow(self, view: View, answer: Json) -> None:
        match answer.get("response_action"):
            case "errors":
                inputs = {block["block_id"] for block in view.blocks if block["type"] == "input"}
                if not answer["errors"].keys() <= inputs:
                    raise ApiError("invalid_arguments", "errors must name input blocks")
                view.errors = answer["errors"]
            case "update":
                view.define(accept_view(answer["view"], Modal))
            case None:
                close_modal(self._workspace, view, all=False)
            case action:
                raise ApiError("invalid_arguments", f"the local Slack has no {action} action")
        self._workspace.changed()
