"""Where a message goes, when no rule has settled it."""

from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import BaseModel, Field

from graphs.chat.offers import for_the_router
from graphs.code.pasted import is_offered_to_run
from graphs.material.pointing import digest, meant
from graphs.research.followup import standalone
from graphs.research.quoter import Quoter
from graphs.steps.ask import Ask
from graphs.word_rules.rules import asks_about_itself, is_doubt, wants_code
from infra.llm.failures import BadReply
from infra.llm.models import Models
from infra.text import looks_like_a_question
from infra.text.terms import keywords

ROUTE = """\
You route a team member's message to one part of an assistant.

- research: any question of fact about the team, its company, people, products, rules or \
documents, and any question that its documents might answer, counts over its tables included. Also \
general knowledge, and anything about the `thread` or the `files`, which "this" and "that" may \
mean, such as "summarise this". When in doubt, choose this.
- chat: small talk, rewording or translating your earlier reply or the message's own text, \
and live public questions such as \
the weather or the news. Also any request that one of `tools` carries out or looks up, even if it \
needs the documents first, and any question on what a pasted link says.
- code: they want a program, SQL or a shell command written or changed, or a calculation or \
chart made.
- run: they want the code in their message, or the last program, run as it is.
- person: they ask for a human, or the message concerns one of `sensitive_topics`.
- about: they ask what you are or what you can do.
- documents: they ask which documents you have, on no topic in particular.
- clarify: even with the conversation, you cannot tell what they ask. Never twice in a row.

Also give the message as a question that stands alone, in its own language, with names in place \
of pronouns. If it already stands alone, repeat it."""


class Route(BaseModel):
    to: Literal["research", "chat", "code", "run", "person", "about", "documents", "clarify"]
    question: str = Field(description="The message as it stands alone.")
    ask_back: str = Field(description="For clarify, one short question. Else empty.")
    lookup: str = Field(
        default_factory=str,
        description="For code that needs the team's own data, interfaces or rules, a search of "
        "its documents for them. Else empty.",
    )


class Router(Protocol):
    async def route(self, ask: Ask) -> Route: ...

    def is_worth_pursuing(self, ask: Ask) -> bool:
        """Whether research that found nothing should go on to trouble an approver or an expert."""


@dataclass(frozen=True)
class ModelRouter:
    models: Models

    async def route(self, ask: Ask) -> Route:
        def vet(route: Route) -> None:
            if route.to == "clarify" and not route.ask_back.strip():
                raise BadReply("It chose clarify, but asked no question.")

        prompt = ask.prompt(
            ROUTE,
            tools=for_the_router(ask),
            sensitive_topics=ask.context.sensitive_topics,
            attachments=[file.name for file in ask.turn.files],
            **digest(ask.context.material),
        )
        return await self.models.fast.decide(Route, prompt, vet=vet)

    def is_worth_pursuing(self, ask: Ask) -> bool:
        """The model has already told remarks from questions."""
        return True


@dataclass(frozen=True)
class WordRouter:
    quoter: Quoter | None = None
    """Its documents tell whether a message goes on from the last."""

    async def route(self, ask: Ask) -> Route:
        if wants_code(ask.prose) or not ask.prose:
            return Route(to="code", question=ask.turn.text, ask_back="")
        if is_offered_to_run(ask.turn.text):
            return Route(to="run", question=ask.prose, ask_back="")
        if subject := asks_about_itself(ask.prose):
            return Route(to=subject, question=ask.prose, ask_back="")
        return Route(to="research", question=await self._question(ask), ask_back="")

    async def _question(self, ask: Ask) -> str:
        question = meant(ask.prose, ask.context.material)
        if question != ask.prose or not (ask.memory.last_asked or ask.context.material.messages):
            return question
        if self.quoter:
            return (await self.quoter.read(ask)).question
        return standalone(question, ask.memory)

    def is_worth_pursuing(self, ask: Ask) -> bool:
        if is_doubt(ask.prose):
            return False
        # A thread often opens with bare keywords, but goes on in sentences.
        opens_with_keywords = not ask.memory.exchanges and len(keywords(ask.prose)) > 1
        return opens_with_keywords or looks_like_a_question(ask.prose)
