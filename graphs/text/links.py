"""The addresses in a text. A reply links only to those that its sources hold, to the letter."""

import re
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urljoin

from graphs.text.markdown import outside_code

# It ends before a sentence's punctuation, and before a bracket that it did not open.
_ADDRESS = r"""(?:https?://|mailto:)(?:[^\s<>()\[\]`"|]|\([^\s()]*\))+(?<![.,;:!?*'])"""
ADDRESS = re.compile(_ADDRESS, re.IGNORECASE)
_LINK_OR_ADDRESS = re.compile(
    rf"\[(?P<label>[^\[\]]*)\]\(<?(?P<target>{_ADDRESS})[^()]*\)|<?(?P<bare>{_ADDRESS})>?",
    re.IGNORECASE,
)
_RELATIVE = re.compile(r"(?<=\]\()(?![A-Za-z][\w+.-]*:)[^()\s<>{}]+(?=\))")


def addresses_in(*texts: str) -> list[str]:
    return list(dict.fromkeys(address for text in texts for address in ADDRESS.findall(text)))


def resolved(markdown: str, base: str | None) -> str:
    """Make a document's relative links whole, where its own address is known."""

    def whole(target: re.Match[str]) -> str:
        with suppress(ValueError):
            return urljoin(base or "", target[0])
        return target[0]

    if not base or not _RELATIVE.search(markdown):
        return markdown
    return outside_code(markdown, lambda prose: _RELATIVE.sub(whole, prose))


def without_invented(markdown: str, known: Collection[str], stand_in: str) -> str:
    """Take out each address that is not `known`. A link keeps its label."""

    def vetted(link: re.Match[str]) -> str:
        if (link["target"] or link["bare"]) in known:
            return link[0]
        return _LINK_OR_ADDRESS.sub(vetted, link["label"]) if link["label"] else stand_in

    if not ADDRESS.search(markdown):
        return markdown
    return outside_code(markdown, lambda prose: _LINK_OR_ADDRESS.sub(vetted, prose))


def spelled_out(markdown: str, addresses: Collection[str]) -> str:
    """Show each of these addresses in full, so that no label can misstate where it leads."""

    def shown(link: re.Match[str]) -> str:
        label, target = link["label"], link["target"]
        if target not in addresses:
            return link[0]
        return target if label in ("", target) else f"{label} ({target})"

    if not addresses:
        return markdown
    return outside_code(markdown, lambda prose: _LINK_OR_ADDRESS.sub(shown, prose))
