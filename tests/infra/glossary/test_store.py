import asyncio
import re

import pytest

from infra.errors import VouchError
from infra.glossary import pending_store, store
from infra.glossary.pending_store import AlreadyDecided
from infra.glossary.store import Changes
from infra.glossary.types import Entry, NamingRules
from tests.support.glossary import RULES, import_text


async def waiting(db, word):
    await pending_store.add(db, word, [])
    return next(each.id for each in await pending_store.pending(db) if each.word == word)


async def test_an_import_adds_to_what_is_there(db):
    await import_text(db, "term,meaning,aliases,internal\na,First,x; y,yes\nb,,,\nc,,,")
    changes = await import_text(db, "term,aliases\nA,z\nc,\nd,w")
    assert changes == Changes(added=1, changed=1, removed=0, unchanged=2)
    assert await store.entries(db) == [
        Entry(term="A", meaning="First", aliases=("x", "y", "z"), internal=True),
        Entry(term="b"),
        Entry(term="c"),
        Entry(term="d", aliases=("w",)),
    ]


async def test_replacing_removes_what_the_sheet_lacks(db):
    await import_text(db, "term,aliases\na,x\nb,")
    assert await import_text(db, "term\na", replace=True) == Changes(0, 1, 1, 0)
    assert await store.entries(db) == [Entry(term="a")]


async def test_one_bad_row_imports_nothing(db):
    await import_text(db, "term\na")
    with pytest.raises(VouchError, match="Line 3: the alias “A” is a standard term"):
        await import_text(db, "term,aliases\nb,\nc,A")
    with pytest.raises(VouchError, match=r"Line 3: .*VOUCH_TERM_PATTERN"):
        await import_text(db, "term\nb\nC", NamingRules(60, re.compile("[a-z]+")))
    assert await store.entries(db) == [Entry(term="a")]


async def test_imports_at_once_lose_nothing(db):
    await asyncio.gather(*(import_text(db, f"term,aliases\na,x{n}") for n in range(5)))
    [entry] = await store.entries(db)
    assert sorted(entry.aliases) == [f"x{n}" for n in range(5)]


async def test_a_word_waits_once_and_the_most_asked_comes_first(db):
    for word in ("rare", "Day off", "day-off"):
        await pending_store.add(db, word, [])
    words = [(each.word, each.times_asked) for each in await pending_store.pending(db)]
    assert words == [("Day off", 2), ("rare", 1)]
    await import_text(db, "term,aliases\nleave,dayoff")
    assert len(await pending_store.pending(db)) == 1


async def test_approving_makes_an_alias_or_a_new_term(db):
    await import_text(db, "term,meaning,aliases\nleave,Days off,PTO")
    await pending_store.approve(db, await waiting(db, "hols"), "pto", RULES)
    await pending_store.approve(db, await waiting(db, "OT; late"), "overtime", RULES, "Extra hours")
    assert await store.entries(db) == [
        Entry(term="leave", meaning="Days off", aliases=("PTO", "hols")),
        Entry(term="overtime", meaning="Extra hours", aliases=("OT late",)),
    ]
    assert len(await pending_store.pending(db)) == 0


async def test_an_approval_against_the_rules_leaves_the_word_waiting(db):
    id = await waiting(db, "hols")
    with pytest.raises(VouchError, match="cannot be a rule: a term has at most 3"):
        await pending_store.approve(db, id, "holidays", NamingRules(3))
    assert (await pending_store.get(db, id)).word == "hols"


async def test_a_word_is_decided_once(db):
    id = await waiting(db, "hols")
    await pending_store.dismiss(db, id)
    with pytest.raises(AlreadyDecided):
        await pending_store.approve(db, id, "leave", RULES)
    assert await store.entries(db) == []
