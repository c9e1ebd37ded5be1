"""A program written against a release still imports, and its calls still bind."""

import inspect
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest

from scripts.public_names import arguments_of

RELEASES = sorted((Path(__file__).parents[1] / "fixtures").glob("*/names.txt"))
REMOVED = [
    name
    for line in Path(__file__).with_name("removed_names.txt").read_text().splitlines()
    for name in line.partition("#")[0].split()
]


def problem_with(name, old):
    module, _, attribute = name.partition(":")
    try:
        value = resolve_name(f"{module}:{attribute}")
    except (ImportError, AttributeError) as error:
        return str(error)
    if not old:
        return None
    names = [word.rstrip("=") for word in old if word != "*"]
    positional = names[: old.index("*")] if "*" in old else names
    required = [word for word in old if word.isidentifier()]
    try:
        for given in (names, required):
            inspect.signature(value).bind(**dict.fromkeys(given))
    except TypeError as error:
        return str(error)
    new = [word.rstrip("=") for word in arguments_of(value)]
    return None if new[: len(positional)] == positional else f"takes {new}, not {positional}"


@pytest.mark.parametrize("names", RELEASES, ids=lambda path: path.parent.name)
def test_every_released_name_takes_the_arguments_that_it_took(names):
    problems = {
        name: problem
        for name, *old in map(str.split, names.read_text().splitlines())
        if not any(name == gone or name.startswith((f"{gone}:", f"{gone}.")) for gone in REMOVED)
        if (problem := problem_with(name, old))
    }
    assert problems == {}


def test_an_old_path_gives_the_same_module_as_a_programs_first_import():
    program = """
import bot.manifest, bot.ops.manifest
from infra.postgres import threads
import infra.conversations.threads
assert bot.manifest is bot.ops.manifest and threads is infra.conversations.threads
assert threads.__spec__.name == "infra.conversations.threads"
"""
    subprocess.run([sys.executable, "-c", program], check=True)
