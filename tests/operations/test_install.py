"""`make` picks a Python that Vouch's libraries support, or says at once what to install."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.check_python import problem

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("machine", "python", "advice"),
    [
        (("Linux", "2.36", "x86_64"), (3, 11), ""),
        (("Linux", "2.28", "aarch64"), (3, 14), ""),
        (("Darwin", "14.2.1", "arm64"), (3, 14), ""),
        (("Darwin", "13.6", "x86_64"), (3, 13), ""),
        (("Linux", "2.36", "x86_64"), (3, 15), "3.11 to 3.14 on this machine, not 3.15"),
        (("Darwin", "15.1", "arm64"), (3, 9), "3.11 to 3.14 on this machine, not 3.9"),
        (("Darwin", "13.6", "arm64"), (3, 14), "Install Python 3.13"),
        (("Darwin", "15.1", "x86_64"), (3, 14), "Install Python 3.13"),
        (("Darwin", "12.7", "x86_64"), (3, 12), "macOS 13"),
        (("Linux", "", "x86_64"), (3, 12), "glibc"),
        (("Windows", "", "AMD64"), (3, 12), "WSL"),
    ],
)
def test_what_cannot_be_installed_is_refused_with_the_fix(machine, python, advice):
    found = problem(*machine, python)
    assert advice in found
    assert bool(found) == bool(advice)


@pytest.mark.parametrize("has_another", [True, False])
def test_make_passes_over_an_unsupported_python(tmp_path, has_another):
    shutil.copy(CHECKOUT / "Makefile", tmp_path)
    scripts = {"python3": "echo 'not 3.15' >&2; exit 1"}
    if has_another:
        scripts["python3.12"] = f'[ "$1" = -m ] && echo "$@" || exec "{sys.executable}" "$@"'
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o700)
    (tmp_path / "scripts").symlink_to(CHECKOUT / "scripts")
    make = subprocess.run(
        [shutil.which("make"), ".venv/bin/pip"],
        cwd=tmp_path,
        env={"PATH": os.fspath(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert (make.returncode == 0) == has_another
    assert "-m venv .venv" in make.stdout if has_another else "not 3.15" in make.stderr
