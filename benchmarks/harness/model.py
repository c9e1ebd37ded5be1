"""The scripted model of the benchmarks. It gives the baseline and Vouch the same answers."""

import asyncio
import json
import random
from collections import Counter
from collections.abc import Callable
from typing import Any

from aiohttp import web

from benchmarks.harness.documents import (
    SECRET,
    about_the_secret,
    about_the_web,
    for_a_ticket,
    tag_in,
)
from tests.support.model_server import Call, Fault, ModelServer, Status

_SLOW_SECONDS = 2.5
_FAULTS = {
    "model hangs": Fault.HANG,
    "model stops midway": Fault.CUT_OFF,
    "model answers 429": Status(429, retry_after=1),
    "model answers 500": Status(500),
}


class Model(ModelServer):
    """Every completion takes `latency` seconds. Embeddings take none, and no call is kept."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.replies: dict[str, Callable[[Call], object]] = {}
        self.fault_rate = 0.0
        self.dice = random.Random(0)
        self.faults: Counter[str] = Counter()

    async def _take(self, request: web.Request, kind: str, body: Any) -> tuple[Call, Any]:
        call = Call(kind, body, {})
        if kind == "embeddings":
            return call, None
        await asyncio.sleep(self.latency)
        if self.dice.random() < self.fault_rate:
            self.faults["model is slow"] += 1
            await asyncio.sleep(self.dice.uniform(0, _SLOW_SECONDS))
        if self.dice.random() >= self.fault_rate:
            return call, self.replies.get(kind, _reply)(call)
        name = self.dice.choice([*_FAULTS])
        self.faults[name] += 1
        if _FAULTS[name] is Fault.HANG:
            await asyncio.Future()
        # A plain completion has no finish signal to lack, so it would be taken as whole.
        is_whole = _FAULTS[name] is Fault.CUT_OFF and not body.get("stream")
        return call, Fault.TOO_LONG if is_whole else _FAULTS[name]


def _reply(call: Call) -> object:
    """None leaves it to the server's defaults."""
    message = call.material.get("message", "")
    tag = tag_in(message) or ""
    needs_web = about_the_web(tag) in message
    wants_ticket = for_a_ticket(tag) in message
    match call.kind:
        case "Route" if wants_ticket:
            return json.dumps({"to": "chat", "question": message, "ask_back": ""})
        case "chat" if wants_ticket:
            return _ticketing(call, tag)
        case "Route":
            return json.dumps({"to": "research", "question": message, "ask_back": ""})
        case "Attempt":
            sources = call.material.get("sources", [])
            if about_the_secret(tag) in message:
                secret = next((each for each in sources if SECRET in each["text"]), None)
                part = {"coverage": "partly", "missing": "The date."} if secret else {}
                return json.dumps(_attempt(secret, tag) | part | {"web_query": about_the_web(tag)})
            useful = [each for each in sources if not needs_web or each["kind"] != "document"]
            return json.dumps(_attempt(useful[0] if useful else None, tag))
        case "Grade":
            return json.dumps({"relevant": not needs_web})
        case "chat":
            return _answer(message.partition("Context:\n")[2], tag)
    return None


def _ticketing(call: Call, tag: str) -> object:
    results = [each["content"] for each in call.body["messages"] if each["role"] == "tool"]
    if not results:
        return [("desk.create-ticket", {"title": f"Printer {tag}"})]
    return f"On {tag}: it is open. [1]" if '"number"' in results[-1] else f"On {tag}: no ticket."


def _attempt(source: dict[str, Any] | None, tag: str) -> dict[str, Any]:
    return {
        "relevant": [source["number"]] if source else [],
        "coverage": "enough" if source else "none",
        "answer": f"{_answer(source['text'], tag)} [{source['number']}]" if source else "",
        "missing": "" if source else "No source mentions it.",
        "other_words": "",
        "web_query": "" if source else about_the_web(tag),
    }


def _answer(context: str, tag: str) -> str:
    paragraphs = (line for line in context.splitlines() if line and not line.startswith("#"))
    return f"On {tag}: {next(paragraphs, 'I do not know.')}"
