"""Keeps rights in step with Slack's people, and with who is in a channel."""

from bot.jobs.rights import request_rights
from bot.listeners.interactions import Payload
from bot.services import Services
from infra.knowledge.access import groups, people
from infra.knowledge.access.people import Account
from infra.knowledge.sources.rights import members_of, slack_user
from infra.knowledge.sources.source_store import id_of

EVENTS = ("member_joined_channel", "member_left_channel", "team_join", "user_change")


async def follow(services: Services, event: Payload) -> None:
    db, user = services.db, event["user"]
    if event["type"] == "member_joined_channel":
        services.directory.note_joined(event["channel"], user)
    if event["type"] in ("team_join", "user_change"):
        me = services.identity
        services.directory.person.cache_invalidate(user["id"])
        services.directory.roster.note(user)
        await people.note(db, [Account.of(user, me.team_id, me.enterprise_id)])
    elif source_id := await id_of(db, f"slack:{event['channel']}"):
        async with db.transaction() as tx:
            # Events come in any order, so only a listing lets someone in.
            if event["type"] == "member_left_channel":
                await groups.take_out(tx, members_of(event["channel"]), slack_user(user))
            await request_rights(tx, source_id)
