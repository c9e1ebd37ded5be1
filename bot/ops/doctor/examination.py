"""Run every check at once, and turn whatever happens into a finding."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.ops.doctor.checks import DIAGNOSTICS
from bot.ops.doctor.diagnostic import Diagnostic, NotChecked
from infra.config.environment import Problem, problems_with_serving
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.telemetry.redaction import Redactor

PATIENCE_SECONDS = 45


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: Literal["ok", "warning", "skipped", "FAILED"]
    text: str


async def examine(settings: Settings, problems: Sequence[Problem]) -> list[Finding]:
    doubtful = {variable for problem in problems for variable in problem.variables}
    # An invalid variable has been reported, and is not also missing.
    missing = [p for p in problems_with_serving(settings) if not p.variables & doubtful]
    findings = [Finding("Settings", "FAILED", p.advice) for p in [*problems, *missing]]
    checked = await asyncio.gather(*(_finding(check, settings, doubtful) for check in DIAGNOSTICS))
    return [*(findings or [Finding("Settings", "ok", "All valid.")]), *checked]


async def _finding(check: Diagnostic, settings: Settings, doubtful: set[str]) -> Finding:
    # The default in place of a mistyped address would send a key to the wrong server.
    if invalid := [variable for variable in check.variables if variable in doubtful]:
        return Finding(check.subject, "skipped", f"Mend {invalid[0]} first.")
    advice = f"Check {', '.join(check.variables)}."
    running = asyncio.ensure_future(check.run(settings))
    if not (await asyncio.wait([running], timeout=PATIENCE_SECONDS))[0]:
        running.cancel()
        waited = f"No result within {PATIENCE_SECONDS} seconds. After a first download, run again."
        return Finding(check.subject, "FAILED", f"{waited} {advice}")
    try:
        return Finding(check.subject, "ok", running.result())
    except NotChecked as reason:
        return Finding(check.subject, "skipped", str(reason))
    except Exception as error:
        text = str(error) if isinstance(error, VouchError) else f"{type(error).__name__}."
        text = Redactor(settings)(text)
        names_one = any(variable in text for variable in check.variables)
        return Finding(check.subject, "FAILED", text if names_one else f"{text} {advice}")
