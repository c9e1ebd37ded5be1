"""The Python that runs approved code: what it has, and which files it needs to see."""

import json
import mimetypes
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from infra.errors import VouchError

OLDEST_PYTHON = (3, 9)
_GUEST = "infra.sandbox.guest"
_SYSTEM_FILES = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib"),
    *("/usr/share/zoneinfo", "/usr/share/fonts", "/usr/share/matplotlib", "/etc/ld.so.cache"),
    # Libraries that find these must be able to read them: openpyxl fails on import otherwise.
    *("/etc/matplotlibrc", *mimetypes.knownfiles),
)


class Unavailable(VouchError):
    """A back end cannot confine programs here."""


@dataclass(frozen=True)
class Interpreter:
    executable: Path
    version: str
    prefix: Path
    base_prefix: Path
    module_path: list[str]
    packages: dict[str, str]
    supervisor: bytes
    """The supervisor's modules, compiled by this interpreter."""

    def needed_paths(self) -> list[Path]:
        """Never a whole prefix: a virtual environment may be made in the checkout itself."""
        paths = [*map(Path, [*_SYSTEM_FILES, *self.module_path]), self.prefix / "pyvenv.cfg"]
        for prefix in {self.prefix, self.base_prefix, self.base_prefix.resolve()}:
            paths += [prefix / "lib", prefix / "lib64", prefix / "share" / "zoneinfo"]
        return paths


def guest_source(module: str) -> str:
    return files(_GUEST).joinpath(f"{module}.py").read_text(encoding="utf-8")


def inspect_interpreter(python: Path, modules: Iterable[str]) -> Interpreter:
    """Ask an interpreter about itself. The last module is the supervisor. This blocks."""
    advice = "Set VOUCH_SANDBOX_PYTHON to the path of Python 3.9 or later, or unset it."
    try:
        answer = subprocess.run(
            [python.expanduser(), "-I", "-c", guest_source("probe")],
            input=json.dumps({f"{_GUEST}.{name}": guest_source(name) for name in modules}).encode(),
            capture_output=True,
            check=True,
            timeout=60,
        )
        facts = json.loads(answer.stdout)
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise Unavailable(f"{python} does not run as Python. {advice}") from error
    if tuple(facts["version"]) < OLDEST_PYTHON:
        raise Unavailable(f"{python} is too old. {advice}")
    return Interpreter(
        executable=Path(facts["executable"]),
        version=".".join(map(str, facts["version"])),
        prefix=Path(facts["prefix"]),
        base_prefix=Path(facts["base_prefix"]),
        module_path=facts["module_path"],
        packages=facts["packages"],
        supervisor=bytes.fromhex(facts["supervisor"]),
    )


def visible_paths(wanted: Iterable[Path], data_dir: Path) -> list[Path]:
    """The wanted paths that exist, cut around anything of the bot's that lies inside them."""
    wanted = [path for path in wanted if path.exists()]
    # Installed from a wheel, Vouch's folder is site-packages, which programs do need.
    folders = {Path(__file__).resolve().parents[2], Path.cwd(), Path.home().resolve()}
    private = folders - {path.resolve() for path in wanted} | {data_dir, Path(".env").resolve()}
    visible = {part for path in wanted for part in _around(path, private)}
    return sorted(path for path in visible if visible.isdisjoint(path.parents))


def _around(path: Path, private: set[Path]) -> Iterator[Path]:
    real = path.resolve()
    if real in private:
        return
    if not any(real in each.parents for each in private):
        yield path
        return
    for child in path.iterdir():
        # Listing a link would expose its target, wherever that is.
        if child.exists() and child.resolve().parent == real:
            yield from _around(child, private)
