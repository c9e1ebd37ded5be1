"""vouch doctor"""

import asyncio
import logging
import os
import sys
import textwrap

from bot.cli.terminal import say
from bot.ops.doctor.examination import Finding, examine
from infra.config.environment import misspellings, read_settings
from infra.telemetry.logs import configure_logs
from infra.telemetry.redaction import Redactor

_TEXT_COLUMN = 19


def doctor() -> None:
    """Unlike the other commands, this one runs with invalid settings too."""
    settings, problems = read_settings()
    configure_logs(settings)
    logging.disable()
    redact = Redactor(settings)

    async def report() -> None:
        findings = [Finding("Settings", "warning", text) for text in misspellings(os.environ)]
        findings += await examine(settings, problems)
        for finding in findings:
            text = textwrap.indent(redact(finding.text), " " * _TEXT_COLUMN).lstrip()
            heading = f"{finding.verdict:8} {finding.subject}".ljust(_TEXT_COLUMN)
            say(heading + text, bold=finding.verdict == "FAILED")
        failures = sum(finding.verdict == "FAILED" for finding in findings)
        say(f"\nProblems to mend: {failures}." if failures else "\nReady for `vouch serve`.")
        sys.stdout.flush()
        # A check that ran out of time may still hold a thread, which a normal exit would await.
        os._exit(1 if failures else 0)

    asyncio.run(report())
