"""Sources, progress and reports in words, for Slack and the terminal alike."""

import re
from collections.abc import Sequence

from bot.views.admin import rights
from bot.views.kit.blocks import Message, escape, messages, moment, section
from infra.knowledge.knowledge import Status
from infra.knowledge.report import FileNote, Report, SourceReport, SyncProgress
from infra.knowledge.sources.connectors import service_of
from infra.knowledge.sources.source_store import Source
from infra.knowledge.sources.syncs import UNITS
from infra.knowledge.store.withholding import Doubt
from infra.text.catalogue import mark, tr, translated, trn

NOT_YOUR_CHANNEL = mark("You can add a private channel only if you and Vouch are both in it.")
_STAGES = {
    "reading": mark("Reading {name}"),
    "embedding": mark("Embedding {name}"),
    "storing": mark("Storing {name}"),
}
_DOUBTS = {
    Doubt.UPGRADED: mark(
        "It was added under an earlier release, which did not ask who may see it."
    ),
    Doubt.UNSTATED: mark("It is now read with a credential, and nobody has said who may see it."),
    Doubt.NARROWED: mark("Fewer people may read it in its own service than before."),
    Doubt.OPENED: mark("A source that kept a part of it closed was taken out of VOUCH_SOURCES."),
    Doubt.RESTORED: mark("It comes from a backup, and may have been restricted since."),
}


def with_channels(mrkdwn: str) -> str:
    """Plain lines write a channel as slack:ID. Slack shows its name to those who may know it."""
    return re.sub(r"\bslack:([CG][A-Z0-9]+)\b", r"<#\1>", mrkdwn)


def as_mrkdwn(line: str, length: int = 1_500) -> str:
    return with_channels(escape(line, length))


def notice(line: str) -> list[Message]:
    return messages(as_mrkdwn(line), [section(as_mrkdwn(line))])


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
    if index.withheld_sources:
        lines.append(
            trn(
                "{count:,} source is withheld, so no answer uses it.",
                "{count:,} sources are withheld, so no answer uses them.",
                index.withheld_sources,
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
        audience=_spelled(each.channels) if each.channels else tr("all members"),
    )


def losing(channels: list[str]) -> str:
    """For a source that was added again without those channels, as a plain line."""
    return tr(
        "It is no longer used in {channels}. To use it in several channels, name them all at once.",
        channels=_spelled(channels),
    )


def _spelled(channels: list[str]) -> str:
    return ", ".join(f"slack:{id}" for id in channels)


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
    """What to call a source, as mrkdwn."""
    return as_mrkdwn(each.name, 200)


def channel_of(location: str) -> str | None:
    """The id of the channel that is this source, if it is one."""
    return location.removeprefix("slack:") if location.startswith("slack:") else None


def report(done: Report, names: int | None = None) -> list[str]:
    """Plain lines. `names` is the most files to name under each heading."""
    counts = _counts(done.added, done.changed, done.removed, done.unchanged, len(done.skipped))
    lines = [tr("Indexed in {seconds:.1f} s: {counts}.", seconds=done.seconds, counts=counts)]
    for each in done.sources:
        lines.append(f"{each.location}: {_totals(each)}")
        lines += [f"  {line}" for line in rights.unmatched(each.unmatched)]
        listed = {
            mark("skipped {file}"): _with_reasons(each.skipped),
            mark("read in part {file}"): _with_reasons(each.warned),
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
        audience=audience(each),
    )
    where = "" if channel_of(each.location) else f" ({escape(each.location, 500)})"
    lines = [f"*{name(each)}*{where}", f"{holds} {synced}{as_mrkdwn(last, 800)}"]
    lines += map(escape, rights.unmatched(each.report.unmatched) if each.report else ())
    if each.failing_since:
        lines.append(
            tr(":warning: It has been failing since {time}.", time=moment(each.failing_since))
        )
    if each.doubt or each.is_withheld:
        lines.append(f":warning: {escape(standing(each))}")
    if each.every:
        lines.append(tr("It syncs every {interval}.", interval=_interval(each.every)))
    return "\n".join(lines)


def standing(each: Source) -> str:
    """Why a source is withheld or its audience in doubt, as a plain line."""
    if not each.doubt or (each.doubt is Doubt.UPGRADED and each.is_withheld):
        return tr(
            "It is withheld until a sync works, since Vouch cannot tell that it is still open."
        )
    then = (
        tr("It is withheld until its audience is confirmed.")
        if each.is_withheld
        else tr("Its audience waits to be confirmed.")
    )
    return f"{tr(_DOUBTS[each.doubt])} {then}"


def withheld(sources: list[Source]) -> list[str]:
    """A plain line for each of them that is withheld."""
    return [f"{each.location}: {standing(each)}" for each in sources if each.is_withheld]


def _interval(seconds: int) -> str:
    units = (f"{seconds // size}{unit}" for unit, size in UNITS.items() if seconds % size == 0)
    return next(units, f"{seconds}s")


def caveats(each: Source) -> list[str]:
    """What an admin must know about a source that they add, as plain lines."""
    service = service_of(each.location)
    return [tr(service.caveat)] if service and service.caveat else []


def grant(each: Source) -> str:
    """A source and its audience, for the audit record."""
    others = "its own readers (mirror)" if each.mirror else "all members"
    return f"{each.location} for {', '.join(each.channels or [others])}"


def audience(each: Source) -> str:
    if each.mirror:
        return tr("whoever may open each document at the source")
    return channels(each.channels)


def channels(ids: list[str] | None) -> str:
    return tr("all members") if ids is None else ", ".join(f"<#{id}>" for id in ids)


def _with_reasons(files: Sequence[FileNote]) -> list[str]:
    return [f"{file.name}: {translated(file.reason)}" for file in files]


def _totals(each: SourceReport) -> str:
    if each.is_gone:
        return tr(
            "FAILED, and its documents are removed. {problem}",
            problem=translated(each.failure or ""),
        )
    if each.is_closed:
        return tr(
            "FAILED, and its documents are withheld. {problem}",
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
