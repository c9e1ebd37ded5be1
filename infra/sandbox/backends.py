"""The three ways to confine a program. Each is a command that starts a supervisor."""

import os
import shutil
import sys
import tempfile
from abc import ABC, abstractmethod
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar

from infra.config.settings import Settings
from infra.limits import MEGABYTE
from infra.sandbox.interpreter import Interpreter, Unavailable, inspect_interpreter, visible_paths
from infra.text.catalogue import mark

# Reads the supervisor's modules and the job from standard input.
_BOOTSTRAP = """
import marshal, sys
def receive():
    return marshal.loads(sys.stdin.buffer.read(int(sys.stdin.buffer.readline())))
for name, code in receive():
    module = sys.modules[name] = type(sys)(name)
    exec(code, vars(module))
module.main(module.Job(receive()))
"""
_WELL_KNOWN = ("numpy", "pandas", "matplotlib", "scipy", "seaborn", "scikit_learn", "openpyxl")


class Backend(ABC):
    """Creating one blocks, and raises `Unavailable` if something that it needs is missing."""

    name: ClassVar[str]
    interpreter: Interpreter
    packages: dict[str, str]
    """What programs can import, with versions."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    @abstractmethod
    def language(self) -> str:
        """Completes "It runs in…" for an approver."""

    @property
    @abstractmethod
    def abilities(self) -> str:
        """Tells a model what programs can use."""

    @property
    @abstractmethod
    def process_limit(self) -> str:
        """Completes "It was stopped by…"."""

    def scratch_folder(self) -> str:
        return f"{Path(tempfile.gettempdir()).resolve()}/vouch-run-{os.urandom(8).hex()}"

    def command(self, given_bytes: int) -> list[str]:
        """`given_bytes` is the room taken by the files that the program starts with."""
        return [str(self.interpreter.executable), "-IBu", "-Xutf8", "-c", _BOOTSTRAP]

    def confinement(self) -> dict[str, object]:
        """The fields of a `Job` that depend on the back end."""
        return {}


class _Linux(Backend):
    own_namespace: ClassVar[bool]

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if sys.platform != "linux":
            raise Unavailable("It needs Linux.")
        from infra.sandbox.syscalls import compile_filter

        self._filter, self._numbers = compile_filter(self.own_namespace)
        python = settings.sandbox_python or Path(sys.executable)
        self.interpreter = inspect_interpreter(python, ("job", "scratch", "kernel", "supervisor"))
        self.packages = {n: v for n, v in self.interpreter.packages.items() if n != "vouch"}

    @property
    def language(self) -> str:
        return f"Python {self.interpreter.version}"

    @property
    def abilities(self) -> str:
        known = [f"{name} {self.packages[name]}" for name in _WELL_KNOWN if name in self.packages]
        # Vouch's own environment holds its libraries, which would cost tokens in every prompt.
        others = sorted(self.packages.keys() - _WELL_KNOWN) if self.settings.sandbox_python else []
        installed = ", ".join([*known, *others]) or "only the standard library"
        charts = "plt.show() saves each open figure as a PNG. " * ("matplotlib" in self.packages)
        return f"{charts}Keep to {self.process_limit}. Installed: {installed}."

    def confinement(self) -> dict[str, object]:
        return {
            "module_path": self.interpreter.module_path,
            "syscall_filter": self._filter,
            "syscall_numbers": self._numbers,
            "landlock_paths": None,
        }


class Bubblewrap(_Linux):
    name = "bubblewrap"
    own_namespace = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        bwrap = shutil.which("bwrap")
        if not bwrap:
            raise Unavailable("bwrap is missing. Install it: apt install bubblewrap.")
        self._bwrap = [bwrap, "--unshare-all", "--unshare-user", "--die-with-parent", "--as-pid-1"]
        self._bwrap += ["--cap-drop", "ALL", "--uid", "65534", "--gid", "65534"]
        self._bwrap += ["--hostname", "sandbox", "--chdir", "/"]
        programs = map(Path, ("/bin", "/usr/bin", "/etc/alternatives"))
        wanted = [*self.interpreter.needed_paths(), *programs]
        visible = visible_paths([*wanted, self.interpreter.executable.resolve()], settings.data_dir)
        for path in visible:
            self._bwrap += ["--ro-bind-try", str(path), str(path)]
        # Python finds its virtual environment by the name under which it was started.
        python = self.interpreter.executable
        if not any(python.is_relative_to(path) for path in visible):
            self._bwrap += ["--symlink", str(python.resolve()), str(python)]
        for device in ("/dev/null", "/dev/zero", "/dev/urandom"):
            self._bwrap += ["--dev-bind", device, device]
        self._bwrap += ["--symlink", f"{self.scratch_folder()}/tmp", "/dev/shm"]
        # An interpreter that lives below /tmp has taken that name.
        if not any(path.is_relative_to("/tmp") for path in (*visible, python)):
            self._bwrap += ["--symlink", f"{self.scratch_folder()}/tmp", "/tmp"]

    @property
    def process_limit(self) -> str:
        return mark(
            "the limit of {count} processes and threads", count=self.settings.sandbox_processes
        )

    def scratch_folder(self) -> str:
        return "/sandbox"

    def command(self, given_bytes: int) -> list[str]:
        # With room to spare, so that a program which fills it is seen to be over the limit.
        size = given_bytes + (self.settings.sandbox_disk_mb + 1) * MEGABYTE
        scratch = ["--size", str(size), "--tmpfs", self.scratch_folder()]
        return [*self._bwrap, *scratch, "--remount-ro", "/", *super().command(given_bytes)]


class Landlock(_Linux):
    name = "landlock"
    own_namespace = False

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        wanted = [*self.interpreter.needed_paths(), Path("/dev/zero"), Path("/dev/urandom")]
        self._readable = list(map(str, visible_paths(wanted, settings.data_dir)))

    @property
    def process_limit(self) -> str:
        return mark(
            "the limit of one process with {count} threads", count=self.settings.sandbox_processes
        )

    def confinement(self) -> dict[str, object]:
        return super().confinement() | {"landlock_paths": self._readable}


class Monty(Backend):
    name = "monty"
    language = mark("Monty, a subset of Python")
    process_limit = mark("the limit of one process")
    abilities = (
        "No third-party package can be imported, so there are no charts, and only a few standard "
        "modules can, such as json, csv, re, math, statistics, datetime, collections and pathlib. "
        "yield, sys.exit, threads and processes do not work."
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if not find_spec("pydantic_monty"):
            raise Unavailable("It is not installed. Install Vouch with its monty extra.")
        modules = ("job", "scratch", "monty_host")
        self.interpreter = inspect_interpreter(Path(sys.executable), modules)
        self.packages = {}


BACKENDS: dict[str, type[Backend]] = {each.name: each for each in (Bubblewrap, Landlock, Monty)}
