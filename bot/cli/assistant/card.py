"""A request's card in the terminal, and the decision that is typed there."""

import json
import signal
import textwrap
from typing import Literal

import click

from bot.cli.terminal import say
from bot.views.kit.blocks import visible
from infra.approvals import ledger, votes
from infra.approvals.arguments import parse, shown
from infra.approvals.ledger import Approval, Card
from infra.approvals.schema import as_json
from infra.approvals.types import Decision, ToolSpec
from infra.postgres.database import Queries
from infra.text import storable


async def decide_in_terminal(db: Queries, card: Card, who: str) -> Card:
    """Show the card and store what is typed, until it is decided."""
    while True:
        for call in card.open or card.calls:
            _print(call, f"{call.position + 1}. " * card.is_batch)
        if not card.open:
            return card
        call, choice, note = _ask(card)
        if choice == "strike":
            is_stored = await votes.strike(db, call.id, by=who, name=who)
        else:
            is_stored = bool(
                await votes.decide(
                    db,
                    call.id,
                    choice,
                    by=who,
                    name=who,
                    note=note,
                    revision=call.revision,
                    quorum=call.quorum,
                    warnings=call.warnings,
                    self_approval=True,
                )
            )
        if not is_stored:
            say("The request expired meanwhile.", err=True)
            await ledger.expire_due(db)
        if not (card := await ledger.card_of(db, card.id) or card).open:
            return card


def _print(approval: Approval, number: str) -> None:
    request, spec, text = approval.request, approval.spec, approval.action.text
    if request.failed_with:
        say(f"\nThe last try failed:\n{request.failed_with}")
    say(f"\n{number}{spec.title}{'?' if spec.needs_card else ' (needs no approval)'}", bold=True)
    say(f"\n{visible(_arguments(text) if spec.typed else text)}\n")
    for file in request.action.files:
        say(f"Reads the file {visible(file.name)}")
    for warning in approval.warnings:
        say(f"This seems to hold {warning}.", bold=True)
    say(f"Why: {request.reason}\n{spec.terms}", dim=True)


def _ask(card: Card) -> tuple[Approval, Decision | Literal["strike"], str]:
    """Nothing but a typed yes approves: the end of input withdraws the request."""
    lead, numbered = card.lead, {str(call.position + 1): call for call in card.open}
    prompt = (
        "[a]pprove, [r]eject, or [e]dit or stri[k]e out one, as in e 2? "
        if card.is_batch
        else "[a]pprove, [e]dit, [r]eject or re[s]pond? "
    )
    while (typed := read(prompt)) is not None:
        choice, _, number = typed.lower().partition(" ")
        call = numbered.get(number.strip()) if card.is_batch else lead
        match choice:
            case "a" | "approve" | "y" | "yes" if not number:
                return lead, "approve", ""
            case "e" | "edit" if call:
                text = _edit(call.spec, call.action.text)
                if problem := call.spec.problem_with(text):
                    say(problem, err=True)
                else:
                    return call, "edit", text
            case "k" | "strike" if call and card.is_batch:
                return call, "strike", ""
            case "r" | "reject" | "n" | "no" if not number:
                return lead, "reject", read("Reason (optional): ") or ""
            case "s" | "respond" if not card.is_batch:
                if result := read("The result: "):
                    return lead, "respond", result
    return lead, "withdrawn", ""


def read(prompt: str) -> str | None:
    """None at the end of input, and on Ctrl-C."""
    # asyncio's own handler would not wake a blocked read.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return storable(input(prompt)).strip()
    except (EOFError, KeyboardInterrupt):
        return None
    finally:
        signal.signal(signal.SIGINT, previous)


def _arguments(text: str) -> str:
    """Indented under their names, so that no value can pose as another argument."""
    lines = (
        f"{as_json(name)}:\n{textwrap.indent(shown(value), '    ', lambda line: True)}"
        for name, value in json.loads(text).items()
    )
    return "\n".join(lines) or "This tool takes no arguments."


def _edit(spec: ToolSpec, asked: str) -> str:
    if not spec.typed:
        edited = click.edit(asked) if spec.multiline else read(f"New {spec.argument}: ")
        return storable(edited or "")
    edited = click.edit(as_json(json.loads(asked), indent=2), extension=".json") or ""
    try:
        given = parse(edited)
    except ValueError:
        return ""
    return spec.text_of(given) if isinstance(given, dict) else ""
