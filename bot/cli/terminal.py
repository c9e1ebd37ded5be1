"""Other people's text in a terminal, where an escape sequence would act instead of showing."""

import getpass
import os
import re
import sys
from collections.abc import Iterator

import click

from infra.conversations.threads import TERMINAL
from infra.errors import VouchError
from infra.text.decoding import decode

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    return _CONTROL.sub(lambda control: repr(control[0])[1:-1], text)


def say(text: str = "", *, err: bool = False, bold: bool = False, dim: bool = False) -> None:
    click.secho(inert(text), err=err, bold=bold or None, dim=dim or None)


def confirm(warning: str) -> None:
    """Stop unless the person agrees. A script has nobody to ask, and goes on."""
    say(warning, err=True)
    if sys.stdin.isatty() and not click.confirm("Go on?", err=True):
        raise VouchError("Nothing was changed.")


def input_lines() -> Iterator[str]:
    """Line by line as it arrives, so that another program can converse with this one."""
    for line in sys.stdin.buffer:
        # A newline's byte can be half of a UTF-16 character, so such text is decoded whole.
        is_wide = b"\0" in line or line.startswith((b"\xff\xfe", b"\xfe\xff"))
        text = decode(line + sys.stdin.buffer.read() if is_wide else line)
        yield from filter(None, map(str.strip, text.split("\n")))


def operator() -> str:
    """Who is at this terminal, for the audit record."""
    try:
        return f"{TERMINAL}:{getpass.getuser()}"
    except (KeyError, OSError):
        return f"{TERMINAL}:{os.getuid()}"
