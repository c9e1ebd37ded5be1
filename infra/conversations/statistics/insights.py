"""What admins learn from recent turns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, LiteralString

from infra.postgres.database import Queries

DAYS = 30
_MOST_GAPS = 1_000

Ending = Literal[
    "answered", "in part", "expert", "waiting", "asked back", "unanswered", "failed", "refused"
]

# Each question once, with how it ended. Small talk is no question, and one that failed, was
# moved or was asked back lives on in its retry or its reply.
_QUESTIONS: LiteralString = """
    SELECT turn.*, h.saved, CASE
        WHEN h.state = 'answered' THEN 'expert'
        WHEN h.state IN ('confirming', 'open') OR outcome IS NULL THEN 'waiting'
        WHEN outcome = 'answer' AND h.id IS NOT NULL THEN 'in part'
        WHEN outcome IN ('answer', 'code', 'chat') THEN 'answered'
        WHEN outcome = 'question' THEN 'asked back'
        WHEN outcome = 'failure' THEN 'failed'
        WHEN outcome = 'refused' THEN 'refused'
        ELSE 'unanswered' END AS ending
    FROM inbox turn LEFT JOIN handoffs h USING (id)
    WHERE coalesce(finished_at, received_at) > now() - make_interval(days => %(days)s)
      AND kind NOT IN ('expert', 'search') AND turn.state IN ('running', 'done') AND NOT deleted
      AND CASE WHEN outcome = 'refused' THEN text <> ''
               WHEN outcome IN ('moved', 'left', 'dispute') THEN false
               WHEN outcome = 'question' THEN turn.question IS NOT NULL
               WHEN outcome = 'chat' THEN turn.question IS NOT NULL AND (asks OR EXISTS (
                   SELECT FROM approvals a WHERE a.thread_id = turn.thread_id
                     AND a.created_at BETWEEN received_at AND finished_at))
               ELSE true END
      AND NOT (coalesce(outcome, '') IN ('failure', 'question') AND EXISTS (
          SELECT FROM inbox later
          WHERE (later.thread_id, later.author) = (turn.thread_id, turn.author)
            AND later.received_at > turn.finished_at AND later.state IN ('running', 'done')
            AND (turn.outcome = 'question' OR later.text = turn.text)))"""


@dataclass(frozen=True)
class Summary:
    questions: int
    answered: int
    """By Vouch, whole or in part, or by an expert."""
    askers: int
    tokens: int
    helpful: int
    unhelpful: int
    decisions: int
    median_seconds_to_decide: float | None
    """Of the requests that were approved."""
    endings: dict[Ending, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Remark:
    """A question or a comment, with where it was said."""

    channel: str
    text: str


@dataclass(frozen=True)
class Gap(Remark):
    id: str
    """The turn's."""
    ending: Ending
    voted_down: bool
    since: datetime
    """When it went unanswered or was voted down, or was last held against the documents."""
    expert_answer: str


@dataclass(frozen=True)
class Comment(Remark):
    thread_id: str
    question: str
    helpful: bool
    given_at: datetime


async def summary(db: Queries) -> Summary:
    [row] = await db.all(
        Summary,
        f"""WITH asked AS ({_QUESTIONS})
           SELECT * FROM
           (SELECT count(*) AS questions, count(DISTINCT author) AS askers,
                   count(*) FILTER (WHERE ending IN ('answered', 'in part', 'expert')) AS answered
            FROM asked) AS turns,
           (SELECT coalesce(jsonb_object_agg(ending, count), jsonb_build_object()) AS endings
            FROM (SELECT ending, count(*) FROM asked GROUP BY ending) AS counts) AS ends,
           (SELECT coalesce(sum(tokens), 0)::bigint AS tokens FROM inbox
            WHERE coalesce(finished_at, received_at) > now() - make_interval(days => %(days)s)
           ) AS cost,
           (SELECT count(*) FILTER (WHERE helpful) AS helpful,
                   count(*) FILTER (WHERE NOT helpful) AS unhelpful
            FROM feedback WHERE given_at > now() - make_interval(days => %(days)s)
           ) AS votes,
           (SELECT count(*) AS decisions, percentile_cont(0.5) WITHIN GROUP (
                       ORDER BY extract(epoch FROM decided_at - created_at)
                   ) FILTER (WHERE decision IN ('approve', 'edit')) AS median_seconds_to_decide
            FROM approvals WHERE decision NOT IN ('expired', 'withdrawn') AND quorum > 0
              AND decided_at > now() - make_interval(days => %(days)s)
           ) AS requests""",
        {"days": DAYS},
    )
    return row


async def gaps(db: Queries) -> list[Gap]:
    """Questions that the documents left open or whose answer was voted down, newest first.

    A vote that comes after a gap was closed opens it again. One from a direct message keeps its
    asker's words, since a model's may draw on documents that only they may open.
    """
    return await db.all(
        Gap,
        f"""SELECT id, split_part(thread_id, ':', 1) AS channel, ending,
                  left(CASE WHEN starts_with(thread_id, 'D') THEN text
                            ELSE coalesce(question, text) END, 300) AS text,
                  down.at IS NOT NULL AS voted_down,
                  greatest(finished_at, down.at, checked_at) AS since,
                  coalesce((SELECT answer FROM handoffs WHERE id = asked.id), '') AS expert_answer
           FROM ({_QUESTIONS}) AS asked LEFT JOIN gap_checks ON turn_id = id,
                LATERAL (SELECT max(given_at) AS at FROM feedback
                         WHERE turn_id = asked.id AND NOT helpful) AS down
           WHERE text <> '' AND saved IS NOT TRUE
             AND (outcome IN ('unknown', 'handoff') OR saved IS NOT NULL OR down.at IS NOT NULL)
             AND (closed IS NOT TRUE OR down.at > checked_at)
           ORDER BY finished_at DESC LIMIT %(most)s""",
        {"days": DAYS, "most": _MOST_GAPS},
    )


async def note_checked(db: Queries, turn_ids: Sequence[str], *, closed: bool) -> None:
    """Record that these gaps are closed, or that the documents still do not fill them."""
    await db.execute(
        """INSERT INTO gap_checks (turn_id, closed)
           SELECT id, %s FROM inbox WHERE id = ANY(%s)
           ON CONFLICT (turn_id) DO UPDATE SET closed = excluded.closed, checked_at = now()""",
        [closed, [*turn_ids]],
    )


async def comments(db: Queries) -> list[Comment]:
    return await db.all(
        Comment,
        """SELECT split_part(thread_id, ':', 1) AS channel, comment AS text, thread_id, helpful,
                  CASE WHEN deleted THEN '' ELSE left(coalesce(question, text), 300) END
                      AS question, given_at
           FROM feedback JOIN inbox ON inbox.id = turn_id
           WHERE comment <> '' AND given_at > now() - make_interval(days => %s)
           ORDER BY given_at DESC LIMIT %s""",
        [DAYS, _MOST_GAPS],
    )
