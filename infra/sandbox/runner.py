"""One run, from the bot's side: start a supervisor, send it the job, and read its report."""

import asyncio
import marshal
import os
import re
import signal
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from subprocess import PIPE
from typing import get_args

from infra.approvals.results import Limit, RunResult
from infra.approvals.tool import ToolFailure
from infra.limits import FILES_PER_RUN, MEGABYTE
from infra.sandbox.backends import Backend
from infra.sandbox.filenames import safe_name, safely_named
from infra.sandbox.guest.scratch import BLOCK, PROGRAM, WORK
from infra.sandbox.program import imports_of
from infra.text import storable
from infra.text.catalogue import mark

Records = Mapping[str, Mapping[str, bytes]]

CHART_SETTINGS = "matplotlib"
CHART_BACKEND = "lib/sandbox_charts.py"
# The supervisor keeps the time limit. These are for one that has hung.
_REPORT_SECONDS = 60
_CLEAN_UP_SECONDS = 5
# The kernel refuses some things rather than ending the program, which then fails in its own words.
_SYMPTOMS: dict[Limit, str] = {
    "memory": r"MemoryError|\[Errno 12\]|failed to map segment|bad_alloc|[Mm]emory allocation"
    r"|can't start new thread",
    "disk": r"\[Errno 2[78]\]|disk write limit",
    "processes": r"BlockingIOError: \[Errno 11\] Resource|SemLock\([\s\S]*PermissionError",
}
# Every Python that the sandbox may use reads this one.
_MARSHAL_VERSION = 4
_ZONES = Path("/usr/share/zoneinfo")
_RECORD_HEAD = re.compile(rb"([a-z]+)\0([^\0]*)\0(\d{1,12})\0")


async def run_program(
    backend: Backend,
    code: str,
    attachments: Mapping[str, bytes],
    support: Mapping[str, bytes],
    zone: tzinfo = UTC,
) -> tuple[RunResult, dict[str, bytes]]:
    """How it went, and the files that it saved. `support` lies beside the working folder."""
    started = time.monotonic()
    settings, scratch = backend.settings, backend.scratch_folder()
    attachments = safely_named(attachments)
    files = {f"{WORK}/{name}": content for name, content in attachments.items()}
    files |= {**support, PROGRAM: code.encode(errors="replace")}
    job = backend.confinement() | {
        "code": code,
        "imports": imports_of(code),
        "files": files,
        "scratch": scratch,
        "seconds": settings.sandbox_seconds,
        "memory_bytes": settings.sandbox_memory_mb * MEGABYTE,
        "processes": settings.sandbox_processes,
        "output_bytes": settings.sandbox_output_kb * 1024,
        "disk_bytes": settings.sandbox_disk_mb * MEGABYTE,
        "max_files": FILES_PER_RUN,
    }
    command = backend.command(given_bytes=sum(len(content) + BLOCK for content in files.values()))
    records = await _supervise(backend, command, _environment(backend, scratch, zone), job)
    result = _result(backend, records, scratch, time.monotonic() - started)
    if result.limit == "disk":
        return result, {}  # What was being written is cut short.
    saved = {name: data for name, data in records["file"].items() if attachments.get(name) != data}
    return result, safely_named(saved)


def _environment(backend: Backend, scratch: str, zone: tzinfo) -> dict[str, str]:
    return {
        "PATH": f"{backend.interpreter.executable.parent}:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "TZ": _tz_variable(zone),
        "USER": "sandbox",
        "HOME": f"{scratch}/tmp",
        "TMPDIR": f"{scratch}/tmp",
        "MPLCONFIGDIR": f"{scratch}/{CHART_SETTINGS}",
        "MPLBACKEND": f"module://{Path(CHART_BACKEND).stem}",
        # Left alone, these take a thread, or reserve memory, for each of the machine's cores.
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        "MKL_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "1",
        "TOKIO_WORKER_THREADS": "2",
    }


def _tz_variable(zone: tzinfo) -> str:
    """Its name brings its summer time too, but means UTC on a machine without that zone's file."""
    if re.fullmatch(r"[\w+-]+(/[\w+-]+)*", name := str(zone)) and (_ZONES / name).is_file():
        return name
    offset = f"{datetime.now(zone):%z}"
    # POSIX counts westwards.
    return f"<{offset}>{'-' if offset[0] == '+' else '+'}{offset[1:3]}:{offset[3:5]}"


async def _supervise(
    backend: Backend, command: list[str], env: dict[str, str], job: dict[str, object]
) -> Records:
    try:
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env, cwd="/", start_new_session=True
        )
    except OSError as error:
        raise ToolFailure("The sandbox could not start ({error}).", error=error.strerror) from error
    assert process.stdin
    assert process.stdout
    assert process.stderr
    # Standard input then stays open: its closing tells the supervisor that the bot has left.
    _send(process.stdin, backend.interpreter.supervisor)
    _send(process.stdin, marshal.dumps(job, _MARSHAL_VERSION))
    answer = asyncio.gather(process.stdout.read(), process.stderr.read(), process.wait())
    try:
        await asyncio.wait([answer], timeout=backend.settings.sandbox_seconds + _REPORT_SECONDS)
    finally:
        if not answer.done():
            if not process.stdin.is_closing():
                process.stdin.transport.abort()
            await asyncio.wait([answer], timeout=_CLEAN_UP_SECONDS)
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    report, complaint, _ = await answer
    records = _parse(report)
    if "status" not in records["fact"]:
        reason = _text(complaint).strip().rpartition("\n")[2] or mark("It ended without a report.")
        raise ToolFailure("The sandbox failed. {problem}", problem=reason)
    return records


def _send(pipe: asyncio.StreamWriter, part: bytes) -> None:
    """The job holds every attachment, so only the pipe's own buffer may keep a copy of it."""
    pipe.write(b"%d\n" % len(part))
    pipe.write(part)


def _parse(report: bytes) -> Records:
    records: dict[str, dict[str, bytes]] = defaultdict(dict)
    position = 0
    while head := _RECORD_HEAD.match(report, position):
        position = head.end() + int(head[3])
        if position <= len(report):
            records[head[1].decode()][_text(head[2])] = report[head.end() : position]
    return records


def _result(backend: Backend, records: Records, scratch: str, seconds: float) -> RunResult:
    facts = {name: _text(fact) for name, fact in records["fact"].items()}
    status = int(facts["status"])
    error = _text(records["printed"]["stderr"])
    for folder in (*sorted(backend.interpreter.module_path, key=len, reverse=True), scratch):
        error = error.replace(f"{folder}/", "")
    limit = next((each for each in get_args(Limit) if each == facts["limit"]), None)
    if status and not limit:
        last_frame = error.rpartition('  File "')[2]
        limit = next((each for each in _SYMPTOMS if re.search(_SYMPTOMS[each], last_frame)), None)
    if not limit and status < 0:
        error += f"The program was ended by a signal: {signal.strsignal(-status)}.\n"
    elif not limit and status and not error.strip():
        error = f"The program exited with status {status}.\n"
    return RunResult(
        ok=not status and not limit,
        # Imports that only ran into a limit are not missing.
        stage="imports" if facts["stage"] == "imports" and not limit else "program",
        output=_text(records["printed"]["stdout"]),
        error=error,
        limit=limit,
        limit_note=_limit_note(backend, limit) if limit else "",
        skipped_files=[f"{safe_name(n)} ({_text(why)})" for n, why in records["skipped"].items()],
        seconds=round(seconds, 3),
    )


def _limit_note(backend: Backend, limit: Limit) -> str:
    settings = backend.settings
    unit = mark("second") if settings.sandbox_seconds == 1 else mark("seconds")
    return {
        "time": mark(
            "the time limit of {count:,} {what}", count=settings.sandbox_seconds, what=unit
        ),
        "memory": mark("the memory limit of {count:,} MB", count=settings.sandbox_memory_mb),
        "processes": backend.process_limit,
        "output": mark("the output limit of {count:,} KB", count=settings.sandbox_output_kb),
        "disk": mark("the disk limit of {count:,} MB", count=settings.sandbox_disk_mb),
    }[limit]


def _text(data: bytes) -> str:
    return storable(data.decode(errors="replace"))
