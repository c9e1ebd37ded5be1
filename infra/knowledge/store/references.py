"""References to documents and passages.

Text that draws on documents carries references to them wherever it waits: in a checkpoint, on a
card, in the outbox. A reference is a string, since all of those can store one.
"""

from collections.abc import Iterable

# Stands for a document that has no id. Any member may see it.
MEMBERS = "members"
DOCUMENT, PASSAGE, COMPANYS = "d", "p", "c"


def references(document_id: int | None, passage_ids: Iterable[int] = ()) -> list[str]:
    """A document's holds while it is visible, and a passage's only until its text changes."""
    if document_id is None:
        return [MEMBERS]
    return [f"{DOCUMENT}{document_id}", *(f"{PASSAGE}{id}" for id in passage_ids)]


def without_passages(held: Iterable[str]) -> list[str]:
    """For a text that outlasts an edit of its documents, and that only their audience binds."""
    return [each for each in held if not (each[0] == PASSAGE and each[1:].isdigit())]


def moved_references(document_id: int, new_id: int) -> dict[str, str]:
    return {f"{kind}{document_id}": f"{kind}{new_id}" for kind in (DOCUMENT, COMPANYS)}


def ids_in(held: Iterable[str], prefix: str) -> list[int]:
    return [int(each[1:]) for each in held if each.startswith(prefix)]
