"""A Notion page's properties, as people read them."""

from decimal import Decimal
from typing import Any

from infra.knowledge.sources.connectors.api import Json
from infra.readers.outline import left_out


def title_of(page: Json) -> str:
    titles = (each for each in page["properties"].values() if each["type"] == "title")
    return _text(next(titles, None)) or "Untitled"


def has_numbers(page: Json) -> bool:
    return any(each["type"] == "number" for each in page["properties"].values())


def listed(page: Json, columns: Json | None) -> str:
    """A row holds a bare number, and its column says whether that is a percentage or money."""
    lines = ""
    for name, each in page["properties"].items():
        text = "" if each["type"] == "title" else " ".join(_text(each).split())
        if text and each["type"] == "number":
            unknown = left_out("a number whose unit Notion does not tell")
            text = unknown if columns is None else _formatted(text, columns.get(name, {}))
        lines += text and f"- {name}: {text}\n"
    return lines and f"{lines}\n"


def _formatted(number: str, column: Json) -> str:
    match column.get("number", {}).get("format"):
        case "percent":
            return f"{(Decimal(number) * 100).normalize():f}%"
        case None | "number" | "number_with_commas":
            return number
        case currency:
            return f"{number} {currency.replace('_', ' ')}"


def _text(value: Any) -> str:
    """Most properties hold their value under the name of their type."""
    match value:
        case bool():
            return "yes" if value else "no"
        case int() | float():
            return f"{Decimal(str(value)):f}"
        case str():
            return value
        case [{"plain_text": _}, *_]:
            return "".join(part["plain_text"] for part in value)
        case {"type": "relation", "relation": [_, *_]}:
            return left_out("related pages")
        case list():
            return ", ".join(filter(None, map(_text, value)))
        case {"name": str(name)}:
            return name
        case {"object": "user"}:
            return left_out("a person's name")
        case {"start": start, "end": end}:
            zone = f" ({value['time_zone']})" if value.get("time_zone") else ""
            return (f"{start} – {end}" if end else str(start)) + zone
        case {"prefix": prefix, "number": number}:
            return f"{prefix}-{number}" if prefix else str(number)
        case {"type": kind}:
            return _text(value.get(kind))
    return ""
