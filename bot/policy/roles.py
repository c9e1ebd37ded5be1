"""Who is trusted, approves and administers. Where Slack cannot say, the answer is no."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.policy.approvers import listed_approvers, panels, quorum_of, require_enough
from bot.slack.client import SlackError
from bot.slack.directory import Directory
from bot.slack.ids import is_direct, is_group, is_workflow
from infra.approvals.ledger import Approval
from infra.approvals.types import ToolSpec
from infra.config.settings import ASKER, Settings
from infra.conversations import audit
from infra.conversations.channels import channel_settings
from infra.conversations.handoffs import Handoff
from infra.conversations.people import admin_lists
from infra.errors import VouchError
from infra.postgres.database import Queries
from infra.text.catalogue import mark

NOT_THE_ASKER = mark("Only the person who asked can do that.")


class Refusal(VouchError):
    """Someone may not do what they tried. The message tells them why."""


@dataclass(frozen=True)
class Policy:
    settings: Settings
    directory: Directory
    db: Queries
    asks_afresh: bool = True
    """With false, a group's members may be a minute old. That will do for what is only shown."""

    def approvers(self, action: str, channel: str, asker: str) -> list[str]:
        """Users and groups, from the most specific rule."""
        listed = listed_approvers(self.settings, action, channel)
        ids = dict.fromkeys(asker if id == ASKER else id for id in listed)
        may_approve_own = self.settings.self_approval and not is_workflow(asker)
        return [id for id in ids if id != asker or may_approve_own]

    async def may_use(self, spec: ToolSpec, channel: str, asker: str, origin: str | None) -> bool:
        """Whether that person may ask for the tool in a channel that is itself trusted.

        A question for their own account has moved here from `origin`, whose tools it keeps.
        """
        if not (spec.is_offered_in(channel) or (spec.personal and spec.is_offered_in(origin))):
            return False
        if spec.server and not await self.is_trusted_person(asker):
            return False
        if spec.personal and is_workflow(asker):
            return False
        return spec.signs_in or await self.has_approver(spec.name, channel, asker)

    async def has_approver(self, action: str, channel: str, asker: str) -> bool:
        """False only where it is certain that too few people could decide."""
        approvers, quorum = self.approvers(action, channel, asker), quorum_of(self.settings, action)
        if approvers == [asker]:
            return quorum == 1 and await self.is_trusted_person(asker)
        but = None if self.settings.self_approval else asker
        return await self._has_people(approvers, quorum, but)

    async def experts(self, channel: str) -> Sequence[str]:
        """Users and groups: the channel's own, or else the team's."""
        return (await channel_settings.of(self.db, channel)).experts or self.settings.experts

    async def has_expert(self, channel: str) -> bool:
        return await self._has_people(await self.experts(channel))

    async def _has_people(self, ids: Sequence[str], count: int = 1, but: str | None = None) -> bool:
        """Whether those users and groups may hold that many people whose accounts are active."""
        try:
            for user in sorted(await self.directory.recent_users_in((*ids,)) - {but}):
                count -= not (await self.directory.person(user)).deactivated
                if not count:
                    return True
        except SlackError:
            return True
        return False

    async def check_quorums(self) -> None:
        """Refuse a quorum that is larger than its groups. A group that cannot be read passes."""
        for action, listed in panels(self.settings):
            with suppress(SlackError):
                members = [await self.directory.recent_users_in((id,)) for id in listed]
                if all(members):
                    require_enough(self.settings, action, set().union(*members))

    async def needing_copies(self, ids: Sequence[str], channel: str) -> list[str]:
        """Those among `ids` to tell directly, since a mention there might reach none of them."""
        directory = self.directory
        if (await directory.channel(channel)).private:
            people = await directory.users_in(ids)
        else:
            try:
                people = await directory.recent_users_in((*ids,))
                if people & await directory.members(channel):
                    return []
            except SlackError:
                return []
        return [person for person in sorted(people) if await self.is_trusted_person(person)]

    async def is_trusted_person(self, user: str) -> bool:
        person = await self.directory.person(user)
        if person.deactivated:
            return False
        return not person.outsider or await self._includes(await self._allowed_outsiders(), user)

    async def is_trusted_channel(self, channel: str, *, seen_shared: bool = False) -> bool:
        """Whether all who can read there count as members."""
        if seen_shared or (await self.directory.channel(channel)).shared:
            return channel in await self._allowed_outsiders()
        if is_direct(channel) or not (outsiders := await self.directory.outsiders_in(channel)):
            return True
        allowed = await self._allowed_outsiders()
        return channel in allowed or outsiders <= await self.directory.recent_users_in(allowed)

    async def is_admin(self, user: str) -> bool:
        return await self._holds_role(self.settings.admins, user)

    async def is_expert(self, user: str) -> bool:
        """The team's, or any channel's."""
        listed = (*self.settings.experts, *await channel_settings.all_experts(self.db))
        return await self._holds_role(listed, user)

    async def is_curator(self, user: str) -> bool:
        """Experts and admins look after saved answers and corrections."""
        return await self.is_admin(user) or await self.is_expert(user)

    async def may_settle(self, user: str, handoff: Handoff) -> bool:
        """Its channel's experts may. So may admins and the document's owner, if it is a dispute."""
        others = (*handoff.experts, *self.settings.admins) if handoff.passage_id else ()
        return await self._holds_role((*await self.experts(handoff.channel), *others), user)

    async def is_approver(self, user: str, approvers: Iterable[str]) -> bool:
        return await self._holds_role(approvers, user)

    async def refusal(self, user: str, attempted: str, reason: str) -> Refusal:
        """An error to raise, once it is in the audit record."""
        await audit.record(self.db, "refused", actor=user, action=attempted, text=reason)
        return Refusal(reason)

    async def require_admin(self, user: str, attempted: str) -> None:
        if not await self.is_admin(user):
            raise await self.refusal(user, attempted, mark("Only Vouch's admins can do that."))

    async def require_decider(self, user: str, approval: Approval) -> None:
        if approval.spec.signs_in:
            raise Refusal(NOT_THE_ASKER)
        if user == approval.asker and not self.settings.self_approval:
            raise Refusal(
                "You cannot decide your own request: it takes a second person here. "
                "You can withdraw it."
            )
        approvers = self.approvers(approval.spec.name, approval.channel, approval.asker)
        if not await self._includes(approvers, user):
            raise Refusal("You are not an approver for this request, so it is still open.")
        if not await self.is_trusted_person(user):
            raise Refusal("Guests and people from other companies cannot decide requests.")
        if not await self.is_trusted_channel(approval.channel):
            raise Refusal("Requests cannot be decided where guests or another company can read.")

    async def readable(self, user: str, channels: Iterable[str]) -> set[str]:
        """Those of `channels` whose messages the user could read in Slack."""
        joined = await self.directory.conversations_of(user)
        if (await self.directory.person(user)).outsider:
            return joined & {*channels}
        return {
            id
            for id in {*channels}
            if id in joined or not (await self.directory.channel(id)).private
        }

    async def _allowed_outsiders(self) -> tuple[str, ...]:
        return await admin_lists.combined(self.db, self.settings, "allowed_outsiders")

    async def _holds_role(self, ids: Iterable[str], user: str) -> bool:
        return await self._includes(ids, user) and await self.is_trusted_person(user)

    async def _includes(self, ids: Iterable[str], user: str) -> bool:
        listed = {*ids}
        users_in = self.directory.users_in if self.asks_afresh else self.directory.recent_users_in
        return user in listed or user in await users_in(filter(is_group, listed))
