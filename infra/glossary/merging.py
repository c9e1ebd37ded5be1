"""What the glossary becomes when rows are added to it, or why they cannot be."""

from collections.abc import Iterator, Sequence

from infra import limits
from infra.errors import VouchError
from infra.glossary.csv_file import Rejected, Row
from infra.glossary.spelling import distinct, key_of
from infra.glossary.types import Entry, NamingRules
from infra.text.catalogue import mark

MEANING_LENGTH = 2_000


def merged(old: Sequence[Entry], rows: Sequence[Row], rules: NamingRules) -> list[Entry]:
    """An empty cell keeps what was there, and an alias stays with its term."""
    if problems := list(_problems(old, rows, rules)):
        raise Rejected(problems)
    entries = {key_of(entry.term): entry for entry in old}
    for row in rows:
        before = entries.get(key_of(row.term), Entry(term=row.term))
        entries[key_of(row.term)] = Entry(
            term=row.term,
            meaning=row.meaning or before.meaning,
            aliases=distinct([*before.aliases, *row.aliases], row.term),
            internal=before.internal if row.internal is None else row.internal,
        )
    if len(entries) > limits.GLOSSARY_TERMS:
        raise VouchError("A glossary has at most {count:,} terms.", count=limits.GLOSSARY_TERMS)
    return list(entries.values())


def _problems(
    old: Sequence[Entry], rows: Sequence[Row], rules: NamingRules
) -> Iterator[tuple[int, str]]:
    standard = {key_of(entry.term) for entry in old}
    meant = {key_of(alias): entry.term for entry in old for alias in entry.aliases}
    owners: dict[str, Row] = {}
    said: dict[tuple[str, str], tuple[object, int]] = {}
    for row in rows:
        key = key_of(row.term)
        problems = [*rules.problems(row.term), *_oversized(row)]
        for form in () if problems else (row.term, *row.aliases):
            owner = owners.setdefault(key_of(form), row)
            if not key_of(form):
                problems.append(mark("the alias “{alias}” needs a letter or a digit", alias=form))
            elif key_of(owner.term) != key:
                problems.append(
                    mark(
                        "“{alias}” already stands for “{term}” on line {number}",
                        alias=form,
                        term=owner.term,
                        number=owner.line,
                    )
                )
            elif key_of(form) != key and key_of(form) in standard:
                problems.append(
                    mark("the alias “{alias}” is a standard term of its own", alias=form)
                )
            elif key_of(term := meant.get(key_of(form), row.term)) != key:
                problems.append(
                    mark(
                        "“{alias}” already stands for “{term}”; to move it, export the glossary, "
                        "edit it and import it as a replacement",
                        alias=form,
                        term=term,
                    )
                )
        # A term may take several rows, one for each alias, as long as they agree.
        for field, value in (
            (mark("meaning"), row.meaning or None),
            (mark("internal flag"), row.internal),
        ):
            if value is not None:
                first, line = said.setdefault((key, field), (value, row.line))
                if first != value:
                    problems.append(
                        mark(
                            "the term has another {what} on line {number}", what=field, number=line
                        )
                    )
        yield from ((row.line, problem) for problem in problems)


def _oversized(row: Row) -> Iterator[str]:
    if len(row.meaning) > MEANING_LENGTH:
        yield mark("a meaning has at most {count:,} characters", count=MEANING_LENGTH)
    if any(len(alias) > limits.TERM_LENGTH for alias in row.aliases):
        yield mark("an alias has at most {count} characters", count=limits.TERM_LENGTH)
