"""Sources, progress and reports in words, for Slack and the terminal alike."""

from bot.views.kit.blocks import Message, escape, messages, moment, section
from infra.knowledge.knowledge import Status
from infra.knowledge.report import Report, SourceReport, SyncProgress
from infra.knowledge.sources.connectors import service_of
from infra.knowledge.sources.source_store import Source
from infra.knowledge.store.schedules import UNITS
from infra.text.catalogue import mark, tr, translated, trn

NOT_YOUR_CHANNEL = mark("You can add a private channel only if you and Vouch are both in it.")
_STAGES = {
    "reading": mark("Reading {name}"),
    "embedding": mark("Embedding {name}"),
    "storing": mark("Storing {name}"),
}


def progress(now: SyncProgress) -> str:
    if now.stage == "waiting":
        return tr("Waiting for another reindex to end")
    doing = tr(_STAGES[now.stage], name=now.source or tr("passages"))
    if not now.done:
        return doing
    done = mark("{done:,} of {total:,}") if now.total else mark("{done:,} so far")
    parts = [f"{doing}: {tr(done, done=now.done, total=now.total)}"]
    if now.rate:
        parts.append(tr("{rate:,.1f} a second", rate=now.rate))
    if left := now.seconds_left:
        parts.append(
            tr("about {count:,.0f} min left", count=left / 60)
            if left > 90
            else tr("about {count:.0f} s left", count=left)
        )
    return ", ".join(parts)


def work_in_hand(index: Status) -> list[str]:
    """Plain lines on what the index is doing, and what searches lack meanwhile."""
    lines = [progress(each) for each in index.syncs]
    if index.keywords_behind:
        lines.append(
            trn(
                "The search by words is catching up: {count:,} change left.",
                "The search by words is catching up: {count:,} changes left.",
                index.keywords_behind,
            )
        )
    if index.vectors_behind:
        lines.append(
            trn(
                "The search by meaning is catching up: {count:,} change left.",
                "The search by meaning is catching up: {count:,} changes left.",
                index.vectors_behind,
            )
        )
    if index.keywords_behind or index.vectors_behind:
        lines.append(tr("Until then, answers may miss some documents."))
    if index.failing_sources:
        lines.append(
            trn(
                "{count:,} source failed its last sync, so answers may be out of date.",
                "{count:,} sources failed their last sync, so answers may be out of date.",
                index.failing_sources,
            )
        )
    return lines


def opening(each: Source, outer: str) -> str:
    """The warning for a source that lies inside a restricted one, as a plain line."""
    return tr(
        "Warning: {location} lies inside {outer}, which is restricted. Its documents are now "
        "open to {audience}. To close them, remove this source.",
        location=each.location,
        outer=outer,
        audience=", ".join(each.channels or [tr("all members")]),
    )


def reopening(opened: dict[str, int]) -> list[str]:
    """Warnings for the removal of a source that keeps others' documents closed, as plain lines."""
    return [
        trn(
            "Warning: {count:,} of its documents is also in {other}, and would be open to that "
            "source's audience.",
            "Warning: {count:,} of its documents are also in {other}, and would be open to that "
            "source's audience.",
            count,
            other=other,
        )
        for other, count in opened.items()
    ]


def name(each: Source) -> str:
    """What to call a source, as mrkdwn. Slack shows a channel's name to those who may know it."""
    channel = each.location.removeprefix("slack:")
    return f"<#{channel}>" if channel != each.location else escape(each.name, 200)


def report(done: Report, names: int | None = None) -> list[str]:
    """Plain lines. `names` is the most files to name under each heading."""
    counts = _counts(done.added, done.changed, done.removed, done.unchanged, len(done.skipped))
    lines = [tr("Indexed in {seconds:.1f} s: {counts}.", seconds=done.seconds, counts=counts)]
    for each in done.sources:
        lines.append(f"{each.location}: {_totals(each)}")
        listed = {
            mark("skipped {file}"): [
                f"{file.name}: {translated(file.reason)}" for file in each.skipped
            ],
            mark("added {file}"): each.added,
            mark("changed {file}"): each.changed,
            mark("removed {file}"): each.removed,
        }
        for heading, files in listed.items():
            shown = files[:names]
            if more := len(files) - len(shown):
                shown.append(tr("{count:,} more (`vouch index` names all)", count=more))
            lines += [f"  {tr(heading, file=file)}" for file in shown]
    return lines


def source(each: Source) -> str:
    """A source and its last report, as mrkdwn."""
    synced = f"{moment(each.synced_at)}: " if each.synced_at else ""
    last = _totals(each.report) if each.report else tr("not indexed yet")
    holds = trn(
        "{count:,} document, for {audience}.",
        "{count:,} documents, for {audience}.",
        each.documents,
        audience=audience(each.channels),
    )
    lines = [
        f"*{name(each)}* ({escape(each.location, 500)})",
        f"{holds} {synced}{escape(last, 800)}",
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
    notice = tr("The source {name} keeps failing, so answers may be out of date.", name=name(each))
    return messages(notice, [section(notice), section(source(each))])[0]


def caveats(each: Source) -> list[str]:
    """What an admin must know about a source that they add, as plain lines."""
    service = service_of(each.location)
    return [tr(service.caveat)] if service and service.caveat else []


def grant(each: Source) -> str:
    """A source and its audience, for the audit record."""
    return f"{each.location} for {', '.join(each.channels or ['all members'])}"


def audience(channels: list[str] | None) -> str:
    return tr("all members") if channels is None else ", ".join(f"<#{id}>" for id in channels)


def _totals(each: SourceReport) -> str:
    if each.is_gone:
        return tr(
            "FAILED, and its documents are removed. {problem}",
            problem=translated(each.failure or ""),
        )
    if each.failure:
        return tr("FAILED, and its documents are kept. {problem}", problem=translated(each.failure))
    return _counts(
        len(each.added), len(each.changed), len(each.removed), each.unchanged, len(each.skipped)
    )


def _counts(added: int, changed: int, removed: int, unchanged: int, skipped: int) -> str:
    return tr(
        "{added:,} added, {changed:,} changed, {removed:,} removed, {unchanged:,} unchanged, "
        "{skipped:,} skipped",
        added=added,
        changed=changed,
        removed=removed,
        unchanged=unchanged,
        skipped=skipped,
    )
