"""The tool that runs approved Python, in the first back end that proves itself here."""

import asyncio
import re
from collections.abc import Mapping
from copy import copy
from datetime import UTC, tzinfo
from typing import Self

import structlog

from infra import limits
from infra.approvals.results import CODE, RunResult
from infra.approvals.slots import Slots
from infra.approvals.tool import Output
from infra.approvals.types import ToolSpec
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.sandbox.backends import BACKENDS, Backend
from infra.sandbox.interpreter import Unavailable, guest_source
from infra.sandbox.runner import CHART_BACKEND, CHART_SETTINGS, run_program
from infra.sandbox.selftest import self_test
from infra.text.catalogue import mark

# A miss costs only time: matplotlib then lists the fonts itself.
_MAY_DRAW = re.compile(r"plot|seaborn|\.hist\b")

log = structlog.get_logger()


class CodeTool:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.spec = _spec(backend)
        self.slots = Slots(CODE, backend.settings.sandbox_concurrency)
        self._support = {CHART_BACKEND: guest_source("chart_backend").encode()}
        self._chart_settings: dict[str, bytes] = {}
        self._zone: tzinfo = UTC

    def in_zone(self, zone: tzinfo) -> Self:
        """The same tool and slots, for programs whose clock shows that zone's time."""
        local = copy(self)
        local._zone = zone
        return local

    async def run(self, text: str, files: Mapping[str, bytes]) -> Output:
        async with self.slots.held():
            support = self._support
            if "matplotlib" in self.backend.packages and _MAY_DRAW.search(text):
                support = support | await self._settings_for_charts()
            result, saved = await run_program(self.backend, text, files, support, self._zone)
        return Output(_as_text(result, saved), result.model_dump(mode="json"), saved, result.ok)

    async def _settings_for_charts(self) -> dict[str, bytes]:
        """Made once, by a program of ours, so that no approved program can affect the next."""
        if not self._chart_settings:
            _, saved = await run_program(self.backend, guest_source("chart_setup"), {}, {})
            self._chart_settings |= {f"{CHART_SETTINGS}/{name}": saved[name] for name in saved}
        return self._chart_settings


async def open_code_tool(settings: Settings) -> CodeTool | None:
    """None if running code is off or impossible. A back end chosen by name never falls back."""
    if settings.sandbox == "off":
        return None
    for name in BACKENDS if settings.sandbox == "auto" else [settings.sandbox]:
        try:
            return CodeTool(await _proven(name, settings))
        except Unavailable as reason:
            if settings.sandbox != "auto":
                raise VouchError(
                    f"VOUCH_SANDBOX is {name}, which does not work here. {reason} "
                    "Fix that, or set VOUCH_SANDBOX to auto or off."
                ) from reason
            log.info("sandbox_unavailable", backend=name, reason=str(reason))
    return None


async def diagnose(settings: Settings) -> dict[str, str | None]:
    """Why each back end fails here, or None where it works, in the order that `auto` tries."""

    async def problem_with(name: str) -> str | None:
        try:
            await _proven(name, settings)
        except Unavailable as reason:
            return str(reason)
        return None

    return dict(zip(BACKENDS, await asyncio.gather(*map(problem_with, BACKENDS)), strict=True))


async def _proven(name: str, settings: Settings) -> Backend:
    backend = await asyncio.to_thread(BACKENDS[name], settings)
    await self_test(backend)
    return backend


def _spec(backend: Backend) -> ToolSpec:
    settings = backend.settings
    allowance = mark(
        "{seconds:,} s, {memory:,} MB of memory, {disk:,} MB of disk and {output:,} KB of output",
        seconds=settings.sandbox_seconds,
        memory=settings.sandbox_memory_mb,
        disk=settings.sandbox_disk_mb,
        output=settings.sandbox_output_kb,
    )
    return ToolSpec(
        name=CODE,
        title=mark("Run Python code"),
        description=(
            f"Runs one program in {backend.language}, with no network and no standard input. "
            "Only what it prints is shown. Attached files are in the working folder, and up to "
            f"{limits.FILES_PER_RUN} files saved there are returned. Nothing is kept between runs, "
            f"and nothing can be installed. It gets {allowance}. {backend.abilities}"
        ),
        argument="code",
        max_length=limits.CODE_LENGTH,
        terms=(
            mark(
                "It runs in {what}, in a sandbox with no network and none of Vouch's "
                "files or secrets. It can read the files named here, and gets {limit}.",
                what=backend.language,
                limit=allowance,
            )
        ),
        multiline=True,
        for_chat=False,
    )


def _as_text(result: RunResult, saved: Mapping[str, bytes]) -> str:
    parts = [
        result.output.rstrip(),
        "Its imports failed, so the program was not run." if result.stage == "imports" else "",
        result.error.rstrip(),
        f"The program was stopped by {result.limit_note}." if result.limit else "",
        f"Saved: {', '.join(saved)}" if saved else "",
        f"Not collected: {', '.join(result.skipped_files)}" if result.skipped_files else "",
    ]
    return "\n\n".join(filter(None, parts)) or "The program printed nothing."
