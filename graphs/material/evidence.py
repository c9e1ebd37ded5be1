"""The conversation's material as evidence, within a share of the prompt."""

import math
from collections import Counter
from collections.abc import Sequence

from graphs.citations import Evidence
from graphs.material.types import Material
from infra.text.terms import terms_of

# The documents keep the rest of the budget, and whatever the material leaves of its share.
SHARE_OF_BUDGET = 2 / 3
_BYTES_PER_TOKEN = 4


def all_evidence(material: Material) -> list[Evidence]:
    """Everything that can be cited, in reading order."""
    messages = [
        Evidence(kind="message", title=each.author, place=each.sent, text=each.text, link=each.link)
        for each in material.messages
    ]
    parts = [
        Evidence(
            kind="attachment", title=file.name, place=part.place, text=part.text, link=file.link
        )
        for file in material.attachments
        for part in file.parts
    ]
    pictures = [
        Evidence(kind="attachment", title=each.name, text="The picture so named.", link=each.link)
        for each in material.pictures
    ]
    return [*messages, *parts, *pictures]


def own_evidence(material: Material, question: str, budget: int) -> list[Evidence]:
    """What fits in the material's share of `budget` tokens, the best matches first served."""
    evidence = all_evidence(material)
    room = budget * SHARE_OF_BUDGET * _BYTES_PER_TOKEN
    chosen = []
    scores = match_scores(question, evidence)
    for index in sorted(range(len(evidence)), key=lambda index: -scores[index]):
        size = len(evidence[index].text.encode())
        if size <= room:
            room -= size
            chosen.append(index)
    return [evidence[index] for index in sorted(chosen)]


def match_scores(question: str, evidence: Sequence[Evidence]) -> list[float]:
    """The share of the question's terms that each text holds, rare terms counting most."""
    asked = set(terms_of(question))
    held = [asked.intersection(terms_of(f"{each.place} {each.text}")) for each in evidence]
    counts = Counter(term for terms in held for term in terms)
    weights = {term: math.log(1 + len(held) / (counts[term] or 1)) for term in asked}
    total = sum(weights.values()) or 1
    return [sum(weights[term] for term in terms) / total for terms in held]


def refreshed(evidence: Evidence, material: Material) -> Evidence | None:
    """A message as it reads now, since checkpoints omit its text. None if it has been deleted."""
    if evidence.kind != "message":
        return evidence
    now = (each for each in material.messages if each.link == evidence.link)
    return next((evidence.model_copy(update={"text": each.text}) for each in now), None)
