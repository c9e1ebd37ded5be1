"""Whether questions can find the documents that are in the other language."""

from infra.config.settings import Settings
from infra.knowledge.embedding.embedders import create_embedder
from infra.postgres.database import Queries
from infra.text import language_of

_SAMPLE = 2_000


async def language_advice(settings: Settings, db: Queries) -> str | None:
    """What to set if they cannot. A language model asks in both languages, and needs nothing."""
    if settings.has_model or "ko" in create_embedder(settings).languages:
        return None
    texts = await db.values(
        """SELECT DISTINCT (SELECT left(text, 300) FROM knowledge_passages
                            WHERE id >= step ORDER BY id LIMIT 1)
           FROM (SELECT min(id) AS low, max(id) AS high FROM knowledge_passages) ids,
                generate_series(low, high, (high - low) / %s + 1) AS step""",
        [_SAMPLE],
    )
    languages = {language_of(text) for text in texts}
    if "ko" in languages:
        problem = "Documents in Korean are found only by their words, and not by English questions."
    elif languages and getattr(settings, "language", None) == "ko":
        problem = "Korean questions will not find these English documents."
    else:
        return None
    return f"{problem} To search across languages, set VOUCH_EMBEDDINGS=multilingual."
