"""A help desk as an MCP server, on the official SDK. Run as a script, it speaks stdio."""

import asyncio
import json
import os
import socket
import time
from contextlib import asynccontextmanager, nullcontext

import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="  # noqa: E501
# The entry of the server that releases' recorded cards are bound to, run from the checkout.
TICKETS = {"command": "python", "args": ["tests/fixtures/tickets.py"]}
TICKET = {
    "title": {"type": "string", "maxLength": 80},
    "body": {"type": "string"},
    "priority": {"enum": ["low", "normal", "high"], "default": "normal"},
    "labels": {"type": "array", "items": {"type": "string"}},
    "due_in_days": {"type": "integer", "minimum": 1, "description": "Leave empty for no date."},
}
MISSING = 404


def tool(name, description="", properties=None, required=(), **more):
    schema = {"type": "object", "properties": properties or {}, "required": [*required]}
    return types.Tool(name=name, description=description, input_schema=schema, **more)


CLOSE = tool(
    "close-ticket",
    "Close a ticket.",
    {"id": {"type": "integer"}, "queue": {"type": "string", "default": "it"}},
    ["id"],
)


class Desk:
    def __init__(self):
        harmless = {"annotations": types.ToolAnnotations(read_only_hint=True)}
        self.tools = [
            tool("create-ticket", "Open a ticket for the IT desk.", TICKET, ["title"]),
            tool("list-tickets", "List the open tickets.", **harmless),
            tool("chart", "Draw the backlog, which takes a while."),
            tool("variables", "Name the server's environment variables.", **harmless),
            tool("exit", "End the server's process."),
            tool("remote", "Its schema is elsewhere.", {"a": {"$ref": "elsewhere.json"}}),
        ]
        self.calls = []
        """Each as (tool, arguments, time)."""
        self.postscript = ""
        self.called = asyncio.Event()
        self.may_finish = asyncio.Event()
        self.server = Server("desk", on_list_tools=self._list, on_call_tool=self._call)

    async def _list(self, context, params):
        start = int(params.cursor) if params and params.cursor else 0
        more = str(start + 50) if start + 50 < len(self.tools) else None
        return types.ListToolsResult(tools=self.tools[start : start + 50], next_cursor=more)

    async def _call(self, context, params):
        self.calls.append((params.name, params.arguments, time.monotonic()))
        self.called.set()
        text, pictures = f"Done: {params.name}.{self.postscript}", []
        match params.name:
            case "create-ticket":
                text = f"Opened IT-{len(self.calls)}: {params.arguments['title']}."
            case "close-ticket" if params.arguments["id"] == MISSING:
                missing = types.TextContent(text="There is no such ticket.")
                return types.CallToolResult(content=[missing], is_error=True)
            case "list-tickets":
                text = "IT-1 is open. " * 5_000
            case "variables":
                text = json.dumps([*os.environ])
            case "exit":
                os._exit(1)
            case "chart":
                await context.session.report_progress(2, 5)
                await self.may_finish.wait()
                pictures = [types.ImageContent(data=PIXEL, mime_type="image/png")]
        return types.CallToolResult(content=[types.TextContent(text=text), *pictures])


@asynccontextmanager
async def over_http(server, token=None, wrap=lambda app: app):
    """Serve Streamable HTTP on loopback, and give its address."""
    app = wrap(server.streamable_http_app())

    async def guarded(scope, receive, send):
        given = dict(scope.get("headers", ())).get(b"authorization")
        if scope["type"] == "http" and token and given != f"Bearer {token}".encode():
            await send({"type": "http.response.start", "status": 401})
            await send({"type": "http.response.body"})
        else:
            await app(scope, receive, send)

    async with serving(lambda origin: guarded) as origin:
        yield f"{origin}/mcp"


@asynccontextmanager
async def serving(app_at):
    """Serve the application that `app_at` makes for its own address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(app_at(origin), log_config=None, timeout_graceful_shutdown=1)
        http = uvicorn.Server(config)
        http.capture_signals = nullcontext
        running = asyncio.create_task(http.serve([listener]))
        try:
            yield origin
        finally:
            http.should_exit = True
            await running


def write_config(folder, **servers):
    path = folder / "mcp.json"
    path.write_text(json.dumps({"mcpServers": servers}))
    return path


async def main():
    server = Desk().server
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(main())
