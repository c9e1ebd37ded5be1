"""The local Slack, behind the faults and the log that the other stand-ins have."""

from contextlib import AsyncExitStack

import aiohttp

from infra.localslack.directory import BOT, ENGINEERING
from infra.localslack.server import LocalSlack
from tests.support.services.base import TOKEN, StandIn


class SlackChannel(StandIn):
    """A page is a question, and its text the reply."""

    async def prepare(self):
        self._stack = AsyncExitStack()
        self.slack = await self._stack.enter_async_context(LocalSlack())
        self._session = await self._stack.enter_async_context(aiohttp.ClientSession())
        self.location = f"slack:{ENGINEERING}"
        self.settings = {"slack_api_url": self.url, "slack_bot_token": TOKEN}

    async def __aexit__(self, *_):
        await self._stack.aclose()
        await super().__aexit__()

    def put(self, title, text):
        if title in self.pages:
            self.pages[title][1].deleted = True
            question = self.pages[title][0]
        else:
            question = self.slack.member.write(f"What about {title}?", ENGINEERING)
        self.pages[title] = question, self.slack.expert.write(text, question)

    move = restrict = None

    def delete(self, title):
        for message in self.pages[title]:
            message.deleted = True

    def close(self):
        self.slack.channels[ENGINEERING].members.remove(BOT)

    def is_later_page(self, request):
        return "cursor" in request.query

    async def serve(self, request):
        query = dict(request.query)
        if "limit" in query:
            query["limit"] = self.page_size
        if request.path.endswith(".replies") and "cursor" not in query:
            await self.give_body(query["ts"])
        is_valid = request.headers["Authorization"] == f"Bearer {self.token}"
        headers = {"Authorization": f"Bearer {self.slack.bot_token if is_valid else 'expired'}"}
        url = self.slack.api_url.rstrip("/") + request.path
        async with self._session.get(url, params=query, headers=headers) as response:
            return await response.json()
