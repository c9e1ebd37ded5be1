"""The `mcpServers` file that other MCP clients read too, with a few keys of Vouch's own."""

import json
import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from infra.config.settings import Channels, Positive
from infra.errors import VouchError

CALL_SECONDS = 120
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


class OAuthConfig(BaseModel, frozen=True, hide_input_in_errors=True):
    """For a service at which Vouch cannot register itself, or that should be asked for less."""

    issuer: str | None = None
    client_id: str | None = Field(None, alias="clientId")
    client_secret: str | None = Field(None, alias="clientSecret", repr=False)
    scopes: list[Annotated[str, Field(pattern=r"^[!#-\[\]-~]+$")]] | None = None

    @model_validator(mode="after")
    def _says_who_gets_the_secret(self) -> Self:
        if self.client_id and not self.issuer:
            raise ValueError("give the issuer at which this clientId is registered")
        return self


class ServerConfig(BaseModel, frozen=True, hide_input_in_errors=True, coerce_numbers_to_str=True):
    command: str | None = None
    args: list[str] = Field([], repr=False)
    env: dict[str, str] = Field({}, repr=False)
    cwd: str | None = None
    url: str | None = Field(None, pattern="^https?://", repr=False)
    headers: dict[str, str] = Field({}, repr=False)
    transport: str = Field("", validation_alias=AliasChoices("type", "transport"))
    oauth: OAuthConfig | None = None

    account: str = Field("", max_length=200)
    """Whose account acts, in words for an approver."""
    hint: str = Field("", max_length=1_000)
    """What a model should know of the server, such as which repository it serves."""
    tools: list[str] = ["*"]
    channels: Channels | None = None
    grants: bool = True
    timeout_seconds: Positive = Field(CALL_SECONDS, alias="timeoutSeconds")
    concurrency: Positive | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_no_misspelt_limit(cls, entry: Any) -> Any:
        """Other clients' keys are ignored, but a limit that was ignored would open everything."""
        for key in entry if isinstance(entry, dict) else ():
            meant = get_close_matches(key.lower(), ("tools", "channels", "grants"), cutoff=0.8)
            if meant and key != meant[0]:
                raise ValueError(f"there is no key {key}: write {meant[0]}")
        return entry

    @field_validator("oauth", mode="before")
    @classmethod
    def _may_be_a_switch(cls, given: Any) -> Any:
        return ({} if given else None) if isinstance(given, bool) else given

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a command or a url")
        if self.transport == "sse":
            raise ValueError("the SSE transport is deprecated: use its Streamable HTTP address")
        return self

    @property
    def wants_sign_in(self) -> bool:
        """Other clients read `oauth` too, and a token in the headers comes before it."""
        has_token = "authorization" in map(str.lower, self.headers)
        return bool(self.url and self.oauth and not has_token)

    def lists(self, tool: str) -> bool:
        return "*" in self.tools or tool in self.tools


def read_config(path: Path) -> dict[str, ServerConfig]:
    """The servers that are not disabled, by the name that their actions begin with."""
    servers: dict[str, ServerConfig] = {}
    for given, entry in _entries(path).items():
        if isinstance(entry, dict) and entry.get("disabled"):
            continue
        name = re.sub(r"[^A-Za-z0-9_-]+", "-", given).strip("-")
        if not name or name in servers:
            raise VouchError(f"VOUCH_MCP_CONFIG: give {given!r} a name of its own, in A to Z.")
        try:
            servers[name] = ServerConfig.model_validate(_expanded(entry))
        except ValidationError as error:
            [first, *_] = error.errors()
            place = ".".join(map(str, (given, *first["loc"])))
            problem = first["msg"].removeprefix("Value error, ").rstrip(".")
            raise VouchError(f"VOUCH_MCP_CONFIG, at {place}: {problem}.") from None
    return servers


def _entries(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.expanduser().read_bytes())
    except OSError as error:
        raise VouchError(f"VOUCH_MCP_CONFIG: cannot read {path} ({error.strerror}).") from None
    except ValueError as error:
        raise VouchError(f"VOUCH_MCP_CONFIG: {path} is not JSON ({error}).") from None
    match content:
        case {"mcpServers": dict(entries)}:
            return entries
    raise VouchError(f"VOUCH_MCP_CONFIG: {path} has no object called mcpServers.")


def _expanded(value: Any) -> Any:
    match value:
        case str():
            return _VARIABLE.sub(_value_of, value)
        case list():
            return [_expanded(item) for item in value]
        case dict():
            return {key: _expanded(item) for key, item in value.items()}
    return value


def _value_of(reference: re.Match[str]) -> str:
    value = os.environ.get(reference[1]) or reference[2]
    if value is None:
        raise VouchError(f"VOUCH_MCP_CONFIG uses the variable {reference[1]}, which is not set.")
    return value
