"""The knowledge gaps that an admin may read: grouped, and closed once something fills them."""

import asyncio
from collections import defaultdict

import numpy as np

from bot.home.grouping import group_by_meaning
from bot.services import Services
from bot.turns.sensitive import sensitive_among
from graphs.word_rules.rules import wants_a_person, wants_only_a_person
from infra.conversations.statistics import gap_vectors, insights
from infra.conversations.statistics.insights import Gap
from infra.knowledge.embedding.encoding import Vectors
from infra.knowledge.search.reading import Documents
from infra.knowledge.store import state
from infra.knowledge.types import Scope, is_saved_answer

# Each costs a search. The rest are taken the next time that the tab is opened.
CHECKED_AT_ONCE = 40


async def readable_gaps(services: Services, user: str) -> tuple[list[Gap], int]:
    """Of those that an answer could fill: the ones the user may read, and how many others."""
    found = await insights.gaps(services.db)
    sensitive = await sensitive_among(services, (gap.text for gap in found))
    gaps = [
        gap
        for gap in found
        if gap.text not in sensitive
        and not (wants_a_person(gap.text) and wants_only_a_person(gap.text))
    ]
    readable = await services.policy.readable(user, (gap.channel for gap in gaps))
    theirs = [gap for gap in gaps if gap.channel in readable]
    return theirs, len(gaps) - len(theirs)


async def grouped(services: Services, gaps: list[Gap]) -> list[list[Gap]]:
    """By meaning, the largest group first."""
    by_text = defaultdict(list)
    for gap in gaps:
        by_text[gap.text].append(gap)
    if not by_text:
        return []
    # The oldest of each wording, which stays the same as more are asked.
    vectors = await _vectors(services, [same[-1] for same in by_text.values()])
    languages = services.knowledge.languages
    groups = await asyncio.to_thread(group_by_meaning, [*by_text], vectors, languages)
    whole = ([gap for text in group for gap in by_text[text]] for group in groups)
    return sorted(whole, key=len, reverse=True)


async def _vectors(services: Services, gaps: list[Gap]) -> Vectors:
    db, embedder = services.db, services.knowledge.embedder.name
    known = await gap_vectors.load(db, embedder, [gap.id for gap in gaps])
    if new := [gap for gap in gaps if gap.id not in known]:
        vectors = await services.knowledge.embed([gap.text for gap in new])
        made = {gap.id: vector.tobytes() for gap, vector in zip(new, vectors, strict=True)}
        await gap_vectors.store(db, embedder, made)
        known |= made
    return np.array([np.frombuffer(known[gap.id], np.float32) for gap in gaps])


async def close_filled(services: Services) -> None:
    """Close the gaps that a document or a saved answer has come to answer since they opened."""
    db = services.db
    newest = await state.added_at(db)
    unchecked = [gap for gap in await insights.gaps(db) if newest and gap.since < newest]
    for gap in sorted(unchecked, key=lambda gap: gap.since)[:CHECKED_AT_ONCE]:
        await insights.note_checked(db, [gap.id], closed=await _is_filled(services, gap))


async def _is_filled(services: Services, gap: Gap) -> bool:
    """A saved answer fills only its own question's gap, however close it comes to another."""
    scope = Scope(members=True, channel=gap.channel)
    passages = await Documents(services.db).saved_for(gap.text, scope)
    if not passages:
        found = await services.knowledge.search(gap.text, scope, limit=1)
        passages = [p for p in found.passages if found.answerable and not is_saved_answer(p.source)]
    added = await state.added_at(services.db, int(passages[0].id)) if passages else None
    return bool(added and added > gap.since)
