"""Install Vouch as a user would, and ask its demo a question: `python -m scripts.check_install`.

Once from a wheel built here, and once from the checkout's git URL, which holds only what is
committed. Each gets a new environment outside the checkout. Needs only Python, git and a network.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[1]
START_SECONDS = 900
ANSWER_SECONDS = 120
# Importing a module of infra.sandbox.guest would run it.
IMPORT_EVERYTHING = """
import importlib, importlib.util, pkgutil
for package in map(importlib.import_module, ("bot", "graphs", "infra")):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        if ".guest." not in module.name:
            importlib.import_module(module.name)
assert not importlib.util.find_spec("torch"), "A plain install has pulled in torch."
"""


def build_wheel(folder: Path) -> str:
    _pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    [wheel] = folder.glob("vouch-*.whl")
    return str(wheel)


def install(requirement: str, environment: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    python = environment / "bin" / "python"
    _pip(python, "install", requirement)
    subprocess.run([python, "-I", "-c", IMPORT_EVERYTHING], check=True)
    return environment / "bin" / "vouch"


def _pip(python: str | Path, *arguments: str | Path) -> None:
    subprocess.run([python, "-m", "pip", "--quiet", *arguments], check=True)


@contextmanager
def demo(vouch: Path, folder: Path) -> Iterator[str]:
    """Gives the address of the page."""
    ours = ("VOUCH_", "SLACK_", "OPENAI_", "TAVILY_", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    environment |= {"VOUCH_DATA_DIR": str(folder / "data"), "VOUCH_PORT": "0"}
    with subprocess.Popen(
        [vouch, "demo"], cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        patience = threading.Timer(START_SECONDS, process.terminate)
        patience.start()
        try:
            ready = next((line for line in process.stdout or () if "is ready" in line), "")
            if not (address := re.search(r"http://\S+", ready)):
                sys.exit("The demo did not start.")
            yield address[0]
        finally:
            patience.cancel()
            process.terminate()
    if process.returncode:
        sys.exit(f"The demo ended with {process.returncode}.")


class Page:
    """The local Slack, used as its browser page uses it."""

    def __init__(self, address: str) -> None:
        self._address = address.partition("/?")[0]
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        # This exchanges the token for a cookie.
        self._opener.open(address).close()

    def fetch(self, path: str, body: dict[str, Any] | None = None) -> str:
        data = json.dumps(body).encode() if body else None
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self._address + path, data, headers)
        with self._opener.open(request, timeout=30) as response:
            return str(response.read().decode())

    def ask(self, question: str, expected: str) -> None:
        said = {"type": "say", "user": "U0MEMBER", "channel": "C0GENERAL"}
        ts = json.loads(self.fetch("/page/actions", said | {"text": f"@Vouch {question}"}))["ts"]
        deadline = time.monotonic() + ANSWER_SECONDS
        while expected not in (shown := self.fetch(f"/page/screen?channel=C0GENERAL&thread={ts}")):
            if time.monotonic() > deadline:
                sys.exit(f"No {expected!r} in the reply to {question!r}:\n{shown}")
            time.sleep(0.5)


def check(way: str) -> None:
    with TemporaryDirectory(prefix="vouch-install-") as scratch:
        folder = Path(scratch)
        requirement = build_wheel(folder) if way == "wheel" else f"git+{CHECKOUT.as_uri()}"
        with demo(install(requirement, folder / "environment"), folder) as address:
            page = Page(address)
            for path in ("/", "/static/app.js", "/samples/regatta-2031"):
                page.fetch(path)
            page.ask("Which sandbox back end is for containers?", expected="sandbox.md")
            page.ask("Which harbour hosts the 2031 regatta?", expected="Approve")
    print(f"{way}: installed, and the demo answered from the manual and raised a card.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["wheel", "git"])
    only = parser.parse_args().only
    for way in [only] if only else ["wheel", "git"]:
        check(way)
