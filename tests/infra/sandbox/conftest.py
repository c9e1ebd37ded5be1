import os

import pytest

from infra.approvals.results import RunResult
from infra.config.settings import Settings
from infra.sandbox.backends import BACKENDS
from infra.sandbox.tool import diagnose, open_code_tool


@pytest.fixture(scope="session")
async def problems():
    return await diagnose(Settings())


def available(name, problems):
    if problem := problems[name]:
        give_up = pytest.fail if os.environ.get("REQUIRE_SANDBOXES") == "1" else pytest.skip
        give_up(f"{name} is unavailable. {problem}")
    return name


@pytest.fixture(scope="session", params=BACKENDS)
def backend(request, problems):
    return available(request.param, problems)


@pytest.fixture(scope="session", params=["bubblewrap", "landlock"])
def linux_backend(request, problems):
    return available(request.param, problems)


class Sandbox:
    """The real tool, with its output read back as graphs read it."""

    def __init__(self, name, **settings):
        self.name = name
        self.settings = Settings(sandbox=name, **settings)
        self.tool = None

    def set(self, **settings):
        return Sandbox(self.name, **settings)

    async def open(self):
        self.tool = self.tool or await open_code_tool(self.settings)
        return self.tool

    async def output(self, code, files=None):
        return await (await self.open()).run(code, files or {})

    async def run(self, code, files=None):
        return RunResult.model_validate((await self.output(code, files)).data)


@pytest.fixture(scope="session")
def sandbox(backend):
    return Sandbox(backend)


@pytest.fixture(scope="session")
def linux(linux_backend):
    """A back end that runs a whole Python."""
    return Sandbox(linux_backend)


@pytest.fixture(scope="session")
def bubblewrap(problems):
    return Sandbox(available("bubblewrap", problems))
