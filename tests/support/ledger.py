"""Cards in the ledger, with no graph and no Slack above them."""

from functools import partial

from infra.approvals import ledger, votes
from infra.approvals.executor import LedgerExecutor
from infra.approvals.tool import Output
from infra.approvals.types import Action, Request, ToolSpec
from infra.conversations import threads

THREAD = "C1:1.0"


class Recorder:
    def __init__(self, repeatable=False, name="note", **more):
        self.spec = ToolSpec(
            name=name,
            title="Note",
            description="",
            argument="text",
            max_length=99,
            terms="",
            repeatable=repeatable,
            **more,
        )
        self.runs = []
        self.crash = None

    async def run(self, text, files):
        self.runs.append(text)
        if self.crash:
            raise self.crash
        return Output(f"ran\0 {text}", {"lines": ["a\0"]}, {"out.txt": b"\0"}, ok=text != "error")


async def nothing(documents):
    return set()


decide = partial(votes.decide, revision=0, quorum=1, warnings=(), self_approval=True)
executor_of = partial(LedgerExecutor, lost=nothing)


async def batch(db, tool, *texts, **options):
    """The ids of a new card's calls."""
    fields = {"thread_id": THREAD, "interrupt_id": "i", "asker": "U1", "ttl": 60, "quorum": 1}
    fields |= {"approvers": (), "copies": (), "private": False, "confirmed": True, "grant": None}
    fields |= options
    await threads.touch(db, fields["thread_id"])
    actions = (Action(tool=tool.spec.name, text=text) for text in texts)
    asked = (Request(action=each, reason="") for each in actions)
    card = await ledger.open_card(db, [ledger.Call(r, tool.spec, ()) for r in asked], **fields)
    return [call.id for call in card.calls]


async def request(db, tool, text="asked", **options):
    [id] = await batch(db, tool, text, **options)
    return id
