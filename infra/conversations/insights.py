"""What admins learn from recent turns."""

from dataclasses import dataclass

from infra.postgres.database import Queries

DAYS = 30
_MOST_GAPS = 1_000


@dataclass(frozen=True)
class Summary:
    questions: int
    answered: int
    askers: int
    tokens: int
    helpful: int
    unhelpful: int
    decisions: int
    median_seconds_to_decide: float | None


@dataclass(frozen=True)
class Remark:
    """A question or a comment, with where it was said."""

    channel: str
    text: str


async def summary(db: Queries) -> Summary:
    [row] = await db.all(
        Summary,
        """SELECT * FROM
           (SELECT count(*) AS questions, count(DISTINCT author) AS askers,
                   count(*) FILTER (WHERE outcome IN ('answer', 'code', 'chat')) AS answered,
                   coalesce(sum(tokens), 0)::bigint AS tokens
            FROM inbox
            WHERE kind <> 'expert' AND finished_at > now() - make_interval(days => %(days)s)
           ) AS turns,
           (SELECT count(*) FILTER (WHERE helpful) AS helpful,
                   count(*) FILTER (WHERE NOT helpful) AS unhelpful
            FROM feedback WHERE given_at > now() - make_interval(days => %(days)s)
           ) AS votes,
           (SELECT count(*) AS decisions, percentile_cont(0.5) WITHIN GROUP (
                       ORDER BY extract(epoch FROM decided_at - created_at)
                   ) AS median_seconds_to_decide
            FROM approvals WHERE decision NOT IN ('expired', 'withdrawn')
              AND decided_at > now() - make_interval(days => %(days)s)
           ) AS requests""",
        {"days": DAYS},
    )
    return row


async def gaps(db: Queries) -> list[Remark]:
    """Questions that went unanswered or were voted down, newest first."""
    return await db.all(
        Remark,
        """SELECT split_part(thread_id, ':', 1) AS channel,
                  left(coalesce(question, text), 300) AS text
           FROM inbox WHERE finished_at > now() - make_interval(days => %s) AND text <> ''
             AND (outcome IN ('unknown', 'handoff')
                  OR EXISTS (SELECT FROM feedback WHERE turn_id = inbox.id AND NOT helpful))
           ORDER BY finished_at DESC LIMIT %s""",
        [DAYS, _MOST_GAPS],
    )


async def comments(db: Queries) -> list[Remark]:
    return await db.all(
        Remark,
        """SELECT split_part(thread_id, ':', 1) AS channel, comment AS text
           FROM feedback JOIN inbox ON inbox.id = turn_id
           WHERE comment <> '' AND given_at > now() - make_interval(days => %s)
           ORDER BY given_at DESC LIMIT %s""",
        [DAYS, _MOST_GAPS],
    )
