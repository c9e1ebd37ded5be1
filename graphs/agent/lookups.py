"""Reading what Vouch already holds, which needs no approval."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from graphs.agent.functions import ListDocuments, SearchDocuments
from graphs.agent.state import AgentState, Answer
from graphs.agent.tables import with_file_names
from graphs.evidence import links
from graphs.evidence.library import Library, first_queries, passages_in, tokens_of, within
from graphs.evidence.listing import list_documents
from graphs.evidence.thread import fits, match_scores, of_message, own_evidence
from graphs.state.evidence import Evidence
from graphs.steps.step import Step
from graphs.text.phrases import Phrase
from graphs.word_rules.rules import small_talk
from graphs.word_rules.subject import meant
from infra.knowledge.search.inventory import Filter

MOST_QUERIES = 4
_LEAST_TOKENS = 600
# Of the budget, for what a thread's earlier turns brought.
_EARLIER_SHARE = 0.5
_MOST_CITED = 6


@dataclass(frozen=True)
class Lookups:
    library: Library

    async def first_look(self, step: Step) -> list[Evidence]:
        """The thread, its files, its earlier results, and a first search of the documents."""
        thread, memory, tokens = step.context.thread, step.memory, self.library.tokens
        earlier = memory.last_asked.question if memory.last_asked else ""
        queries = first_queries(meant(step.turn.text, thread), earlier)
        own = own_evidence(thread, " ".join(queries), tokens)
        if not fits(thread, tokens):
            part = {"part": "not all of the thread and its files is here"}
            own = [item.model_copy(update=part) for item in own]
        experts = [each.as_evidence() for each in memory.exchanges if each.kind == "noted"]
        room = min(int(tokens * _EARLIER_SHARE), tokens - sum(map(tokens_of, own)))
        held = [*own, *within(room, reversed([*memory.results, *experts]))[::-1]]
        # The model still answers it. After a question back, "ok" is an answer and no small talk.
        if small_talk(step.turn.text) and not memory.asked_back:
            return held
        found = await self.library.first_look(
            queries,
            step.turn.scope,
            taken=sum(map(tokens_of, held)),
            keep=memory.cited[:_MOST_CITED],
        )
        return [*held, *with_file_names(found, [], step)]

    async def search_again(
        self, call: SearchDocuments, state: AgentState, step: Step
    ) -> tuple[AgentState, Answer]:
        """Drop the documents that the model did not find helpful, and fill their room."""
        scope, shown = step.turn.scope, state.sources(state.shown)
        unfinished = state.sources(call.read_on)
        queries = [query for query in call.queries if query.strip()][:MOST_QUERIES]
        found = await self.library.read(
            (await self.library.search_each(queries, scope)).passages,
            scope,
            self.library.tokens - sum(tokens_of(e) for e in shown if e.kind != "document"),
            keep=passages_in([*state.sources(call.helpful), *unfinished]),
            read_on=[id for item in unfinished for id in (item.passage_ids or ())[-1:]],
        )
        thread = step.context.thread
        own = []
        if not fits(thread, self.library.tokens):
            own = own_evidence(thread, " ".join(queries), self.library.tokens // 2)
        texts = {item.text for item in shown}
        own = [item for item in own if item.text not in texts]
        if not own and {*passages_in(found)} <= {*passages_in(shown)}:
            return state, Answer({"note": "The documents hold nothing more on this."})
        documents = [n for n in state.shown if state.evidence[n - 1].kind == "document"]
        state = replace(state, hidden=[*state.hidden, *documents])
        fitting = within(self.library.tokens, [*own, *found])
        return state, Answer(found=with_file_names(fitting, state.evidence, step))

    async def list_documents(self, call: ListDocuments, step: Step) -> Answer:
        wanted = Filter(**call.model_dump())
        text, references = await list_documents(self.library, wanted, step.turn.scope)
        source = Evidence(kind="tool", title=step.say(Phrase.DOCUMENT_LIST), text=text)
        return Answer(found=[source], documents=references)

    async def read_channel(self, state: AgentState, step: Step) -> Answer:
        assert step.context.read_channel
        messages = [*map(of_message, await step.context.read_channel())]
        latest = within(self.room(state, 0.8), reversed(messages))[::-1]
        note = f"The latest {len(latest)} messages of the channel, without replies in threads."
        return Answer({"note": note}, latest)

    async def best_of(self, parts: Sequence[Evidence], state: AgentState, step: Step) -> Answer:
        """A page whole if it fits, else the parts that match the question, in reading order."""
        scores = await asyncio.to_thread(match_scores, links.unlinked(step.question), parts)
        best_first = sorted(range(len(parts)), key=lambda index: -scores[index])
        count = len(within(self.room(state, 0.8), (parts[index] for index in best_first)))
        found = [parts[index] for index in sorted(best_first[:count])]
        if len(found) == len(parts):
            return Answer(found=found)
        return Answer({"note": "These are only parts of the page."}, found, cut=parts[0].title)

    def room(self, state: AgentState, share: float = 0.5) -> int:
        """Tokens for the next result: a share of what is left, since more calls may follow."""
        left = self.library.tokens - sum(map(tokens_of, state.sources(state.results)))
        return max(int(left * share), _LEAST_TOKENS)
