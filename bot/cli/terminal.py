"""Other people's text in a terminal, where an escape sequence would act instead of showing."""

import getpass
import os
import re

import click

from infra.postgres.threads import TERMINAL

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    return _CONTROL.sub(lambda control: repr(control[0])[1:-1], text)


def say(text: str = "", *, err: bool = False, bold: bool = False, dim: bool = False) -> None:
    click.secho(inert(text), err=err, bold=bold or None, dim=dim or None)


def operator() -> str:
    """Who is at this terminal, for the audit record."""
    try:
        return f"{TERMINAL}:{getpass.getuser()}"
    except (KeyError, OSError):
        return f"{TERMINAL}:{os.getuid()}"
