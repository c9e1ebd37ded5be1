"""A scripted OpenAI-compatible server, for tests and benchmarks.

A request's kind is the name of its JSON schema, "chat" without one, or "embeddings". Each kind
takes its scripted replies in order, and then falls back on `defaults`. It refuses
what OpenAI would, and given a profile from `profiles`, what that server would.
"""

import asyncio
import json
import re
import zlib
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from aiohttp import web

from tests.support.model import responses
from tests.support.model.defaults import default_reply
from tests.support.model.profiles import Profile, Refused

DIMENSIONS = 64
_TOKEN = re.compile(r"[A-Za-z]{1,6}|\d{1,3}|[^\w\s]{1,2}|\S")


@dataclass(frozen=True)
class Status:
    """An HTTP error. It asks for no pause before the next try unless told to."""

    code: int
    retry_after: int | None = 0
    param: str | None = None


class Fault:
    HANG = object()
    REFUSAL = object()
    CUT_OFF = object()
    TOO_LONG = object()
    NOT_JSON = object()


@dataclass
class Call:
    kind: str
    body: dict
    headers: dict
    """A request to the Responses API is held as Chat Completions would have had it."""

    @cached_property
    def schema(self):
        return _schema_in(self.body)

    @cached_property
    def material(self):
        """The JSON that a step gave the model, or else the first user message as `message`."""
        text = next(_text(each) for each in self.body["messages"] if each["role"] == "user")
        with suppress(ValueError):
            # Pictures' names may follow it.
            if isinstance(material := json.JSONDecoder().raw_decode(text)[0], dict):
                return material
        return {"message": text}

    @cached_property
    def results(self):
        """What the model's calls brought: a report, or the sentence that refused the call."""
        texts = (_text(each) for each in self.body["messages"] if each["role"] == "tool")
        return [json.loads(text) if text.startswith("{") else text for text in texts]

    @cached_property
    def sources(self):
        """All that the prompt shows, in its order."""
        parts = [self.material, *(each for each in self.results if isinstance(each, dict))]
        return [source for part in parts for source in part.get("sources", [])]

    @property
    def offered(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    @property
    def called(self):
        """The names of the functions that the model has called so far."""
        calls = (call for each in self.body["messages"] for call in each.get("tool_calls", []))
        return [call["function"]["name"] for call in calls]

    @property
    def text(self):
        return "\n".join(map(_text, self.body["messages"]))

    @property
    def tokens(self):
        return len(_TOKEN.findall(self.text))


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def _schema_in(body):
    """The schema that is asked for: in JSON mode, the one that ends the system message."""
    match body.get("response_format"):
        case {"json_schema": wanted}:
            return {"title": wanted["name"], **wanted["schema"]}
        case {"type": "json_object"}:
            return json.loads(_text(body["messages"][0]).rpartition("\n")[2])
    return {}


class ModelServer:
    def __init__(self, *, latency=0.0, chunk_length=24, chunk_pause=0.0, port=0, profile=None):
        self.profile = profile or Profile()
        self.refusals = []
        self.latency = latency
        self.chunk_length = chunk_length
        self.chunk_pause = chunk_pause
        self._port = port
        self.calls = []
        self._scripts = defaultdict(deque)
        self._always = {}
        self._held = set()
        self._changed = asyncio.Event()

    async def __aenter__(self):
        app = web.Application(client_max_size=64 * 1024**2)
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_post("/v1/responses", self._complete)
        app.router.add_post("/v1/embeddings", self._embed)
        app.router.add_get("/v1/models", self._list_models)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def script(self, kind, *replies):
        """Queue replies of these sorts, or functions from the Call to one.

        A dict is laid over the default's fields. A string is the raw content. A list holds tool
        calls as (name, arguments). A Status or a Fault is a failure.
        """
        self._scripts[kind].extend(replies)

    def always(self, kind, reply):
        """Reply so once the script has run out. The kind "*" is any; None restores the default."""
        self._always[kind] = reply

    def hold(self, kind="*"):
        """Log requests of this kind, and answer none until `release`."""
        self._held.add(kind)

    def release(self):
        self._held.clear()
        self._notify()

    def of(self, kind):
        return [call for call in self.calls if call.kind == kind]

    async def wait_for(self, kind="*", count=1):
        async with asyncio.timeout(60):
            await self._until(lambda: len(self.calls if kind == "*" else self.of(kind)) >= count)

    def _notify(self):
        self._changed.set()
        self._changed = asyncio.Event()

    async def _until(self, condition):
        while not condition():
            await self._changed.wait()

    async def _take(self, request, kind, body):
        call = Call(kind, body, dict(request.headers))
        self.calls.append(call)
        self._notify()
        await self._until(lambda: not self._held & {kind, "*"})
        await asyncio.sleep(self.latency)
        script = self._scripts[kind]
        reply = script.popleft() if script else self._always.get(kind, self._always.get("*"))
        reply = reply(call) if callable(reply) else reply
        if reply is Fault.HANG:
            await self._until(lambda: False)
        return call, reply

    async def _list_models(self, _):
        return web.json_response(
            {"object": "list", "data": [{"id": "scripted", "object": "model"}]}
        )

    async def _embed(self, request):
        body = await request.json()
        _, reply = await self._take(request, "embeddings", body)
        if isinstance(reply, Status):
            return _error(reply)
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        data = [
            {"object": "embedding", "index": index, "embedding": _vector(str(text))}
            for index, text in enumerate(texts)
        ]
        usage = {"prompt_tokens": len(texts), "total_tokens": len(texts)}
        return web.json_response(
            {"object": "list", "data": data, "model": body["model"], "usage": usage}
        )

    async def _complete(self, request):
        body = await request.json()
        on_responses = request.path.endswith("/responses")
        body = responses.as_chat_request(body) if on_responses else body
        try:
            self.profile.check(body, on_responses)
        except Refused as refusal:
            self.refusals.append(refusal.error["message"])
            return web.json_response({"error": refusal.error}, status=refusal.status)
        call, reply = await self._take(request, _schema_in(body).get("title", "chat"), body)
        if isinstance(reply, Status):
            return _error(reply)
        if reply is Fault.NOT_JSON:
            return web.Response(text="<html>Sign in</html>", content_type="text/html")
        message, finish = _message(call, reply)
        self.profile.annotate(message, call)
        read = min(call.tokens, self.profile.context_tokens)
        written = len(json.dumps(message)) // 4
        usage = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        }
        if on_responses:
            response = responses.as_response(body["model"], message, finish, usage)
            if not body.get("stream"):
                return web.json_response(response)
            events = responses.as_events(response, self.chunk_length, ends=bool(finish))
            return await self._send(request, events)
        head = {"id": "chatcmpl-scripted", "created": 0, "model": body["model"]}
        if body.get("stream"):
            wants_usage = body.get("stream_options", {}).get("include_usage")
            return await self._stream(request, head, message, finish, wants_usage and usage)
        choice = {"index": 0, "message": message, "finish_reason": finish or "stop"}
        return web.json_response(
            {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
        )

    async def _stream(self, request, head, message, finish, usage):
        def event(choices, **more):
            chunk = {**head, "object": "chat.completion.chunk", "choices": choices, **more}
            return f"data: {json.dumps(chunk)}\n\n".encode()

        def delta(fields, finish=None):
            so_far = {"usage": usage} if usage and self.profile.has_running_totals else {}
            return event([{"index": 0, "delta": fields, "finish_reason": finish}], **so_far)

        text, step = message["content"] or "", self.chunk_length
        events = [delta({**message, "content": ""})]
        events += [delta({"content": text[at : at + step]}) for at in range(0, len(text), step)]
        if finish:
            events += [delta({}, finish), *[event([], usage=usage)] * bool(usage)]
            events.append(b"data: [DONE]\n\n")
        return await self._send(request, events)

    async def _send(self, request, events):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with suppress(ConnectionError):
            await response.prepare(request)
            for data in events if self.chunk_pause else [b"".join(events)]:
                await response.write(data)
                await asyncio.sleep(self.chunk_pause)
        return response


def _message(call, reply):
    message = {"role": "assistant", "content": None}
    if reply is Fault.REFUSAL:
        return {**message, "refusal": "I can't help with that."}, "stop"
    if reply is Fault.CUT_OFF or reply is Fault.TOO_LONG:
        whole = _message(call, None)[0]["content"] or ""
        finish = "length" if reply is Fault.TOO_LONG else None
        return {**message, "content": whole[: len(whole) // 2]}, finish
    if reply is None:
        reply = default_reply(call)
    elif isinstance(reply, dict):
        reply = default_reply(call) | reply
    if not isinstance(reply, list):
        text = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
        return {**message, "content": text}, "stop"
    calls = [
        {
            "index": index,
            "id": f"call_{index}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": args if isinstance(args, str) else json.dumps(args),
            },
        }
        for index, (name, args) in enumerate(reply)
    ]
    return {**message, "tool_calls": calls}, "tool_calls"


def _error(status):
    headers = {} if status.retry_after is None else {"Retry-After": str(status.retry_after)}
    error = {
        "param": status.param,
        "message": "A scripted failure, with a secret: sk-leak",
        "type": "scripted",
    }
    return web.json_response({"error": error}, status=status.code, headers=headers)


def _vector(text):
    """Texts that share words come out close."""
    vector = [1e-3] * DIMENSIONS
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    length = sum(value * value for value in vector) ** 0.5
    return [value / length for value in vector]
