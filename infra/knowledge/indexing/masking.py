"""Taking machine credentials and password columns out of a document before it is stored.

A password that a sentence or a label gives, as the office wifi's, is written for people, and stays.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from infra.readers.document import Document
from infra.text.catalogue import joined, mark

# Raise it when more is masked: every document is then read again.
VERSION = 1
MASK = "[masked]"

# In each pattern, the group `secret` is what goes.
_ISSUED = r"""(?<![\w-])(?P<secret>
    (?:xox[a-z]|xapp|glpat|tvly|(?:sk|rk|gh[a-z]|github_pat|hf|lsv2|ntn|npm|pypi|secret|whsec)(?=[-_]))
        [-_](?=[\w-]*\d)[\w-]{16,}
    | A[KS]IA[0-9A-Z]{16}\b | AIza[\w-]{30,} | ATATT[\w=-]{30,} | SG\.[\w-]{16,}\.[\w-]{16,}
    | eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)"""
_PRIVATE_KEY = r"""(?P<secret>-----BEGIN[A-Z\ ]*PRIVATE\ KEY[A-Z\ ]*-----
    (?s:.{0,20000}?-----END[A-Z\ ]+-----|(?:\s*[A-Za-z\d+/=]{16,})+))"""
_IN_ADDRESS = r"://[^\s/:@]{0,200}:(?P<secret>[^\s/]{1,200})@(?=[\w\[])"
_WEBHOOK = r"hooks\.slack\.com/\w+/(?P<secret>[\w/]{20,})"
# Long, with letters and digits: nobody is meant to type it.
_RANDOM = (
    r"(?P<secret>(?=[\w+/=.-]{0,99}\d)(?=[\w+/=.-]{0,99}[A-Za-z])[\w+/=-][\w+/=.-]{18,}[\w+/=-])"
)
_KEY = r"(?:secret|token|(?:api|access|account|private|secret|signing)[\ _-]?key|토큰|시크릿|키)"
_ONLY_PASSWORD = r"(?:pass(?:word|wd|phrase)|(?<![a-z])pwd?|비밀번호|패스워드|암호)"
_PASSWORD = rf"(?:{_ONLY_PASSWORD}|(?<![a-z])pass)"
_NAMED_KEY = rf"(?i:{_KEY}[은는]?|bearer|authorization:\ basic)(?:\ is)?[\s:=*`\"']{{1,6}}{_RANDOM}"
_ARGUMENT = r"""(?: --password\ (?!-|[a-z]+\b[^\S\n])
    | \bcurl\b.{0,200}?\ (?:-u|--user)\ ["']?[^\s:]{1,100}:
    | \b(?:mysql|mariadb)\w*\ .{0,200}?(?<=\ )-p ) ["']?(?P<secret>[^\s"'`]{4,200})"""
_PATTERNS = [
    re.compile(each, re.VERBOSE | re.ASCII)
    for each in (_PRIVATE_KEY, _ISSUED, _IN_ADDRESS, _WEBHOOK, _NAMED_KEY, _ARGUMENT)
]
_SETTING = re.compile(
    rf"""(?P<name>(?<![\w.-])[\w.-]{{0,60}}?(?i:{_PASSWORD}|{_KEY}))
         (?P<sign>["']?\ *[:=]\ *)
         (?: (?P<quote>["'])(?P<quoted>[^\s"'][^\n"']{{3,199}})(?P=quote)
           | (?P<bare>[^\s"'`;&,|()\[\]]{{4,200}})(?=[\s;&"'`]|$) )""",
    re.VERBOSE,
)
_LINE_END = re.compile(r" *(?:$|[#|;`])", re.MULTILINE)
# What stands for a secret in an example or in code, as ${TOKEN}, YOUR_KEY or settings.password.
_STAND_IN = re.compile(
    r"[$<{%\[].*|.*(?:…|\.\.\.|[xX*]{4}).*|[A-Z_]+|[A-Za-z]+(?:[._][A-Za-z]+)+|(?i:your.*|password)"
    r"|(?i:true|false|none|null|string)"
)
_PASSWORD_COLUMN = re.compile(rf"{_ONLY_PASSWORD}s?\W*(?:\(.*\)\W*)?$", re.IGNORECASE)
# Elsewhere "pass" is a mark in a test, or a ticket for the bus.
_PASS_AFTER_ACCOUNT = re.compile(
    r"((?:user(?: ?name)?|login|account|id|e-?mail)\W*\|\W*|_)pass\b", re.IGNORECASE
)
_KEY_COLUMN = re.compile(rf"(?:{_KEY}|otp)s?\W*$", re.IGNORECASE)
# A row that names a variable or a key, with its value in the next cell.
_ROW = re.compile(
    rf"""\|[ `]* (?: (?P<variable>[A-Z_]{{0,60}}_(?:PASSWORD|PASS|PWD)) | [\w ]{{0,60}}(?i:{_KEY}) )
         [ `]*\|[ `]* (?P<secret>[^\s|`]{{4,200}}) (?=[ `]*\|)""",
    re.VERBOSE,
)
_NO_PASSWORD = re.compile(r"\W*|yes|no|n/a|none|예|아니[오요]|없음", re.IGNORECASE)
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_HEADER_RULE = re.compile(r"\|[ :|-]*-[ :|-]*")


def masked(document: Document) -> Document:
    """The document without its credentials. Its warning says how many there were."""
    masker = _Masker()
    sections = [
        replace(section, path=tuple(map(masker.text, section.path)), text=masker.body(section.text))
        for section in document.sections
    ]
    title = masker.text(document.title)
    if not masker.found:
        return document
    note = mark("credentials masked: {count:,}", count=len(masker.found))
    return replace(
        document, title=title, sections=sections, warning=joined("; ", [document.warning, note])
    )


def masked_text(text: str) -> str:
    return _Masker().body(text)


class _Masker:
    def __init__(self) -> None:
        self.found: set[str] = set()

    def body(self, markdown: str) -> str:
        return self.text("\n".join(self._lines(markdown.split("\n"))))

    def text(self, text: str) -> str:
        for pattern in _PATTERNS:
            text = pattern.sub(lambda match: self._without(match, "secret"), text)
        return _SETTING.sub(self._setting, _ROW.sub(self._named_row, text))

    def _named_row(self, match: re.Match[str]) -> str:
        value = match["secret"]
        # A table of settings may give a type or a word of advice there.
        is_secret = _is_random(value) or (match["variable"] and not value.isalpha())
        return self._without(match, "secret") if is_secret else match[0]

    def _setting(self, match: re.Match[str]) -> str:
        name, sign, value = match["name"], match["sign"], match["bare"]
        before = match.string[max(match.start() - 2, 0) : match.start()]
        in_phrase = before[:1].isalnum() and before.endswith(" ")
        # As "Password: …" or "wifi password: …", which no program reads.
        if sign.startswith(":") and "_" not in name and (in_phrase or not name[0].islower()):
            return match[0]
        if not value:
            # In code, a quoted phrase is more often a label or a message.
            is_phrase = " " in match["quoted"] and not name.isupper()
            return match[0] if is_phrase else self._without(match, "quoted")
        # As `token: str`, `MAX_TOKEN=4096` or "pass: bring it to reception".
        is_plain = len(value) < 7 and (value.isdigit() or (value.isalpha() and sign != "="))
        goes_on = sign != "=" and not _LINE_END.match(match.string, match.end())
        return match[0] if is_plain or goes_on else self._without(match, "bare")

    def _without(self, match: re.Match[str], group: str) -> str:
        if _STAND_IN.fullmatch(match[group]) and not _is_random(match[group]):
            return match[0]
        self.found.add(match[group])
        start, end = (place - match.start() for place in match.span(group))
        return f"{match[0][:start]}{MASK}{match[0][end:]}"

    def _lines(self, lines: list[str]) -> Iterator[str]:
        passwords: list[int] = []
        keys: list[int] = []
        for above, line in zip(["", *lines], lines, strict=False):
            if not line.startswith("|"):
                passwords, keys = [], []
            elif _HEADER_RULE.fullmatch(line) and not (passwords or keys):
                names = _PASS_AFTER_ACCOUNT.sub(r"\1password", above)
                header = [*enumerate(_CELL_BORDER.split(names))]
                passwords = [place for place, name in header if _PASSWORD_COLUMN.search(name)]
                keys = [place for place, name in header if _KEY_COLUMN.search(name)]
            elif passwords or keys:
                yield self._row(line, passwords, keys)
                continue
            yield line

    def _row(self, line: str, passwords: list[int], keys: list[int]) -> str:
        cells = _CELL_BORDER.split(line)
        for place, cell in enumerate(cells):
            value = cell.strip(" `")
            is_password = place in passwords and not _NO_PASSWORD.fullmatch(value)
            if is_password or (place in keys and _is_random(value)):
                self.found.add(value)
                cells[place] = f" {MASK} "
        return "|".join(cells)


def _is_random(value: str) -> bool:
    return bool(re.fullmatch(_RANDOM, value)) and "xxxx" not in value.lower()
