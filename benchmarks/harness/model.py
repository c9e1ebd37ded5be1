"""The scripted model of the benchmarks. It gives the baseline and Vouch the same answers."""

import asyncio
import json
import random
import re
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
from tests.support.model.server import Call, Fault, ModelServer, Status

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
    match call.kind:
        case "chat" if call.offered:
            return _as_agent(call, message, tag)
        case "Grade":
            return json.dumps({"relevant": about_the_web(tag) not in message})
        case "chat":
            return _answer(message.partition("Context:\n")[2], tag)
    return None


def _as_agent(call: Call, message: str, tag: str) -> object:
    has_asked = call.called or "already_decided" in call.material
    results = [source for source in call.sources if source["kind"] != "document"]
    if calls := _desk_calls(message, tag):
        if not has_asked:
            return calls
        cited = f"it is done. [{results[-1]['number']}]" if results else "no ticket."
        return f"On {tag}: {cited}"
    is_secret = about_the_secret(tag) in message
    secrets = [source for source in call.sources if is_secret and SECRET in source["text"]]
    needs_web = is_secret or about_the_web(tag) in message
    if needs_web and not has_asked and "search" in call.offered:
        reason = secrets[0]["text"] if secrets else "No source mentions it."
        return [("search", {"query": about_the_web(tag), "reason_for_approver": reason})]
    for source in (secrets or results if needs_web else call.sources)[:1]:
        return f"{_answer(source['text'], tag)} [{source['number']}]"
    return [("ask_a_person", {"why": "not found"})]


def _desk_calls(message: str, tag: str) -> list[tuple[str, dict[str, object]]]:
    if for_a_ticket(tag) in message:
        return [("desk.create-ticket", {"title": f"Printer {tag}"})]
    tickets = re.findall(r"#(\d+)", message)
    return [("desk.close-ticket", {"id": int(each), "queue": tag}) for each in tickets]


def _answer(context: str, tag: str) -> str:
    paragraphs = (line for line in context.splitlines() if line and not line.startswith("#"))
    return f"On {tag}: {next(paragraphs, 'I do not know.')}"
