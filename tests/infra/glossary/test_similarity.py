import asyncio

from infra.glossary.lexicon import Lexicon
from infra.glossary.similarity import Similarity, is_settled
from infra.glossary.types import Entry
from tests.support.glossary import GroupEmbedder


class SlowEmbedder(GroupEmbedder):
    """Holds up a large batch until released."""

    async def encode(self, texts):
        if len(texts) > 10:
            self.reached.set()
            await self.released.wait()
        return await super().encode(texts)


async def test_a_lookup_in_a_full_glossary_embeds_little_and_holds_up_no_question():
    terms = ["maternity leave", *(f"part {number} report" for number in range(19_998))]
    lexicon = Lexicon([Entry(term=term) for term in terms])
    embedder = SlowEmbedder(["maternity leave", "leave for maternity"], terms[1:])
    embedder.reached, embedder.released = asyncio.Event(), asyncio.Event()
    similarity = Similarity(embedder)

    lookup = asyncio.create_task(similarity.closest("leave for maternity", lexicon))
    await embedder.reached.wait()
    assert is_settled(await similarity.closest_of("leave for maternity", lexicon.forms[:1]))
    embedder.released.set()

    closest = await lookup
    assert (closest[0].term, is_settled(closest)) == ("maternity leave", True)
    assert len(embedder.embedded) < 110
