"""What the scripted model says when nothing is scripted: replies made from the prompt alone."""

import json
import re

from graphs.citations import disarmed
from infra.text.terms import keywords, share_found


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


def _route(material):
    message = material["message"].lower()
    to = "research"
    if re.search(r"\b(write|plot|chart|calculate)\b", message):
        to = "code"
    elif re.search(r"\b(weather|joke)\b", message):
        to = "chat"
    return {"to": to, "question": _question(material), "ask_back": ""}


def _cite(source, words):
    sentences = re.split(r"(?<=[.!?])\s+|\n+", source["text"].replace("`", ""))
    prose = [each for each in sentences if each.endswith((".", "!", "?"))] or sentences
    best = max(prose, key=lambda sentence: share_found(words, sentence))
    return f"{disarmed(best.strip())} [{source['number']}]"


def _attempt(material):
    question = material.get("question") or _question(material)
    words = keywords(question[:2000])

    def fit(source):
        text = " ".join(source.get(key, "") for key in ("title", "place", "text"))
        share = share_found(words, text)
        # What a card brought has been vetted already.
        return share + (source["kind"] != "document" and "searches" in material)

    best = max(material.get("sources", []), key=fit, default=None)
    found = best is not None and fit(best) > 1 / 2
    return {
        "relevant": [best["number"]] if found else [],
        "coverage": "enough" if found else "none",
        "answer": _cite(best, words) if found else "",
        "missing": "" if found else "No source mentions it.",
        "other_words": "",
        "web_query": "" if found else question,
    }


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
    return {"about_the_present": False, "ratings": ratings, "better_query": ""}


def _solution(material):
    repair = "failed" in material
    tag = len(material["failed"]["program"]) if repair else 0
    return {
        "reflection": "The last try failed." if repair else "",
        "explanation": "It prints a square root.",
        "imports": "import math",
        "code": "print(math.sqrt(1764))" + f"  # Repairs {tag} characters." * repair,
    }


def _verdict(material):
    found = share_found(keywords(material["evidence"]), material["answer"]) >= 1 / 2
    return {"reason": "", "correctness": "correct" if found else "wrong", "all_claims_cited": True}


def _chat(call):
    messages = call.body["messages"]
    said = [each["content"] for each in messages if each["role"] == "user"][-1]
    said = said if isinstance(said, str) else said[0].get("text", "")
    said = said.partition(": ")[2] or said
    results = [each["content"] for each in messages if each["role"] == "tool"]
    reports = [json.loads(result) for result in results if result.startswith("{")]
    if sources := [source for report in reports for source in report["sources"]]:
        return _cite(sources[0], keywords(said))
    if results:
        return "That is all I could do."
    offered = [tool["function"]["name"] for tool in call.body.get("tools", [])]
    if "weather" in said.lower() and "search" in offered:
        return [("search", {"query": said})]
    return "Hello! How can I help?"


def _blank(schema):
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return {name: _blank(field) for name, field in schema.get("properties", {}).items()}
    return {"string": "", "array": [], "boolean": True, "integer": 0, "number": 0}.get(
        schema.get("type")
    )


_DECISIONS = {
    "Route": _route,
    "Attempt": _attempt,
    "Check": lambda _: {
        "problem": "",
        "support": "supported",
        "answers_question": True,
        "better_question": "",
    },
    "Vetting": _vetting,
    "Audit": lambda _: {"problem": "", "needs_documents": False, "supported": True},
    "Solution": _solution,
    "Verdict": _verdict,
}
