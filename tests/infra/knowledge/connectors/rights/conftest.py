from contextlib import AsyncExitStack

import pytest

from infra.config.settings import Settings
from infra.knowledge.access.sync import sync_rights
from infra.knowledge.sources.syncs import look_afresh
from infra.knowledge.types import MIRROR
from infra.localslack.server import LocalSlack


class Mirror:
    """A stand-in as a mirrored source, beside a Slack that has only the people whom a test adds."""

    def __init__(self, service, source, slack):
        self.service = service
        self.source = source
        self.slack = slack
        self.db = source.library.db
        for person in slack.people.values():
            person.deactivated = person.bot_id is None

    def hire(self, name, *, has_account=True, **details):
        """Their id in Slack is their name in capitals, after a U."""
        self.slack.add_person(f"U{name.upper()}", name)
        email = self.slack.people[f"U{name.upper()}"].email
        if has_account:
            self.service.staff.members.append(account := self.service.add_account(email, **details))
            return account
        return None

    async def start(self):
        slack = {"slack_api_url": self.slack.api_url, "slack_bot_token": self.slack.bot_token}
        self.settings = Settings(**self.service.settings | slack)
        await self.source.add(settings=slack, audience=MIRROR)
        return await self.sync()

    async def sync(self):
        await look_afresh(self.db, [])
        return await self.source.sync()

    async def sync_rights(self):
        await look_afresh(self.db, [])
        source = self.source.source
        await sync_rights(self.db, source.id, source.listing(self.settings))

    async def seen_by(self, person, channel=None):
        """The titles of the stand-in's pages. With no person, what a channel is answered from."""
        query = "SELECT key FROM visible_documents(true, %s, %s)"
        keys = await self.db.values(query, [channel, person])
        return {self.service.with_id(key.rpartition("/")[2]).title for key in keys}


@pytest.fixture
async def mirror_of(connect):
    async with AsyncExitStack() as stack:

        async def mirror_of(kind):
            return Mirror(*await connect(kind), await stack.enter_async_context(LocalSlack()))

        yield mirror_of
