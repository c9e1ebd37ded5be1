"""What a restore does to requests. Whatever was under way may have happened since the backup."""

from infra.approvals import grants, ledger, votes
from infra.approvals.executor import move_run
from infra.approvals.ledger import Approval
from infra.approvals.types import Result
from infra.approvals.votes import Rewording
from infra.conversations import audit
from infra.conversations.people import connections
from infra.conversations.posts import buttons
from infra.conversations.threads import TERMINAL
from infra.postgres import queue
from infra.postgres.database import Session
from infra.text.catalogue import mark

_MAY_HAVE_RUN = mark("Vouch was restored from a backup, and it may have run before that.")


async def after_restore(tx: Session, ttl: float) -> int:
    """Void the votes and the approvals that have not run, and ask afresh. Counts the requests."""
    await tx.execute("UPDATE inbox SET restored = true WHERE state IN ('waiting', 'running')")
    # A grant may have been revoked since, and an account disconnected.
    await grants.end_all(tx, None, "a restore", by=audit.SYSTEM)
    await connections.forget(tx, None)
    unfinished = await tx.all(
        Approval,
        """SELECT * FROM approvals
           WHERE coalesce(decision, 'approve') IN ('approve', 'edit')
             AND run IN ('not run', 'started')
             AND (decision IS NULL OR EXISTS (
                 SELECT FROM inbox WHERE thread_id = approvals.thread_id AND state = 'running'
                   AND received_at < approvals.created_at) OR starts_with(thread_id, %s))""",
        [TERMINAL],
    )
    for approval in unfinished:
        if approval.quorum:
            await _ask_afresh(tx, approval, ttl)
        else:
            # It has no card on which to ask.
            await move_run(tx, approval, "interrupted", Result(text=_MAY_HAVE_RUN))
    return sum(bool(each.quorum) for each in unfinished)


async def _ask_afresh(tx: Session, approval: Approval, ttl: float) -> None:
    text = approval.action.text
    await votes.reword(tx, approval, Rewording(text, approval.editor_name, approval.warnings))
    # The new revision stops the buttons of the old card, which does not carry the warning.
    await tx.execute(
        """UPDATE approvals SET restored = true, revision = revision + 1, voters = '{}',
               revised_by = '', grant_terms = NULL,
               decision = NULL, decided_by = '', decider_name = '', decided_at = NULL, note = '',
               run = 'not run', waits_for = NULL, reminded = false, stale = true,
               expires_at = now() + make_interval(secs => %s),
               remind_at = now() + make_interval(secs => %s)
           WHERE id = %s""",
        [ttl, ttl * ledger.REMIND_AFTER, approval.id],
    )
    await ledger.record(tx, approval, "voided by a restore", audit.SYSTEM)
    # The old cards keep what Slack last showed on them, which may be a decision.
    await buttons.abandon(tx, approval.thread_id, f"card:{approval.card_id}")
    if approval.channel != TERMINAL:
        await queue.wake(tx, approval.thread_id)
