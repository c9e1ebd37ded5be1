"""Real `vouch` processes, and a way to take a server from the bot."""

import asyncio
import json
import os
import sys
from contextlib import suppress
from pathlib import Path

import pytest


class Process:
    def __init__(self, process):
        self.process = process
        self.output = ""
        self._reading = asyncio.create_task(self._read())

    async def _read(self):
        async for line in self.process.stdout:
            self.output += line.decode()

    def logged(self, event):
        entries = [json.loads(line) for line in self.output.splitlines() if line.startswith("{")]
        return [entry for entry in entries if entry["event"] == event]

    async def wait(self, within=90):
        await asyncio.wait_for(self._reading, within)
        return await self.process.wait()


class Vouch:
    def __init__(self, folder):
        self.folder = folder
        self.started = []

    async def start(self, *arguments, **variables):
        process = await asyncio.create_subprocess_exec(
            Path(sys.executable).with_name("vouch"),
            *arguments,
            cwd=self.folder,
            env=os.environ | {"VOUCH_DATA_DIR": str(self.folder / "data")} | variables,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        self.started.append(Process(process))
        return self.started[-1]

    async def run(self, *arguments, **variables):
        started = await self.start(*arguments, **variables)
        return await started.wait(), started.output


@pytest.fixture
async def vouch(tmp_path):
    vouch = Vouch(tmp_path)
    yield vouch
    for started in vouch.started:
        with suppress(ProcessLookupError):
            started.process.kill()
        await started.wait()


class Relay:
    """Passes a loopback port on to a server, until it is cut or stalled."""

    def __init__(self):
        self.is_cut = False
        self.flowing = asyncio.Event()
        self.flowing.set()
        self._writers = []

    async def open(self, connect):
        async def relay(reader, writer):
            if self.is_cut:
                writer.close()
                return
            far_reader, far_writer = await connect()
            self._writers += [writer, far_writer]
            await asyncio.gather(self._pump(reader, far_writer), self._pump(far_reader, writer))

        self.server = await asyncio.start_server(relay, "127.0.0.1", 0)
        return self.server.sockets[0].getsockname()[1]

    async def _pump(self, reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(65_536):
                await self.flowing.wait()
                writer.write(data)
        writer.close()

    def cut(self):
        self.is_cut = True
        for writer in self._writers:
            writer.close()

    def mend(self):
        self.is_cut = False
        self.flowing.set()


@pytest.fixture
async def relay(team):
    relay = Relay()
    yield relay
    relay.mend()
    await team.stop()
    relay.cut()
    relay.server.close()
