"""Sources, progress and reports in words, for Slack and the terminal alike."""

from bot.views.blocks import Message, escape, messages, moment, section
from infra.knowledge.knowledge import Status
from infra.knowledge.report import Progress, Report, SourceReport
from infra.knowledge.sources.connectors import service_of
from infra.knowledge.sources.source_store import Source
from infra.knowledge.store.schedules import UNITS
from infra.text.catalogue import mark, tr

NOT_YOUR_CHANNEL = mark("You can add a private channel only if you and Vouch are both in it.")


def progress(now: Progress) -> str:
    if now.stage == "waiting":
        return "Waiting for another reindex to end"
    doing = f"{now.stage.capitalize()} {now.source or 'passages'}"
    if not now.done:
        return doing
    parts = [f"{doing}: {now.done:,}" + (f" of {now.total:,}" if now.total else " so far")]
    if now.rate:
        parts.append(f"{now.rate:,.1f} a second")
    if left := now.seconds_left:
        parts.append(
            f"about {left / 60:,.0f} min left" if left > 90 else f"about {left:.0f} s left"
        )
    return ", ".join(parts)


def work_in_hand(index: Status) -> list[str]:
    """Plain lines on what the index is doing, and what searches lack meanwhile."""
    lines = [progress(each) for each in index.syncs]
    if index.keywords_behind:
        lines.append(f"The search by words is catching up: {index.keywords_behind:,} changes left.")
    if index.vectors_behind:
        lines.append(
            f"The search by meaning is catching up: {index.vectors_behind:,} changes left."
        )
    if index.keywords_behind or index.vectors_behind:
        lines.append("Until then, answers may miss some documents.")
    return lines


def opening(each: Source, outer: str) -> str:
    """The warning for a source that lies inside a restricted one, as a plain line."""
    return (
        f"Warning: {each.location} lies inside {outer}, which is restricted. Its documents are now "
        f"open to {', '.join(each.channels or ['all members'])}. To close them, remove this source."
    )


def report(done: Report, names: int | None = None) -> list[str]:
    """Plain lines. `names` is the most files to name under each heading."""
    lines = [
        f"Indexed in {done.seconds:.1f} s: {done.added:,} added, {done.changed:,} changed, "
        f"{done.removed:,} removed, {done.unchanged:,} unchanged, {len(done.skipped):,} skipped."
    ]
    for each in done.sources:
        lines.append(f"{each.location}: {_totals(each)}")
        skipped = [f"{file.name}: {file.reason}" for file in each.skipped]
        listed = {"added": each.added, "changed": each.changed, "removed": each.removed}
        for heading, files in {"skipped": skipped, **listed}.items():
            lines += [f"  {heading} {file}" for file in files[:names]]
            if names and len(files) > names:
                lines.append(f"  {heading} {len(files) - names:,} more (`vouch index` names all)")
    return lines


def source(each: Source) -> str:
    """A source and its last report, as mrkdwn."""
    synced = f"{moment(each.synced_at)}: " if each.synced_at else ""
    last = _totals(each.report) if each.report else "not indexed yet"
    lines = [
        f"*{escape(each.name, 200)}* ({escape(each.location, 500)})",
        f"{each.documents:,} documents, for {audience(each.channels)}. {synced}{escape(last, 800)}",
    ]
    if each.failing_since:
        lines.append(
            tr(":warning: It has been failing since {time}.", time=moment(each.failing_since))
        )
    if each.every:
        unit = next(unit for unit, seconds in UNITS.items() if each.every % seconds == 0)
        lines.append(
            tr("It syncs every {interval}.", interval=f"{each.every // UNITS[unit]}{unit}")
        )
    return "\n".join(lines)


def keeps_failing(each: Source) -> Message:
    notice = tr(
        "The source {name} keeps failing, so answers may be out of date.",
        name=escape(each.name, 200),
    )
    return messages(notice, [section(notice), section(source(each))])[0]


def caveats(each: Source) -> list[str]:
    """What an admin must know about a source that they add, as plain lines."""
    service = service_of(each.location)
    return [tr(service.caveat)] if service and service.caveat else []


def grant(each: Source) -> str:
    """A source and its audience, for the audit record."""
    return f"{each.location} for {', '.join(each.channels or ['all members'])}"


def audience(channels: list[str] | None) -> str:
    return "all members" if channels is None else ", ".join(f"<#{id}>" for id in channels)


def _totals(each: SourceReport) -> str:
    if each.is_gone:
        return f"FAILED, and its documents are removed. {each.failure}"
    if each.failure:
        return f"FAILED, and its documents are kept. {each.failure}"
    return (
        f"{len(each.added):,} added, {len(each.changed):,} changed, {len(each.removed):,} removed, "
        f"{each.unchanged:,} unchanged, {len(each.skipped):,} skipped"
    )
