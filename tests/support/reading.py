"""A reader's process takes longer to start than most tests take to run."""

import asyncio

import pytest

from infra import readers

_SHORT = 10_000


@pytest.fixture
def read_in_process(monkeypatch):
    async def read(_, name, data):
        return readers.read(name, data)

    monkeypatch.setattr(readers.Reader, "read", read)


@pytest.fixture
def short_markdown_in_process(monkeypatch):
    """Every other file still goes through the reader's process."""
    through_the_process = readers.Reader.read

    async def read(reader, name, data):
        if name.endswith(".md") and len(data) < _SHORT:
            return await asyncio.to_thread(readers.read, name, data)
        return await through_the_process(reader, name, data)

    monkeypatch.setattr(readers.Reader, "read", read)
