"""What a mirror does when it is changed, fails, or cannot tell who someone is."""

from dataclasses import replace

import pytest

from infra.errors import VouchError
from infra.knowledge.access import groups, people, readers
from infra.knowledge.access.people import Account
from infra.knowledge.access.sync import NO_EMAILS, claim_due
from infra.knowledge.report import Unmatched
from infra.knowledge.search.inventory import Filter, inventory
from infra.knowledge.sources.rights import Group
from infra.knowledge.sources.source_store import add_source, remove_source
from infra.knowledge.sources.types import SourceUnavailable
from infra.knowledge.types import EVERYONE, MIRROR, OUTSIDERS, Audience, Scope
from tests.support.services.drive import DOMAIN, Share

BOTH = {"Handbook", "Pay"}


@pytest.fixture
async def wiki(mirror_of):
    """Ann may open the page on pay, and Bo may not."""
    mirror = await mirror_of("data center")
    mirror.ann, mirror.bo = mirror.hire("ann"), mirror.hire("bo")
    mirror.board = mirror.service.add_group("board", [mirror.ann, mirror.service.me])
    mirror.service.put("Pay", "Engineers start at 90000.", readers=[mirror.board])
    return mirror


async def test_a_channel_gets_what_the_whole_company_may_open(wiki):
    report = await wiki.start()
    assert "Pay" not in str(report)
    seen = [await wiki.seen_by(who, "C1") for who in ("UANN", "UBO", None, OUTSIDERS)]
    assert seen == [BOTH, {"Handbook"}, {"Handbook"}, set()]
    totals = [
        (await inventory(wiki.db, Filter(), Scope(members=True, person=p), 9)).total
        for p in ("UANN", None)
    ]
    assert totals == [2, 1]

    # Whoever joins Slack tomorrow will read the channel, and will not be on the board.
    wiki.board.members.append(wiki.bo)
    await wiki.sync_rights()
    assert (await wiki.seen_by("UBO"), await wiki.seen_by(None)) == (BOTH, {"Handbook"})

    await people.note(wiki.db, [newcomer := Account("UCY", True, "cy@example.com", 7)])
    assert await wiki.seen_by(None) == set()
    await people.note(wiki.db, [replace(newcomer, is_member=False, updated=8)])
    await people.note(wiki.db, [newcomer])
    assert await wiki.seen_by(None) == {"Handbook"}


async def test_whoever_cannot_be_matched_is_counted_and_can_be_matched_by_hand(wiki):
    wiki.ann.hides_email = True
    wiki.service.viewers.append(wiki.service.add_group("auditors", is_hidden=True))
    # Vouch's own account is nobody in Slack either.
    assert (await wiki.start()).unmatched == Unmatched(accounts=2, groups=1, left_out=1)
    assert (await wiki.seen_by("UANN"), await wiki.seen_by(None)) == (set(), set())

    await people.match(wiki.db, "UANN", f"User_{wiki.ann.id}", undo=False)
    assert (await wiki.seen_by("UANN"), await wiki.seen_by(None)) == (BOTH, {"Handbook"})
    await people.match(wiki.db, "UANN", f"user_{wiki.ann.id}", undo=True)
    assert await wiki.seen_by("UANN") == set()


async def test_without_the_scope_for_emails_nothing_is_read_or_used(wiki):
    wiki.slack.api.scopes.remove("users:read.email")
    assert ((await wiki.start()).failure, wiki.service.bodies) == (NO_EMAILS, [])
    wiki.slack.api.scopes.append("users:read.email")
    await wiki.sync()
    await people.match(wiki.db, "UANN", wiki.ann.email, undo=False)
    assert await wiki.seen_by("UANN") == BOTH
    wiki.slack.api.scopes.remove("users:read.email")
    await wiki.sync()
    assert await wiki.seen_by("UANN") == set()


async def test_rights_that_are_a_day_overdue_admit_nobody(wiki):
    await wiki.start()
    assert await claim_due(wiki.db) == []
    wiki.service.pages["Handbook"].readers = [wiki.board]
    wiki.service.fail(400, lambda request: request.path.endswith("/user/list"))
    with pytest.raises(SourceUnavailable):
        await wiki.sync_rights()
    assert (await wiki.seen_by("UANN"), await wiki.seen_by("UBO")) == (BOTH, set())

    await wiki.db.execute(
        """UPDATE knowledge_sources SET rights_due_at = rights_due_at - interval '11 min',
                                        rights_until = rights_until - interval '1 day 11 min'"""
    )
    assert await claim_due(wiki.db) == [wiki.source.source.id]
    assert await wiki.seen_by("UANN") == set()
    wiki.service.faults.clear()
    await wiki.sync_rights()
    assert await wiki.seen_by("UANN") == BOTH


async def test_a_leaver_costs_one_row_and_no_change_asks_about_nobody(wiki):
    async def rows():
        return {*await wiki.db.values("SELECT (xmin, m)::text FROM knowledge_members m")}

    wiki.service.lists_emails = False
    await wiki.start()
    before, log = await rows(), await wiki.db.value("SELECT max(position) FROM knowledge_log")
    wiki.board.members.remove(wiki.ann)
    wiki.service.requests.clear()
    await wiki.sync_rights()
    assert (len(before ^ await rows()), await wiki.seen_by("UANN")) == (1, {"Handbook"})
    assert await wiki.db.value("SELECT max(position) FROM knowledge_log") == log
    paths = [request.path for request in wiki.service.requests]
    assert not [path for path in paths if "profile" in path or "restriction" in path]


async def test_a_listing_that_began_before_an_event_does_not_undo_it(wiki):
    await wiki.start()
    board, ann = "confluence-group:board", f"confluence-user:{wiki.ann.id}"
    began = await wiki.db.value("SELECT now()")
    await groups.take_out(wiki.db, board, ann)
    await groups.store(wiki.db, [Group(board, "board", frozenset([ann]))], began)
    assert await wiki.seen_by("UANN") == {"Handbook"}


async def test_no_other_audience_opens_what_was_read_for_a_mirror(wiki):
    location, db = wiki.source.service.location, wiki.db
    await wiki.start()
    await add_source(db, location, audience=EVERYONE)
    assert await wiki.seen_by("UANN") == set()
    await wiki.sync()
    assert await wiki.seen_by("UANN") == {"Handbook"}

    # A part that is given to a channel is read like any source, and takes nothing from the mirror.
    await add_source(db, location, audience=MIRROR)
    root = f"confluence+{wiki.service.site}/pages/viewpage.action?pageId={wiki.service.root.id}"
    await add_source(db, root, audience=Audience(channels=("C1",)))
    wiki.service.viewers = [wiki.board]
    await wiki.source.knowledge.reindex()
    seen = [await wiki.seen_by(*at) for at in (("UANN",), ("UBO",), (None, "C1"), (None, "C2"))]
    assert seen == [BOTH, set(), {"Handbook"}, set()]

    await remove_source(db, wiki.source.source.location)
    await readers.forget_unused(db)
    tables = "people", "groups", "members", "reader_sets", "items"
    assert [await db.value(f"SELECT count(*) FROM knowledge_{each}") for each in tables] == [0] * 5


async def test_drive_matches_aliases_and_does_without_the_directory(mirror_of):
    mirror = await mirror_of("drive")
    drive, bo = mirror.service, mirror.hire("bo")
    mirror.hire("ann", has_account=False)
    ann = drive.add_account(f"a.n@{DOMAIN}", aliases=(f"Ann@{DOMAIN}",))
    drive.put("Staff", "For the staff.")
    drive.put(
        "Pay", "It is 90000.", restricted=True, readers=[Share(drive.me, "writer"), Share(ann)]
    )
    drive.put("News", "For all.", readers=[Share(DOMAIN)])
    drive.put("Own", "For one.", readers=[Share(bo)])
    await mirror.start()
    assert await mirror.seen_by("UANN") == {"Pay", "News"}

    drive.reads_directory = False
    assert (await mirror.sync()).unmatched.groups == 1
    assert (await mirror.seen_by("UBO"), await mirror.seen_by(None)) == ({"News", "Own"}, {"News"})


@pytest.mark.parametrize(
    "location", ["git+https://example.com/a/b", f"https://www.notion.so/{'a' * 32}", "/"]
)
async def test_a_source_that_names_no_readers_cannot_be_mirrored(db, location):
    with pytest.raises(VouchError, match="cannot be mirrored"):
        await add_source(db, location, audience=MIRROR)
