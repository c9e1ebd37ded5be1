"""Turns that are stored together."""

from datetime import UTC, datetime, timedelta

from infra.conversations.statistics import usage
from infra.conversations.turns import inbox
from infra.conversations.turns.inbox import Arrival

START = datetime(2026, 1, 1, tzinfo=UTC)


def arrival(channel, number, second=0):
    return Arrival(
        id=f"{channel}-{number}",
        thread_id=f"{channel}:{number}.0",
        author="U1",
        text="Why?",
        sent_at=START + timedelta(seconds=second, microseconds=number),
    )


async def accept(db, *arrivals):
    async with db.transaction() as tx:
        return await inbox.accept(tx, *arrivals)


async def test_a_quiet_channel_overtakes_a_burst_but_cannot_starve_it(db):
    await accept(db, *(arrival("C1", number) for number in range(3)))
    await accept(db, arrival("C1", 3), arrival("C2", 4))
    await accept(db, arrival("C3", 5, second=60))
    order = await db.values("SELECT lock FROM procrastinate_jobs ORDER BY priority DESC, id")
    assert order == ["C1:0.0", "C2:4.0", "C1:1.0", "C1:2.0", "C1:3.0", "C3:5.0"]


async def test_only_what_is_new_gets_a_job(db):
    assert await accept(db, arrival("C1", 0))
    assert await accept(db, arrival("C1", 0), arrival("C1", 1))
    assert not await accept(db, arrival("C1", 0), arrival("C1", 1))
    assert await db.value("SELECT count(*) FROM procrastinate_jobs") == 2


async def test_each_counts_toward_the_hourly_limit_of_the_next(db):
    arrivals = [arrival("C1", number) for number in range(5)]
    await accept(db, *arrivals)
    rows = [await inbox.get(db, each.id) for each in arrivals]
    loads = [await usage.load_of(db, "U1", row.received_at) for row in rows]
    assert [load.questions_in_hour for load in loads] == [0, 1, 2, 3, 4]
