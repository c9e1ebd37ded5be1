"""A small glossary, and stand-ins for the embedder and the documents."""

import numpy as np

from infra.glossary import csv_file, store
from infra.glossary.types import NamingRules
from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.embedding.encoding import Encoding
from infra.knowledge.types import Findings, Passage

RULES = NamingRules(length=60)
SHEET = """term,meaning,aliases,internal
annual leave,Paid days off,PTO; 연차,no
maternity leave,Time off after giving birth,,no
paid overtime,Extra hours that are paid,,no
IT,The computer people,ATO,no
C++,A language,,no
telework,Working from home,재택근무,no
Blue Falcon,The next product,파랑매,yes
"""


async def import_text(db, text=SHEET, rules=RULES, **options):
    return await store.import_sheet(db, csv_file.parse(text.encode()), rules, **options)


class GroupEmbedder(Embedder):
    """Texts of one group mean the same, and all others are unrelated."""

    name = "groups"
    languages = ("en",)

    def __init__(self, *groups):
        self._axes = {text: axis for axis, group in enumerate(groups) for text in group}
        self.embedded = []

    async def encode(self, texts):
        self.embedded += texts
        axes = [self._axes.setdefault(text, len(self._axes)) for text in texts]
        return [Encoding(vector) for vector in np.eye(100, dtype=np.float32)[axes]]

    def is_word(self, word):
        return word not in ("anual", "overtiem")


class RecordingSearcher:
    def __init__(self, text=""):
        self.searches = []
        self._passage = Passage(
            id="1", source="a", title="A", place="", link=None, text=text, score=1
        )

    async def search(self, query, scope, limit=4, besides=()):
        self.searches.append((query, scope, limit))
        return Findings(passages=[self._passage], answerable=True)
