"""What a graph may read and keep of its own thread in Postgres."""

from dataclasses import dataclass

from graphs.turn import Edit
from infra.approvals import ledger
from infra.conversations import files
from infra.conversations.files import File
from infra.postgres.database import Queries


@dataclass(frozen=True)
class ThreadRecords:
    db: Queries
    thread_id: str

    async def edits_before_retry(self, message: str) -> list[Edit]:
        ids = await self.db.values(
            """SELECT a.id FROM approvals a
               WHERE a.thread_id = %s AND a.decision = 'edit' AND EXISTS (
                   SELECT FROM inbox turn
                   WHERE turn.thread_id = a.thread_id AND turn.text = %s
                     AND turn.outcome = 'failure'
                     AND a.created_at BETWEEN turn.received_at AND turn.finished_at)
               ORDER BY a.created_at""",
            [self.thread_id, message],
        )
        edited = [await ledger.get(self.db, id) for id in ids]
        return [
            Edit(each.request.action, each.action, tuple(each.request.documents or ()))
            for each in edited
            if each
        ]

    async def keep_file(self, name: str, content: bytes) -> File:
        return await files.store(self.db, self.thread_id, name, content)
