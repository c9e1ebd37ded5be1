"""`vouch demo` as a process of its own, as a newcomer runs it."""

import asyncio
import os
import re
import sys
from contextlib import asynccontextmanager
from pathlib import Path


@asynccontextmanager
async def running_demo(folder, *sources):
    """Gives the page's address. Leaving is a Ctrl-C, which must end it cleanly."""
    demo = await asyncio.create_subprocess_exec(
        Path(sys.executable).with_name("vouch"),
        "demo",
        *sources,
        cwd=folder,
        env={**os.environ, "VOUCH_DATA_DIR": str(folder / "data"), "VOUCH_PORT": "0"},
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        async for line in demo.stdout:
            if address := re.search(r"Open the local Slack at (\S+)", line.decode()):
                yield address[1]
                break
    finally:
        if demo.returncode is None:
            demo.terminate()
        await demo.communicate()
    assert demo.returncode == 0
