"""What an approver should notice in text that is about to leave the company."""

import re

from infra.approvals.types import ToolSpec
from infra.glossary.glossary import Glossary
from infra.telemetry.redaction import TOKEN
from infra.text.catalogue import mark

_SECRET = re.compile(
    TOKEN
    + r"""
      | \bA[KS]IA[0-9A-Z]{16} | \bAIza[\w-]{30,} | \beyJ[\w-]{8,}\.[\w-]{8,} | PRIVATE\ KEY-----
      | ://[^\s/:]+:[^\s/@]+@
      | (?i:password|passwd|secret|token|api[_\ -]?key|비밀번호)\s*[:=]\s*\S{4,}
      | (?i:password\ is|비밀번호는)\ (?=\S*\d)\S{6,}
      | \b(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{32,}""",
    re.VERBOSE | re.ASCII,
)
_EMAIL = re.compile(r"[\w.+-]@[\w-]+\.[A-Za-z]{2,}")
_PHONE = re.compile(
    r"""(?<![\d.-]) ( \+\d{1,3} ([\ .-]?\(?\d\)?){7,12}
                    | (1[\ .-])? \(?\d{3}\)? [\ .-] \d{3} [\ .-] \d{4}
                    | 0\d{1,3} [\ .-]? \d{3,4} [\ .-]? \d{4} ) (?!\d)""",
    re.VERBOSE,
)
_KINDS = {
    mark("a secret"): _SECRET,
    mark("an email address"): _EMAIL,
    mark("a phone number"): _PHONE,
}


async def warnings_for(spec: ToolSpec, text: str, glossary: Glossary | None) -> list[str]:
    """Each completes "This seems to hold…"."""
    if not spec.leaves_company:
        return []
    text = spec.summary(text)
    names = await glossary.internal_names_in(text) if glossary else []
    return [
        *private_details_in(text),
        *(mark("the internal name {name}", name=name) for name in names),
    ]


def private_details_in(text: str) -> list[str]:
    return [kind for kind, pattern in _KINDS.items() if pattern.search(text)]
