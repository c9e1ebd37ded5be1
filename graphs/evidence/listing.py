"""Which documents there are, grouped by folder, as a model reads it."""

from graphs.evidence.library import Library
from infra.knowledge.search.inventory import Filter, Inventory, inventory
from infra.knowledge.store.references import references
from infra.knowledge.types import Scope

MOST_LISTED = 60


def references_of(found: Inventory) -> list[str]:
    return [r for folder in found.folders for each in folder.documents for r in references(each.id)]


async def list_documents(library: Library, wanted: Filter, scope: Scope) -> tuple[str, list[str]]:
    """The list, and references to what it names. Its counts include what it does not name."""
    found = await inventory(library.documents.db, wanted, scope, MOST_LISTED)
    asked = "; ".join(f"{name}: {value}" for name, value in vars(wanted).items() if value)
    lines = [f"Documents{asked and f' ({asked})'}: {found.total:,} in all."]
    if found.undated:
        lines.append(f"Left out, since they have no date: {found.undated:,}.")
    for folder in found.folders:
        lines.append(f"\n{folder.name or '(top level)'}: {folder.count:,}")
        for each in folder.documents:
            changed = each.changed_on and f"changed {each.changed_on}"
            facts = filter(None, [each.name, each.author, each.date, changed])
            details = ", ".join(map(str, facts))
            lines.append(f"- {each.title} ({details})")
        if more := folder.count - len(folder.documents):
            lines.append(f"- and {more:,} more")
    if more := found.total - sum(folder.count for folder in found.folders):
        lines.append(f"\nIn other folders: {more:,}")
    return "\n".join(lines), references_of(found)
