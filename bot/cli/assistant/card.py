"""A request's card in the terminal, and the decision that is typed there."""

import json
import signal
import textwrap

import click

from bot.cli.terminal import say
from bot.views.kit.blocks import visible
from infra.approvals.arguments import parse, shown
from infra.approvals.ledger import Approval
from infra.approvals.schema import as_json
from infra.approvals.types import Decision, ToolSpec
from infra.text import storable


def print_request(approval: Approval) -> None:
    request, spec = approval.request, approval.spec
    if request.failed_with:
        say(f"\nThe last try failed:\n{request.failed_with}")
    say(f"\n{spec.title}?" if spec.needs_card else f"\n{spec.title} (needs no approval)", bold=True)
    say(f"\n{visible(_arguments(request.action.text) if spec.typed else request.action.text)}\n")
    for file in request.action.files:
        say(f"Reads the file {visible(file.name)}")
    for warning in approval.warnings:
        say(f"This seems to hold {warning}.", bold=True)
    say(f"Why: {request.reason}\n{spec.terms}", dim=True)


def ask_decision(approval: Approval) -> tuple[Decision, str]:
    """Nothing but a typed yes approves: the end of input withdraws the request."""
    while (choice := read("[a]pprove, [e]dit, [r]eject or re[s]pond? ")) is not None:
        match choice.lower():
            case "a" | "approve" | "y" | "yes":
                return "approve", ""
            case "e" | "edit":
                text = _edit(approval.spec, approval.action.text)
                if problem := approval.spec.problem_with(text):
                    say(problem, err=True)
                else:
                    return "edit", text
            case "r" | "reject" | "n" | "no":
                return "reject", read("Reason (optional): ") or ""
            case "s" | "respond":
                if result := read("The result: "):
                    return "respond", result
    return "withdrawn", ""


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
