"""vouch thread"""

from langgraph.types import StateSnapshot

from bot.cli.terminal import say
from bot.wiring import open_core
from graphs.conversation import Conversation, saver_on
from infra.approvals import ledger
from infra.config.settings import Settings
from infra.conversations.threads import Thread
from infra.conversations.turns import inbox
from infra.conversations.turns.inbox import InboxRow
from infra.errors import VouchError
from infra.text import shorten


async def thread(settings: Settings, name: str) -> None:
    named = Thread.named(name)
    if named is None:
        raise VouchError("Give a thread's id, as CHANNEL:TIMESTAMP, or the link to its message.")
    async with open_core(settings) as core, core.db.session() as session:
        turns = await inbox.of_thread(session, named.id)
        conversation = Conversation(core.assistant, saver_on(session), named.id)
        history = await conversation.history()
        if not turns and not history:
            raise VouchError(f"Vouch holds no thread {named.id}.")
        say(f"Thread {named.id}", bold=True)
        say(f"Next step: {_next_step(history[0]) if history else 'none'}")
        for interrupt in await conversation.interrupts(history[0]) if history else ():
            card = await ledger.for_interrupt(session, named.id, interrupt.id)
            for approval in card.calls if card else ():
                state = approval.decision or f"open until {approval.expires_at:%Y-%m-%d %H:%M %Z}"
                say(f"Request {approval.id} ({approval.spec.name}, {state}):")
                say(f"  {_gist(approval.action.text)}")
    if turns:
        say("\nTurns", bold=True)
        say("\n".join(map(_turn, turns)))
    say("\nCheckpoints, newest first", bold=True)
    say("\n".join(map(_checkpoint, history)))


def _next_step(state: StateSnapshot) -> str:
    return ", ".join(state.next) + (" (waits for approval)" if state.interrupts else "") or "none"


def _turn(turn: InboxRow) -> str:
    cost = f"{turn.calls} calls, {turn.tokens:,} tokens, {turn.seconds:.1f} s"
    return f"{turn.id[:8]}  {turn.author}  {turn.outcome or turn.state}  {cost}  {_gist(turn.text)}"


def _checkpoint(state: StateSnapshot) -> str:
    turn, reply = state.values.get("turn"), state.values.get("reply")
    what = f"{reply.kind}: {_gist(reply.text)}" if reply else f"next: {_next_step(state)}"
    id = state.config["configurable"]["checkpoint_id"]
    return f"{id}  {(state.created_at or '')[:19]}  turn {turn.id[:8] if turn else '-'}  {what}"


def _gist(text: str) -> str:
    return shorten(" ".join(text.split()), 80)
