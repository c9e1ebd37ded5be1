"""Reading what came of a request: as sources for the model, and as a file for a program."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from graphs.agent.lookups import Lookups
from graphs.agent.model import vet_pages
from graphs.agent.offers import MOST_OFFERED, usable
from graphs.agent.state import AgentState, Answer
from graphs.evidence import links
from graphs.evidence.library import within
from graphs.evidence.web import WebRules
from graphs.state.evidence import Evidence
from graphs.steps import outcomes
from graphs.steps.programs import output_evidence
from graphs.steps.step import Step
from graphs.text.links import addresses_in
from infra.approvals.results import CODE, LINK, SEARCH
from infra.approvals.types import Outcome, Result
from infra.conversations.people.connections import account_reference
from infra.knowledge.search.reading import BYTES_PER_TOKEN
from infra.knowledge.store.references import MEMBERS
from infra.llm.models import Models
from infra.text import shorten, storable

_CALL_LENGTH = 300
SKIPPED = "Not run, since an earlier call went wrong."


@dataclass(frozen=True)
class Results:
    lookups: Lookups
    models: Models
    web: WebRules

    async def read_next(
        self, state: AgentState, step: Step
    ) -> tuple[AgentState, dict[str, Any], list[int]]:
        """Take in the first unread outcome. Gives a report for the model, and its sources."""
        outcome = state.decided[state.outcomes_read].outcome
        report: dict[str, Any] = {"decision": outcome.decision, "by": outcome.decided_by}
        if outcome.decision == "edit":
            report["edited_to"] = text_of(outcome, state)
        spec = step.tools.get(outcome.action.tool)
        if outcome.run == "skipped":
            report, answer = {}, Answer({"note": SKIPPED})
        elif outcome.result and spec and spec.signs_in:
            names = [each.name for each in usable(step) if each.server == spec.server]
            state = replace(state, wanted=[*names[:MOST_OFFERED], *state.wanted])
            report, answer = {}, Answer({"note": outcome.result.text, "tools": names})
        elif outcome.decision == "respond":
            answer = Answer(found=[outcomes.response_evidence(outcome)])
        elif outcome.result:
            answer = await self._read(outcome, outcome.result, state, step)
        else:
            answer = Answer({"reason": outcome.note})
        if outcome.personal and answer.found:
            own = account_reference(outcome.action.tool.partition(".")[0])
            answer = replace(answer, documents=[*answer.documents, own])
        state, numbers = state.taking(answer, self.lookups.library.tokens)
        state = replace(
            state, results=[*state.results, *numbers], outcomes_read=state.outcomes_read + 1
        )
        return state, report | answer.report, numbers

    async def _read(
        self, outcome: Outcome, result: Result, state: AgentState, step: Step
    ) -> Answer:
        tool = outcome.action.tool
        if tool == SEARCH:
            return await self._pages(text_of(outcome, state), result, state, step)
        if tool == LINK:
            parts = links.fetched(result)
            answer = await self.lookups.best_of(parts, state, step)
            whole = "\n\n".join(part.text for part in parts)
            return await _with_file(answer, "page", whole, state, step)
        length = self.lookups.room(state) * BYTES_PER_TOKEN
        text = storable(result.text)
        if tool == CODE:
            source = output_evidence(outcomes.clipped(text, step, length), step)
            run = outcomes.run_of(outcome)
            name, whole = "output", run.output if run else text
        else:
            given = text.encode()[:length].decode(errors="ignore")
            source = _of_tool(outcome, given, state)
            name, whole = tool, json.dumps(result.data, ensure_ascii=False) if result.data else text
        is_cut = source.text != text
        standing = "; ".join(
            filter(None, [source.standing, "it reported an error" * (not result.ok)])
        )
        part = "only part of a longer result" * is_cut
        answer = Answer(
            found=[source.model_copy(update={"standing": standing, "part": part})],
            files=result.files,
            # It acted with an account that a guest who joins the thread may not use.
            documents=[MEMBERS] * (tool != CODE and step.turn.scope.members),
            cut=source.title * is_cut,
        )
        return await _with_file(answer, name, whole, state, step)

    async def _pages(self, query: str, result: Result, state: AgentState, step: Step) -> Answer:
        step.progress("searching")
        found: Sequence[Evidence] = ()
        if pages := self.web.allowed(result):
            vetting = await vet_pages(self.models, pages, query or step.question, state, step)
            found = within(self.lookups.room(state), self.web.ranked(pages, vetting))
        if not found:
            return Answer({"note": "No page was on topic, allowed and recent enough."})
        whole = "\n\n".join(f"{page.title}\n{page.text}" for page in found)
        return await _with_file(Answer(found=found), "search", whole, state, step)


def text_of(outcome: Outcome, state: AgentState) -> str:
    """What was decided on, unless it is a query that may hold what has since been lost."""
    return "" if state.started_over and outcome.action.tool == SEARCH else outcome.action.text


def _of_tool(outcome: Outcome, text: str, state: AgentState) -> Evidence:
    # An address that the tool was sent is the model's own, and could carry data out.
    sent = addresses_in(*(each.outcome.action.text for each in state.decided))
    own = [address for address in links.pasted(text) if address not in sent and _host(address)]
    only = own[0] if len(own) == 1 else None
    return Evidence(
        kind="tool",
        title=outcome.action.tool,
        text=text,
        name=_host(only) if only else "",
        link=only,
        links=own,
        standing=f"called with {shorten(outcome.action.text, _CALL_LENGTH)}",
    )


def _host(address: str) -> str:
    """Empty for one that a browser would read otherwise than a person does."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return ""
    return "" if "\\" in address or "@" in parts.netloc else parts.hostname or ""


async def _with_file(
    answer: Answer, stem: str, whole: str, state: AgentState, step: Step
) -> Answer:
    """Keep the whole of a result where a program can be given it."""
    records = step.context.records
    if not (records and CODE in step.tools and whole.strip()):
        return answer
    files = (*step.memory.files, *step.memory.result_files, *step.turn.files, *state.result_files)
    taken = {file.name for file in (*files, *answer.files)}
    suffix = "json" if _is_json(whole) else "txt"
    names = (f"{stem}{f'-{n}' * (n > 1)}.{suffix}" for n in count(1))
    file = await records.keep_file(next(n for n in names if n not in taken), whole.encode())
    found = [item.model_copy(update={"file": file.name}) for item in answer.found]
    return replace(answer, found=found, files=[*answer.files, file])


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
