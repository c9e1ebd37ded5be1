"""What the scripted model says when nothing is scripted: replies made from the prompt alone."""

import re

from graphs.text.citations import cited_in, disarmed
from graphs.word_rules.rules import small_talk
from infra.text.terms import keywords, share_found

GREETING = "Hello! How can I help?"
PROGRAM = "import math\n\nprint(math.sqrt(1764))"


def default_reply(call):
    if call.kind == "chat":
        return _chat(call)
    if call.kind in _DECISIONS:
        return _DECISIONS[call.kind](call.material)
    return _blank(call.schema)


def _question(material):
    message = material["message"]
    if material.get("conversation") and len(keywords(message)) <= 2:
        return f"{material['conversation'][-1]['message']} {message}"
    return message


def _cite(source, words):
    sentences = re.split(r"(?<=[.!?])\s+|\n+", source["text"].replace("`", ""))
    prose = [each for each in sentences if each.endswith((".", "!", "?"))] or sentences
    best = max(prose, key=lambda sentence: share_found(words, sentence))
    return f"{disarmed(best.strip())} [{source['number']}]"


def _vetting(material):
    words = keywords(material["query"])
    ratings = [
        {
            "number": page["number"],
            "topic": "on topic"
            if share_found(words, page["title"] + " " + page["text"])
            else "off topic",
            "official": False,
        }
        for page in material.get("pages", [])
    ]
    return {"about_the_present": False, "ratings": ratings}


def _verdict(material):
    found = share_found(keywords(material["evidence"]), material["answer"]) >= 1 / 2
    return {"reason": "", "correctness": "correct" if found else "wrong", "all_claims_cited": True}


def _chat(call):
    """It runs a program or searches the web if the words suggest it, and cites the best source."""
    material = call.material
    if call.offered == ["Readiness"] and not call.called:
        return [("Readiness", {"ready": True})]
    if "style" not in material:
        return GREETING
    message, question = material["message"], _question(material)
    if small_talk(message) or "joke" in message.lower():
        return GREETING
    earlier = material.get("already_decided", [])
    called = [*call.called, *(each["tool"] for each in earlier)]
    reports = [*earlier, *(each for each in call.results if isinstance(each, dict))]
    brought = [
        each if isinstance(each, int) else each["number"]
        for report in reports[-1:]
        for each in report.get("sources", [])
        if "decision" in report
    ]
    latest = [source for source in call.sources if source["number"] in brought]
    words = keywords(question[:2000])
    has_failed = any("reported an error" in source.get("standing", "") for source in latest)
    wants_code = re.search(r"\b(write|plot|chart|calculate|run)\b", message.lower())
    if "code" in call.offered and (
        (has_failed and called[-1] == "code") or (wants_code and not called)
    ):
        return [("code", {"code": PROGRAM + f"  # Try {len(called) + 1}." * bool(called)})]
    if latest:
        return _cite(latest[0], words)

    def fit(source):
        return share_found(words, " ".join(source.get(k, "") for k in ("title", "place", "text")))

    if (best := max(call.sources, key=fit, default=None)) and fit(best) > 1 / 2:
        return _cite(best, words)
    if "search" in call.offered and "search" not in called:
        return [("search", {"query": question, "reason_for_approver": "No source mentions it."})]
    return [("ask_a_person", {"why": "not found", "question": question})]


def _check(material):
    is_cited = bool(cited_in(material["reply"]))
    return {
        "problem": "",
        "support": "supported",
        "rests_on": "sources" if is_cited else "nothing",
        "answers": "all",
        "sensitive": False,
        "question": "" if small_talk(material["message"]) else _question(material)[:2000],
    }


def _blank(schema):
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return {name: _blank(field) for name, field in schema.get("properties", {}).items()}
    return {"string": "", "array": [], "boolean": True, "integer": 0, "number": 0}.get(
        schema.get("type")
    )


_DECISIONS = {"Check": _check, "Vetting": _vetting, "Verdict": _verdict}
