"""The date that a document gives itself."""

import re
from collections.abc import Mapping, Sequence
from datetime import date

from infra.readers.document import Section

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
# 01/02/2024 is not among them: it is a different day on each side of the Atlantic.
_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<year>\d{4}) ?[-/.년] ?(?P<month>\d\d?) ?[-/.월] ?(?P<day>\d\d?)(?!\d)",
        rf"(?:{_DAY} (?:of )?)?{_MONTH},? (?P<year>\d{{4}})",
        rf"{_MONTH} {_DAY},? (?P<year>\d{{4}})",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
    )
]
_FIELD = re.compile(
    r"(?:last.?)?(?:date|updated?|mod(?:ified)?|revised|effective)(?:.?(?:at|date))?"
)
# A label opens its line or its cell. In mid-sentence, a date is about something else.
_LABEL = re.compile(
    r"(?:^|[|(\[·] ?)\W{0,3}"
    r"(?:(?:last )?(?:updated|modified|revised|reviewed)|effective|published|issued"
    r"|(?:최종 ?)?(?:시행|개정|제정|수정|작성|업데이트)(?:일자?)?)"
    r"(?: (?:date|on|from|as of))?[ :：|]{1,4}",
    re.IGNORECASE | re.MULTILINE,
)
_IN_FORCE = re.compile(r"이 \w{1,6}[은는] (?=[\d년월일. ]{8,16}부터 시행)")
_EDGE_LENGTH = 1_000


def date_in_fields(fields: Mapping[str, str]) -> date | None:
    """The latest date in front matter, under a key such as date, updated or lastmod."""
    found = (_date_at(value, 0) for key, value in fields.items() if _FIELD.fullmatch(key))
    return max(filter(None, found), default=None)


def date_in_text(sections: Sequence[Section]) -> date | None:
    """The latest date near the start or the end that has a label such as Last updated or 시행일."""
    start = "\n".join(section.text[:_EDGE_LENGTH] for section in sections[:3])[:_EDGE_LENGTH]
    text = f"{start}\n{sections[-1].text[-_EDGE_LENGTH:]}"
    labels = [*_LABEL.finditer(text), *_IN_FORCE.finditer(text)]
    return max(filter(None, (_date_at(text, label.end()) for label in labels)), default=None)


def _date_at(text: str, position: int) -> date | None:
    for pattern in _DATES:
        if match := pattern.match(text, position):
            month = match["month"].lower()
            number = int(month) if month.isdecimal() else _MONTHS.index(month) + 1
            try:
                return date(int(match["year"]), number, int(match["day"] or 1))
            except ValueError:
                return None
    return None
