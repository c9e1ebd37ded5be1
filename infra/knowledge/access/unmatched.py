"""The readers of a mirror whom Vouch cannot match to anyone in Slack."""

from infra.knowledge.report import Unmatched
from infra.postgres.database import Queries


async def unmatched_in(
    db: Queries, source_id: int | None
) -> tuple[Unmatched, list[str], list[str]]:
    """Of one mirror or of all: the counts, the accounts' labels, and the members left out."""
    [row] = await db.all(
        dict,
        """WITH RECURSIVE reached (principal) AS (
               SELECT unnest(principals) FROM knowledge_reader_sets WHERE id IN (
                   SELECT unnest(reader_sets) FROM knowledge_audiences WHERE id IN (
                       SELECT audience_id FROM knowledge_items
                       WHERE source_id = coalesce(%s, source_id)))
               UNION SELECT member FROM reached JOIN knowledge_members USING (principal)
           ), inside (top, principal) AS (
               SELECT principal, principal FROM reached JOIN knowledge_groups USING (principal)
               WHERE kind = 'default'
               UNION SELECT top, member FROM inside JOIN knowledge_members USING (principal)
           ), own AS MATERIALIZED (TABLE own_principals
           ), held AS (SELECT DISTINCT top, person FROM inside JOIN own USING (principal)
           ), widest AS (SELECT top FROM held GROUP BY top ORDER BY count(*) DESC LIMIT 1)
           SELECT ARRAY(SELECT label FROM reached JOIN knowledge_groups g USING (principal)
                        JOIN knowledge_members m USING (principal)
                        LEFT JOIN own ON own.principal = m.member WHERE kind = 'account'
                        GROUP BY g.principal, label HAVING count(person) = 0
                        ORDER BY label) AS accounts,
                  (SELECT count(*) FROM reached JOIN knowledge_groups USING (principal)
                   WHERE NOT is_known) AS groups,
                  ARRAY(SELECT id FROM knowledge_people WHERE is_member AND EXISTS (TABLE inside)
                        EXCEPT SELECT person FROM held JOIN widest USING (top)
                        ORDER BY 1) AS left_out""",
        [source_id],
    )
    accounts, left_out = row["accounts"], row["left_out"]
    counts = Unmatched(accounts=len(accounts), groups=row["groups"], left_out=len(left_out))
    return counts, accounts, left_out
