"""What to quote of the conversation's material, where no model can read it."""

from graphs.citations import Evidence
from graphs.material.evidence import all_evidence, match_scores
from graphs.material.types import Material

# Of a question's terms, by weight.
ENOUGH_MATCH = 0.6


def own_quotes(material: Material, question: str) -> list[Evidence]:
    """The passage that answers the question, if the conversation holds one."""
    evidence = all_evidence(material)
    scored = zip(match_scores(question, evidence), evidence, strict=True)
    score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
    return [best] if best and score >= ENOUGH_MATCH else []
