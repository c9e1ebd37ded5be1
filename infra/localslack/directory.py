"""Who and what the workspace holds: people by role, user groups and channels."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, Literal

Json = dict[str, Any]

TEAM = "T0LOCAL"
OTHER_TEAM = "T0PARTNER"
APP = "A0VOUCH"
BOT_ID = "B0VOUCH"

BOT = "U0VOUCH"
MEMBER = "U0MEMBER"
COLLEAGUE = "U0COLLEAGUE"
APPROVER = "U0APPROVER"
SECOND_APPROVER = "U0APPROVER2"
ADMIN = "U0ADMIN"
EXPERT = "U0EXPERT"
GUEST = "U0GUEST"
OUTSIDER = "U0OUTSIDER"
OTHER_BOT = "U0OTHERBOT"
OTHER_BOT_ID = "B0OTHERBOT"
WORKFLOW = "B0WORKFLOW"

APPROVERS = "S0APPROVERS"
ADMINS = "S0ADMINS"
EXPERTS = "S0EXPERTS"

GENERAL = "C0GENERAL"
ENGINEERING = "C0ENGINEERING"
PRIVATE = "C0PRIVATE"
SHARED = "C0SHARED"
WITH_GUEST = "C0CONTRACTORS"


def dm_of(user: str) -> str:
    """The id of this person's direct messages with the bot."""
    return f"D{user[1:]}"


@dataclass
class Person:
    id: str
    name: str
    team: str = TEAM
    is_restricted: bool = False
    bot_id: str | None = None
    deactivated: bool = False
    title: str = ""
    zone: tzinfo = field(default_factory=lambda: datetime.now().astimezone().tzinfo or UTC)
    locale: str = "en-US"
    email: str = ""
    updated: int = 1

    def __post_init__(self) -> None:
        self.email = self.email or f"{self.name.lower().replace(' ', '.')}@example.com"

    @property
    def is_workflow(self) -> bool:
        return self.id == self.bot_id

    @property
    def can_be_played(self) -> bool:
        """Whether the page lets a person act as them."""
        return self.bot_id is None or self.is_workflow

    def wire(self, scopes: Collection[str]) -> Json:
        has_email = "users:read.email" in scopes and self.bot_id is None
        profile = {"display_name": self.name, "real_name": self.name, "title": self.title}
        return {
            "id": self.id,
            "team_id": self.team,
            "name": self.name.lower().replace(" ", "."),
            "real_name": self.name,
            "profile": profile | ({"email": self.email} if has_email else {}),
            "updated": self.updated,
            "tz": str(self.zone),
            "tz_offset": int((datetime.now(self.zone).utcoffset() or timedelta()).total_seconds()),
            "deleted": self.deactivated,
            "is_bot": self.bot_id is not None,
            "is_restricted": self.is_restricted,
            "is_ultra_restricted": False,
        }


@dataclass
class Group:
    id: str
    name: str
    members: set[str]


@dataclass
class Channel:
    id: str
    name: str
    members: set[str]
    type: Literal["channel", "group", "im"] = "channel"
    is_ext_shared: bool = False

    def wire(self) -> Json:
        common = {"id": self.id, "is_archived": False, "is_im": self.type == "im"}
        if self.type == "im":
            return common | {"user": min(self.members - {BOT})}
        return common | {
            "name": self.name,
            "is_channel": True,
            "is_mpim": False,
            "is_private": self.type == "group",
            "is_shared": self.is_ext_shared,
            "is_ext_shared": self.is_ext_shared,
            "is_member": BOT in self.members,
        }


class Directory:
    def __init__(self) -> None:
        self.people: dict[str, Person] = {}
        self.groups: dict[str, Group] = {}
        self.channels: dict[str, Channel] = {}

        staff = {
            MEMBER: "Member",
            COLLEAGUE: "Colleague",
            APPROVER: "Approver",
            SECOND_APPROVER: "Second approver",
            ADMIN: "Admin",
            EXPERT: "Expert",
        }
        self.add_channel(GENERAL, "general", [])
        self.add_channel(ENGINEERING, "engineering", [*staff, OTHER_BOT])
        self.add_channel(PRIVATE, "planning", [MEMBER, COLLEAGUE], private=True)
        self.add_channel(SHARED, "partners", [*staff, OUTSIDER], shared=True)
        self.add_channel(WITH_GUEST, "contractors", [*staff, GUEST])
        for id, name in staff.items():
            self.add_person(id, name)
        self.add_person(GUEST, "Guest", is_restricted=True)
        self.add_person(OUTSIDER, "Outsider", team=OTHER_TEAM)
        self.add_person(BOT, "Vouch", bot_id=BOT_ID)
        self.add_person(OTHER_BOT, "Other bot", bot_id=OTHER_BOT_ID)
        self.add_person(WORKFLOW, "Workflow", bot_id=WORKFLOW)
        self.add_group(APPROVERS, "approvers", [APPROVER, SECOND_APPROVER])
        self.add_group(ADMINS, "admins", [ADMIN])
        self.add_group(EXPERTS, "experts", [EXPERT])

    def add_person(
        self,
        id: str,
        name: str,
        *,
        team: str = TEAM,
        is_restricted: bool = False,
        bot_id: str | None = None,
    ) -> None:
        """Full members of this team join #general, and each human gets a DM with the bot."""
        self.people[id] = Person(id, name, team, is_restricted, bot_id)
        if team == TEAM and not is_restricted:
            self.channels[GENERAL].members.add(id)
        if bot_id is None:
            self.channels[dm_of(id)] = Channel(dm_of(id), "Vouch", {id, BOT}, "im")

    def add_group(self, id: str, name: str, members: Iterable[str]) -> None:
        self.groups[id] = Group(id, name, set(members))

    def add_channel(
        self,
        id: str,
        name: str,
        members: Iterable[str],
        *,
        private: bool = False,
        shared: bool = False,
    ) -> None:
        """The bot joins too."""
        self.channels[id] = Channel(
            id, name, {*members, BOT}, "group" if private else "channel", shared
        )

    def name_of(self, id: str) -> str:
        """A mention as people read it: @Member, @approvers, #general, @here."""
        if id in self.channels:
            return f"#{self.channels[id].name}"
        named = self.people.get(id) or self.groups.get(id)
        return f"@{named.name if named else id}"

    def reached_by(self, mentions: Iterable[str], channel: str) -> set[str]:
        """The humans whom these mentions notify. Nobody hears of a channel they are not in."""
        members = self.channels[channel].members
        reached: set[str] = set()
        for id in mentions:
            if id in ("channel", "here", "everyone"):
                reached |= members
            else:
                reached |= self.groups[id].members if id in self.groups else {id}
        return {id for id in reached & members if self.people[id].bot_id is None}
