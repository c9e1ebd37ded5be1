"""The Corrections tab. It shows a passage only to someone who may read it."""

from bot.services import Services
from bot.turns.audience import readable_by
from bot.views import home
from bot.views.admin import corrections as view
from bot.views.home import Item
from infra.knowledge import corrections
from infra.text.catalogue import tr


async def to_edit(services: Services, user: str) -> list[Item]:
    """A document's owner who is no expert sees only their own corrections."""
    is_curator = await services.policy.is_curator(user)
    corrected = await corrections.corrected(services.db)
    pairs = await corrections.conflicts(services.db) if is_curator else []
    readable = await readable_by(services, user, [*corrected, *(p for two in pairs for p in two)])
    waiting = (p for p in corrected if p.id in readable and (is_curator or p.corrector_id == user))
    items = home.group(tr("Documents that wait for an edit"), map(view.corrected, waiting))
    if is_curator:
        shown = (pair for pair in pairs if readable >= {each.id for each in pair})
        items += home.group(tr("Documents that disagree"), map(view.conflict, shown))
    return items
