"""Rewrite .env.example and the tables of docs/reference.md: `python -m scripts.reference`."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click
from prometheus_client.metrics import MetricWrapperBase

from bot.cli import main
from bot.listeners.commands import SUBCOMMANDS
from bot.ops.manifest import SCOPES
from infra.config.environment import VARIABLES, meaning_of
from infra.limits import MEGABYTE
from infra.telemetry import metrics
from scripts.bounds import LIMITS

CHECKOUT = Path(__file__).resolve().parents[1]
# Each group runs from this variable to the next group's, in the order of infra/config/settings.py.
GROUPS = {
    "SLACK_BOT_TOKEN": "Slack",
    "VOUCH_APPROVERS": "People and channels",
    "OPENAI_API_KEY": "Models",
    "TAVILY_API_KEY": "Web search",
    "VOUCH_SOURCES": "Documents",
    "VOUCH_SANDBOX": "Running code",
    "VOUCH_QUESTIONS_PER_HOUR": "Quotas",
    "DATABASE_URL": "Storage",
    "VOUCH_HOST": "The process",
}
TO_FILL_IN = ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "VOUCH_APPROVERS", "VOUCH_ADMINS")
_DIVISORS = {"MB": MEGABYTE, "hours": 3600}
_PREAMBLE = """\
# Copy this file to .env. `vouch demo` needs none of it; `vouch serve` needs the Slack tokens and
# VOUCH_APPROVERS. A commented line shows the default, and an empty variable counts as unset.
"""
_FOR_OTHERS = """
# ---- Read by other programs ----

# For compose.yaml: the password of its Postgres.
# POSTGRES_PASSWORD=
# With true, every turn's whole text is sent to LangSmith.
# LANGSMITH_TRACING=false
# LANGSMITH_API_KEY=
"""


def groups() -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for variable in VARIABLES:
        if variable in GROUPS:
            members = grouped[GROUPS[variable]] = []
        members.append(variable)
    return grouped


def default_of(variable: str) -> str:
    field = VARIABLES[variable]
    if field.default_factory or field.default in (None, ()):
        return ""
    return str(field.default).lower() if isinstance(field.default, bool) else str(field.default)


def env_example() -> str:
    lines = []
    for group, variables in groups().items():
        lines += ["", f"# ---- {group} ----", ""]
        for variable in variables:
            lines += [f"# {line}" for line in textwrap.wrap(meaning_of(variable), 98)]
            assignment = f"{variable}={default_of(variable)}"
            lines.append(assignment if variable in TO_FILL_IN else f"# {assignment}")
    return _PREAMBLE + "\n".join(lines) + "\n" + _FOR_OTHERS


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def code(text: str) -> str:
    return f"`{text}`" if text else ""


def settings() -> str:
    return "\n\n".join(
        f"### {group}\n\n"
        + table(
            ["Variable", "Default", "Meaning"],
            ([code(name), code(default_of(name)), meaning_of(name)] for name in variables),
        )
        for group, variables in groups().items()
    )


def commands(parent: click.Context) -> Iterator[list[str]]:
    assert isinstance(parent.command, click.Group)
    for name, command in parent.command.commands.items():
        context = click.Context(command, parent, name)
        if isinstance(command, click.Group):
            yield from commands(context)
            continue
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
        helps = (p.get_help_record(context) for p in command.params if isinstance(p, click.Option))
        options = " ".join(f"{code(flag)}: {text}" for flag, text in filter(None, helps))
        yield [code(usage), " ".join((command.help or "").split()), options]


def slash_commands() -> Iterator[list[str]]:
    for word, each in SUBCOMMANDS.items():
        usage = f"/vouch {word} {each.usage}".strip()
        purpose = each.purpose[0].upper() + each.purpose[1:]
        yield [code(usage), purpose, "Admins" if each.for_admins else "Members"]


def metric_rows() -> Iterator[list[str]]:
    for metric in vars(metrics).values():
        for family in metric.describe() if isinstance(metric, MetricWrapperBase) else ():
            name = family.name + ("_total" if family.type == "counter" else "")
            labels = ", ".join(map(code, metric._labelnames))
            yield [code(name), family.type, labels, family.documentation]


def limit_rows() -> Iterator[list[str]]:
    for what, bound, unit, beyond in LIMITS:
        yield [what, f"{bound // _DIVISORS.get(unit, 1):,} {unit}".strip(), beyond]


def reference(current: str) -> str:
    """Replace what stands between each `<!-- generated: NAME -->` and its `<!-- end -->`."""
    vouch = click.Context(main, info_name="vouch")
    parts = {
        "settings": settings(),
        "commands": table(["Command", "Does", "Options"], commands(vouch)),
        "slash commands": table(["Command", "Gives", "For"], slash_commands()),
        "scopes": table(["Scope", "Needed to"], ([code(s), why] for s, why in SCOPES.items())),
        "metrics": table(["Metric", "Type", "Labels", "Measures"], metric_rows()),
        "limits": table(["What", "At most", "Past it"], limit_rows()),
    }
    for name, part in parts.items():
        start, end = f"<!-- generated: {name} -->", "<!-- end -->"
        [old] = re.findall(f"{start}.*?{end}", current, re.DOTALL)
        current = current.replace(old, f"{start}\n\n{part}\n\n{end}")
    return current


def generated() -> dict[Path, str]:
    page = CHECKOUT / "docs" / "reference.md"
    return {
        CHECKOUT / ".env.example": env_example(),
        page: reference(page.read_text(encoding="utf-8")),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
