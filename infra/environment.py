"""Read the settings from the environment and .env, and say what is wrong with them."""

import difflib
import io
import os
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream
from pydantic import ValidationError

from infra.decoding import decode
from infra.errors import VouchError
from infra.settings import ASKER, Settings, variable_of

VARIABLES = {variable_of(name): field for name, field in Settings.model_fields.items()}
_LARGEST_FILE = 1024 * 1024


def load_settings() -> Settings:
    apply_dotenv()
    settings, problems = parse_settings(os.environ)
    if problems:
        raise VouchError("\n".join(problems))
    return settings


def apply_dotenv(path: Path = Path(".env")) -> None:
    """Into the environment, where libraries such as LangSmith look too. What is set there wins."""
    for name, value in read_dotenv(path).items():
        if value and not os.environ.get(name):
            os.environ[name] = value
    # An empty variable counts as unset, for the libraries that read these as well.
    for name in VARIABLES.keys() & os.environ.keys():
        if not os.environ[name].strip():
            del os.environ[name]


def read_dotenv(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise VouchError(f"{path} is over 1 MB. Is it the right file?")
        text = decode(path.read_bytes())
    except OSError as error:
        raise VouchError(f"Cannot read {path}: {error.strerror}.") from error
    values = {}
    for line in parse_stream(io.StringIO(text)):
        if line.error or (line.key and line.value is None):
            # The line itself may hold a secret.
            blank = len(line.original.string) - len(line.original.string.lstrip())
            number = line.original.line + line.original.string.count("\n", 0, blank)
            raise VouchError(f"Line {number} of {path} is not NAME=value. Check its quotes.")
        if line.key and line.value is not None:
            values[line.key] = _without_curly_quotes(line.value)
    return values


def _without_curly_quotes(value: str) -> str:
    """Editors and chat programs put these in place of straight ones."""
    return value[1:-1] if value[:1] + value[-1:] in ("“”", "‘’") else value


def parse_settings(environment: Mapping[str, str]) -> tuple[Settings, list[str]]:
    """The settings with defaults in place of bad values, and a sentence on each bad value."""
    given = {name: value for name in VARIABLES if (value := environment.get(name, "").strip())}
    try:
        return Settings.model_validate(given), []
    except ValidationError as invalid:
        reasons = {str(error["loc"][0]): error["msg"] for error in invalid.errors()}
    problems = [
        f"{name}: {reason.removeprefix('Value error, ').rstrip('.')}. "
        f"({' '.join((VARIABLES[name].description or '').split())})"
        for name, reason in reasons.items()
    ]
    valid = {name: value for name, value in given.items() if name not in reasons}
    return Settings.model_validate(valid), problems


def misspellings(environment: Mapping[str, str]) -> list[str]:
    """A warning for each VOUCH_ variable that means nothing."""
    warnings = []
    for name in sorted(environment):
        if name.upper().startswith("VOUCH_") and name not in VARIABLES:
            [nearest] = difflib.get_close_matches(name.upper(), VARIABLES, n=1, cutoff=0)
            warnings.append(f"{name} is not a setting. Did you mean {nearest}?")
    return warnings


def problems_with_serving(settings: Settings) -> list[str]:
    """What `vouch serve` needs beyond valid values."""
    problems = []
    if not settings.slack_bot_token:
        problems.append(
            "SLACK_BOT_TOKEN is not set. Create the app with `vouch manifest`, install it, and "
            "copy the Bot User OAuth Token. To try Vouch without Slack, run `vouch demo`."
        )
    if not (settings.slack_app_token or settings.slack_signing_secret):
        problems.append(
            "Neither SLACK_APP_TOKEN nor SLACK_SIGNING_SECRET is set. Set the first for Socket "
            "Mode, or the second to receive Slack's requests over HTTP."
        )
    if not settings.approvers:
        problems.append(
            "VOUCH_APPROVERS is empty, so nobody could approve anything. List user or group ids, "
            "such as U012ABCDE,S012ABCDE, or write asker to let people approve their own requests."
        )
    elif settings.approvers == (ASKER,) and not settings.self_approval:
        problems.append(
            "VOUCH_APPROVERS is only asker, while VOUCH_SELF_APPROVAL is false, so nobody could "
            "approve anything. Add a user or a group."
        )
    return problems
