"""What Vouch makes of a tool that a server lists. All that the server says is untrusted."""

import hashlib
import json
import re

from mcp import types

from infra.approvals.schema import Schema, as_json
from infra.approvals.types import ToolSpec
from infra.config.settings import TOOL_NAME
from infra.text import clean, shorten, storable_json
from infra.text.catalogue import mark
from infra.tools.mcp.config import ServerConfig

DESCRIPTION_LENGTH = 1_000
SCHEMA_LENGTH = 50_000
_TERMS = mark("The MCP server {server} gets these arguments. It acts as {account}, whoever asked.")
_TERMS_WITHOUT_ACCOUNT = mark(
    "The MCP server {server} gets these arguments. It acts with the account that the operator "
    "gave it, whoever asked."
)
_OWN_TERMS = mark("The MCP server {server} gets these arguments.")


def version_of(tool: types.Tool, config: ServerConfig, *, personal: bool) -> str:
    """A digest of the tool's definition, and of which server it is and how Vouch signs in."""
    definition = [
        config.model_dump(include={"command", "args", "env", "cwd", "url", "headers", "account"}),
        tool.model_dump(mode="json", exclude={"icons", "meta"}, exclude_none=True),
        *(["personal"] if personal else []),
    ]
    return hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()


def spec_of(
    tool: types.Tool, server: str, config: ServerConfig, *, needs_card: bool, personal: bool
) -> ToolSpec:
    """Raises ValueError with the reason if the tool cannot be used. Its hints count for nothing."""
    if not re.fullmatch(TOOL_NAME, tool.name):
        raise ValueError("its name is not valid")
    if tool.execution and tool.execution.task_support == "required":
        raise ValueError("it runs only as an MCP task")
    if len(as_json(tool.input_schema)) > SCHEMA_LENGTH:
        raise ValueError(f"its schema has more than {SCHEMA_LENGTH:,} characters")
    schema = Schema(storable_json(tool.input_schema))
    schema.check()
    terms = _OWN_TERMS if personal else _TERMS if config.account else _TERMS_WITHOUT_ACCOUNT
    return ToolSpec(
        name=f"{server}.{tool.name}",
        title=mark("Run {server}.{tool}", server=server, tool=tool.name),
        description=shorten(clean(tool.description or tool.title or ""), DESCRIPTION_LENGTH),
        terms=mark(terms, server=server, account=config.account),
        parameters=schema.root,
        version=version_of(tool, config, personal=personal),
        server=server,
        hint=config.hint,
        channels=None if config.channels is None else list(config.channels),
        needs_card=needs_card,
        grantable=config.grants,
        personal=personal,
        leaves_company=bool(config.url),
    )


def sign_in_spec(server: str, config: ServerConfig) -> ToolSpec:
    """Stands for all of a server's tools until the asker has connected their account."""
    return ToolSpec(
        name=f"{server}.connect_account",
        title=mark("Connect your {server} account", server=server),
        description=(
            f"Use the asker's own {server} account. Call this alone, as soon as the request needs "
            f"{server}: its tools are offered afterwards."
        ),
        terms="",
        parameters={"type": "object", "properties": {}},
        server=server,
        hint=config.hint,
        channels=None if config.channels is None else list(config.channels),
        personal=True,
        signs_in=True,
        repeatable=True,
    )
