"""Uncalled turns in the inbox. One has a checkpoint only if Vouch has answered it."""

import re
from dataclasses import dataclass
from typing import Literal

from infra.conversations.posts.outbox import Post
from infra.conversations.statistics.insights import DAYS
from infra.conversations.turns import inbox
from infra.postgres.database import Queries

# Begins the outbox name of an answer, and is followed by its turn's id.
ANSWER = "uncalled:"

Verdict = Literal[
    "answer", "nothing near", "not answered", "for a person", "no question", "failure"
]
# The inbox's outcomes: a knowledge gap, or no question at all. Any other silence is "left".
_OUTCOMES = {"nothing near": "unknown", "not answered": "unknown", "no question": "refused"}


@dataclass(frozen=True)
class Tally:
    channel: str
    answered: int = 0
    solved: int = 0
    sent_on: int = 0
    left_alone: int = 0


def turn_id(message_id: str) -> str:
    """It differs from the message's own, so that a mention can still be edited in."""
    return inbox.turn_id("uncalled", message_id)


def turn_of(post: Post) -> str | None:
    """The uncalled turn whose answer begins with that post, if any does."""
    found = re.fullmatch(rf"{ANSWER}(\w+)#0", post.key)
    return found and found[1]


async def leave(db: Queries, id: str, verdict: Verdict, question: str = "") -> None:
    """End the turn in silence. Nobody gave Vouch its words, so only a gap keeps them."""
    await db.execute(
        """UPDATE inbox SET state = 'done', outcome = %(outcome)s, checkpoint = NULL, cited = NULL,
               text = CASE WHEN %(outcome)s = 'unknown' THEN text ELSE '' END,
               question = CASE WHEN %(outcome)s = 'unknown' THEN nullif(%(question)s, '') END,
               attachments = '[]', forwards = '[]', finished_at = clock_timestamp()
           WHERE id = %(id)s""",
        {"id": id, "outcome": _OUTCOMES.get(verdict, "left"), "question": question},
    )


async def has_company(db: Queries, thread_id: str) -> bool:
    """Whether anyone has replied or called Vouch there, as far as Slack's events have told."""
    query = """SELECT aside_at IS NOT NULL OR EXISTS (
                   SELECT FROM inbox WHERE thread_id = threads.id AND kind <> 'uncalled')
               FROM threads WHERE id = %s"""
    return bool(await db.value(query, [thread_id]))


async def put_to_the_model(db: Queries, channel: str) -> int:
    """How many of the channel's uncalled turns have called a model in the last hour."""
    query = """SELECT count(*) FROM inbox
               WHERE kind = 'uncalled' AND received_at > now() - interval '1 hour'
                 AND calls > 0 AND starts_with(thread_id, %s || ':')"""
    return int(await db.value(query, [channel]))


async def tallies(db: Queries) -> dict[str, Tally]:
    found = await db.all(
        Tally,
        """SELECT split_part(turn.thread_id, ':', 1) AS channel,
                  count(checkpoint) AS answered,
                  count(*) FILTER (WHERE helpful) AS solved,
                  count(*) FILTER (WHERE handoff.shared) AS sent_on,
                  count(*) FILTER (WHERE checkpoint IS NULL) AS left_alone
           FROM inbox turn LEFT JOIN handoffs handoff USING (id)
           LEFT JOIN feedback ON (turn_id, feedback.author) = (turn.id, turn.author)
           WHERE kind = 'uncalled' AND received_at > now() - make_interval(days => %s)
             AND outcome <> 'refused'
           GROUP BY 1""",
        [DAYS],
    )
    return {each.channel: each for each in found}
