"""What admins are told of mirrored rights: whom Vouch cannot match, and who gets a document."""

from collections.abc import Sequence
from itertools import groupby

from bot.views.kit.blocks import escape, mention
from infra.knowledge.access.explanation import Copy, Reader
from infra.knowledge.report import Unmatched
from infra.text.catalogue import tr

_MOST_READERS = 12
_MOST_LISTED = 100


def unmatched(counts: Unmatched | None) -> list[str]:
    """Plain lines for a report."""
    lines = []
    if counts and counts.accounts:
        lines.append(
            tr(
                "Readers whom Vouch could not match to anyone in Slack: {count:,}. "
                "/vouch match lists them.",
                count=counts.accounts,
            )
        )
    if counts and counts.groups:
        lines.append(
            tr(
                "Groups whose members Vouch cannot list, and which admit nobody: {count:,}.",
                count=counts.groups,
            )
        )
    if counts and counts.left_out:
        lines.append(
            tr(
                "Members of Slack who are not in its group for all staff: {count:,}. Until there "
                "are none, what that group may open is used in direct messages only.",
                count=counts.left_out,
            )
        )
    return lines


def matches(
    made: Sequence[tuple[str, str]], accounts: Sequence[str], people: Sequence[str]
) -> list[str]:
    """As mrkdwn."""
    parts = {
        tr("*Matched by hand*"): [f"{mention(id)}: {escape(name, 200)}" for id, name in made],
        tr("*Readers who are nobody in Slack*"): [escape(label, 200) for label in accounts],
        tr("*Members who are not in a mirror's group for all staff*"): [*map(mention, people)],
    }
    lines = []
    for heading, items in parts.items():
        if items:
            lines += [heading, *(f"• {item}" for item in _first(items, _MOST_LISTED))]
    how = tr(
        "To match someone, send `/vouch match @person` and the address or id of their account."
    )
    return [*lines, how] if lines else [tr("No reader waits to be matched.")]


def identity(person: str, names: Sequence[str]) -> str:
    if not names:
        return tr("Vouch knows no address for {who}.", who=mention(person))
    return tr("{who} goes by {names}.", who=mention(person), names=escape(", ".join(names), 1_000))


def verdict(person: str, source: str, copy: Copy) -> str:
    who = mention(person)
    if copy.in_channels:
        return tr("*The whole company gets it* from {name}, in channels too.", name=source)
    if copy.in_direct:
        return tr("*{who} gets it* from {name}, in direct messages.", who=who, name=source)
    return tr("*{who} does not get it* from {name} in direct messages.", who=who, name=source)


def reader_sets(readers: Sequence[Reader]) -> list[str]:
    if not readers:
        return [tr("Its service names no reader whom Vouch can admit. A link alone admits nobody.")]
    lines = [tr("Each of these lists must admit them:")]
    for _, grouped in groupby(readers, lambda each: each.reader_set):
        own = [*grouped]
        if own[0].is_theirs:
            lines.append(tr("✅ They are admitted as {name}.", name=escape(own[0].label, 200)))
            continue
        labels = [
            tr("{name} (whose members are hidden)", name=each.label)
            if each.is_hidden
            else each.label
            for each in own
        ]
        names = escape(", ".join(_first(labels, _MOST_READERS)), 2_000)
        lines.append(tr("❌ They are not among: {names}.", names=names))
    return lines


def _first(items: Sequence[str], most: int) -> list[str]:
    more = [tr("{count:,} more", count=len(items) - most)] if len(items) > most else []
    return [*items[:most], *more]
