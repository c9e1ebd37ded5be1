"""Read the settings from the environment and .env, and say what is wrong with them."""

import difflib
import io
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dotenv.parser import Binding, parse_stream
from pydantic import ValidationError

from infra.config.settings import ASKER, Settings, variable_of
from infra.errors import VouchError
from infra.limits import MEGABYTE
from infra.text.decoding import decode

VARIABLES = {variable_of(name): field for name, field in Settings.model_fields.items()}
DOTENV_BYTES = MEGABYTE
# `docker run --env-file` leaves straight quotes in place. Editors and chat programs curl them.
_QUOTES = ('""', "''", "“”", "‘’")


@dataclass(frozen=True)
class Problem:
    advice: str
    variables: frozenset[str]
    """Those that may not hold what the operator meant."""


def refuse(problems: Sequence[Problem]) -> None:
    if problems:
        raise VouchError("\n".join(problem.advice for problem in problems))


def load_settings() -> Settings:
    settings, problems = read_settings()
    refuse(problems)
    return settings


def read_settings() -> tuple[Settings, list[Problem]]:
    """The settings with defaults in place of bad values, and all that is wrong with them."""
    from_file, unreadable = read_dotenv(Path(".env"))
    _tidy_environment()
    added = {name: value for name, value in from_file.items() if not os.environ.get(name)}
    settings, invalid = parse_settings({**os.environ, **added})
    # Libraries such as LangSmith look in the environment. As bytes, in case the locale is ASCII.
    os.environb.update({name.encode(): value.encode() for name, value in added.items()})
    _restrain_libraries()
    return settings, unreadable + invalid


def _restrain_libraries() -> None:
    # With this and a client id, Bolt would ignore the bot token and wait for an OAuth install.
    os.environ.pop("SLACK_CLIENT_SECRET", None)
    # ONNX Runtime reports to its maker as it loads, before its API can say otherwise.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def _tidy_environment() -> None:
    """An empty variable counts as unset, for the libraries that read these as well."""
    for name in VARIABLES.keys() & os.environ.keys():
        if value := _unwrapped(os.environ.pop(name)):
            os.environ[name] = value


def read_dotenv(path: Path) -> tuple[dict[str, str], list[Problem]]:
    try:
        with path.open("rb") as file:
            content = file.read(DOTENV_BYTES + 1)
    except (FileNotFoundError, IsADirectoryError):
        return {}, []
    except OSError as error:
        return {}, [Problem(f"Cannot read {path}: {error.strerror}.", frozenset(VARIABLES))]
    if len(content) > DOTENV_BYTES:
        return {}, [Problem(f"{path} is over 1 MB. Is it the right file?", frozenset(VARIABLES))]

    values, problems = {}, []
    for line in parse_stream(io.StringIO(decode(content))):
        if line.error or (line.key and (line.value is None or not line.key.isidentifier())):
            problems.append(_malformed(line, path))
        elif line.key and (value := _unwrapped(line.value or "")):
            values[line.key] = value
    return values, problems


def _malformed(line: Binding, path: Path) -> Problem:
    """The line itself may hold a secret, so only its number and its variables are named."""
    text = line.original.string
    number = line.original.line + text.count("\n", 0, len(text) - len(text.lstrip()))
    names = _variables_in(text)
    which = f" ({names[0]})" if names else ""
    advice = f"Line {number} of {path}{which} is not NAME=value. Check its quotes."
    return Problem(advice, frozenset(names))


def _unwrapped(value: str) -> str:
    value = value.replace("\u200b", "").replace("\u00a0", " ").strip()
    return value[1:-1].strip() if value[:1] + value[1:][-1:] in _QUOTES else value


def parse_settings(environment: Mapping[str, str]) -> tuple[Settings, list[Problem]]:
    given = {name: environment[name] for name in VARIABLES if environment.get(name)}
    try:
        return Settings.model_validate(given), []
    except ValidationError as invalid:
        reasons = {str(error["loc"][0]): error["msg"] for error in invalid.errors()}
    problems = [
        Problem(
            f"{name}: {reason.removeprefix('Value error, ').rstrip('.')}. ({meaning_of(name)})",
            frozenset([name]),
        )
        for name, reason in reasons.items()
    ]
    valid = {name: value for name, value in given.items() if name not in reasons}
    return Settings.model_validate(valid), problems


def meaning_of(variable: str) -> str:
    return " ".join((VARIABLES[variable].description or "").split())


def misspellings(environment: Mapping[str, str]) -> list[str]:
    """A warning for each VOUCH_ variable that means nothing."""
    warnings = []
    for name in sorted(environment):
        if name.upper().startswith("VOUCH_") and name not in VARIABLES:
            [nearest] = difflib.get_close_matches(name.upper(), VARIABLES, n=1, cutoff=0)
            warnings.append(f"{name} is not a setting. Did you mean {nearest}?")
    return warnings


def problems_with_serving(settings: Settings) -> list[Problem]:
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
    return [Problem(advice, frozenset(_variables_in(advice))) for advice in problems]


def _variables_in(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text) if word in VARIABLES]
