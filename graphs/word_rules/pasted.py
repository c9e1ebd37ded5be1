"""Code that a member pasted: whether they want it run, and exactly what it is."""

import ast
import re
import traceback
import warnings

from infra.text.terms import keywords

FENCE = "```"

_PYTHON = r"(?:python3?|py3?)"
_OPENING_LINE = re.compile(rf"{_PYTHON}?[ \t]*\r?\n", re.IGNORECASE)
_OPENING_WORD = re.compile(rf"\A{_PYTHON}?[ \t]+", re.IGNORECASE)
_OTHER_LANGUAGE = re.compile(
    r"(?:bash|sh|shell|zsh|console|js|javascript|ts|typescript|java|c|cpp|go|rust|ruby|sql|json"
    r"|yaml|csv|text|txt|html)[ \t]*\r?\n",
    re.IGNORECASE,
)
_POLITE = r"(?:(?:hey|hi|hello|please|pls|now|just|ok|(?:can|could|would) you)[ ,]+){0,4}"
_RUN = re.compile(
    rf"(?:^|[.!?,:]\s){_POLITE}(?:run|re-?run|execute)\b"
    r"|실행 ?(?:해|시켜|부탁|좀|$)(?!도|서|야|봤)|돌려 ?(?:줘|주|줄|봐)",
    re.IGNORECASE | re.MULTILINE,
)
_NOTHING_BUT_RUN = re.compile(
    rf"{_POLITE}(?:run|re-?run|execute)(?: (?:this|that|it|the))?(?: (?:code|program|script))?"
    r"(?: again)?(?:,? please)?\W*"
    r"|(?:(?:이거|이 코드|코드|다시)를? ?){0,2}(?:실행|돌려)(?: ?해)?(?: ?(?:줘|주세요|봐))?\W*",
    re.IGNORECASE,
)
_INLINE = re.compile(r"`([^`\n]+)`")
_RUNNING = re.compile(
    r"\b(?:(?:re-?)?run|execute|evaluate|try|test|output|print|result|return)|실행|돌려|결과|출력",
    re.IGNORECASE,
)
_DISCUSSING = re.compile(
    r"\b(?:don['’]?t|not|never|without|why|how|explain|review|fix|wrong)\b"
    r"|말고|하지 마|않|왜|설명|고쳐|리뷰",
    re.IGNORECASE,
)
_MOST_KEYWORDS = 3


def syntax_error(program: str) -> str | None:
    """Compiling runs nothing, and finds more than parsing does, such as a stray `return`."""
    with warnings.catch_warnings(action="ignore"):
        try:
            # A tree is refused at once if it is nested so deep that compiling would take seconds.
            compile(ast.parse(program, "<program>"), "<program>", "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return "".join(traceback.format_exception_only(error)).rstrip()
    return None


def asks_to_run(text: str) -> bool:
    if FENCE in text:
        prose, _ = _split(text)
        return bool(_RUN.search(prose))
    # "Run `make test` before a commit?" is a question, so inline code needs the bare command.
    return bool(_NOTHING_BUT_RUN.fullmatch(_INLINE.sub("", text, count=1).strip()))


def only_asks_to_run(text: str) -> bool:
    """The message is the command and its code, and says nothing that a model could weigh."""
    prose = _split(text)[0] if FENCE in text else _INLINE.sub("", text, count=1)
    return bool(_NOTHING_BUT_RUN.fullmatch(prose.strip()))


def is_offered_to_run(text: str) -> bool:
    """Without a model: a block of Python is there to be run, unless the words are about it."""
    program = program_to_run(text, "") if FENCE in text else None
    prose, _ = _split(text)
    if not program or _DISCUSSING.search(prose):
        return False
    is_slight = len(keywords(prose)) <= _MOST_KEYWORDS
    return bool(_RUNNING.search(prose)) or (is_slight and not syntax_error(program))


def program_to_run(text: str, last_program: str) -> str | None:
    """The one block of Python in a message or, if it holds no code, the thread's last program."""
    if FENCE not in text:
        inline = _INLINE.search(text)
        return inline[1] if inline and asks_to_run(text) else last_program or None
    _, blocks = _split(text)
    programs = [_program(block) for block in blocks if not _OTHER_LANGUAGE.match(block)]
    return programs[0] if len(programs) == 1 and programs[0].strip() else None


def _split(text: str) -> tuple[str, list[str]]:
    """The prose and the fenced blocks. The last fence may be left open."""
    parts = re.split("`{3,}", text)
    if len(parts) > 3:
        # The inner fences may be part of the program, in a string or a comment.
        whole = text[len(parts[0]) : len(text) - len(parts[-1])].strip("`")
        if not syntax_error(_program(whole)):
            parts = [parts[0], whole, parts[-1]]
    return "\n".join(part.strip() for part in parts[::2]), parts[1::2]


def _program(block: str) -> str:
    """Take off the language and the line breaks that belong to the fence."""
    if opening := _OPENING_LINE.match(block):
        block = block[opening.end() :]
    elif syntax_error(block):
        # In "```python print(1)```" and "``` print(1)```", the start is not part of the program.
        block = _OPENING_WORD.sub("", block)
    program = block.removesuffix("\n").removesuffix("\r")
    # Code copied from a web page may be indented with no-break spaces, which Python refuses.
    spaced = program.replace("\xa0", " ")
    return spaced if spaced != program and syntax_error(program) else program
