"""What a graph may read and keep of its own thread in Postgres."""

from dataclasses import dataclass

from graphs.state.context import Edit
from infra.approvals import ledger
from infra.conversations import files
from infra.conversations.files import File
from infra.conversations.turns import inbox
from infra.postgres.database import Queries


@dataclass(frozen=True)
class ThreadRecords:
    db: Queries
    thread_id: str

    async def edits_before_retry(self, turn_id: str) -> list[Edit]:
        turns = await inbox.of_thread(self.db, self.thread_id)
        retried_by = {inbox.turn_id("retry", each.id): each.id for each in turns}
        # Whoever sends a failed message again retries it too.
        texts = {each.text for each in turns if each.id == turn_id and each.text}
        tries = [each.id for each in turns if each.outcome == "failure" and each.text in texts]
        while turn_id in retried_by:
            tries.append(turn_id := retried_by[turn_id])
        ids = await self.db.values(
            """SELECT a.id FROM inbox turn JOIN approvals a USING (thread_id)
               WHERE turn.id = ANY(%s) AND a.decision = 'edit'
                 AND a.created_at BETWEEN turn.received_at AND turn.finished_at
               ORDER BY a.created_at""",
            [tries],
        )
        edited = [await ledger.get(self.db, id) for id in ids]
        return [
            Edit(each.request.action, each.action, tuple(each.request.documents or ()))
            for each in edited
            if each
        ]

    async def behind(self, question: str) -> list[str]:
        """References to the documents that a handed-off question may draw on."""
        return await self.db.values(
            """SELECT DISTINCT unnest(documents) FROM handoffs
               WHERE thread_id = %s AND question = %s""",
            [self.thread_id, question],
        )

    async def keep_file(self, name: str, content: bytes) -> File:
        return await files.store(self.db, self.thread_id, name, content)
