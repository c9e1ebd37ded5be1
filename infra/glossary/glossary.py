"""A process's view of the glossary, which follows the changes that any process makes."""

import asyncio
import time
from collections.abc import Sequence

from infra.config.settings import Settings
from infra.glossary import store
from infra.glossary.lexicon import Lexicon
from infra.glossary.similarity import Similarity
from infra.glossary.types import NamingRules
from infra.knowledge.embedding.embedders import LOCAL_MODELS, Embedder, LocalEmbedder
from infra.postgres.database import Queries
from infra.text import clean


class Glossary:
    def __init__(self, settings: Settings, db: Queries, embedder: Embedder | None = None) -> None:
        self.db = db
        self.rules = NamingRules.of(settings)
        # Local even when documents are embedded elsewhere: this stage calls no service.
        model = LOCAL_MODELS.get((settings.embeddings or "").lower(), LOCAL_MODELS["local"])
        self.similarity = Similarity(embedder or LocalEmbedder(model))
        self._lexicon = Lexicon([])
        self._version = 0
        self._checked_at = float("-inf")
        self._checking = asyncio.Lock()

    async def lexicon(self, *, max_age: float = 0) -> Lexicon:
        """The glossary as it was at most `max_age` seconds ago."""
        oldest = time.monotonic() - max_age
        async with self._checking:
            if self._checked_at <= oldest:
                checked_at = time.monotonic()
                version = await store.version(self.db)
                if version != self._version:
                    self._lexicon = await asyncio.to_thread(Lexicon, await store.entries(self.db))
                self._version, self._checked_at = version, checked_at
        return self._lexicon

    async def internal_names_in(self, text: str) -> list[str]:
        lexicon = await self.lexicon()
        if not any(entry.internal for entry in lexicon.entries):
            return []
        return await asyncio.to_thread(lexicon.internal_names_in, clean(text))

    async def with_other_names(self, topics: Sequence[str]) -> tuple[str, ...]:
        """The topics, and every other name that the glossary has for them."""
        if not topics:
            return ()
        lexicon = await self.lexicon()
        names = (name for form in map(lexicon.lookup, topics) if form for name in form.entry.forms)
        # Topics match in any case, and the alias IT must not catch every "it".
        return (*topics, *(name for name in names if lexicon.mentions(name.lower())))
