"""Ask conversations of a keyless assistant: python replay.py FOLDER < conversations.json

It uses only names that 0.1.0 has, so PYTHONPATH chooses the checkout that answers.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import structlog
from infra.knowledge.source_store import add_source
from infra.settings import Settings

from bot.wiring import open_core
from graphs.memory import Memory
from graphs.turn import RunContext, Turn
from infra import storage


async def main(folder: str, conversations: list[list[str]], data_dir: Path) -> None:
    async with open_core(Settings(data_dir=data_dir)) as core:
        await add_source(core.db, folder)
        await core.knowledge.reindex()
        for messages in conversations:
            state = {"memory": Memory()}
            for text in messages:
                turn = Turn(id=uuid4().hex, text=text, author="benchmark")
                given = {"turn": turn, "memory": state["memory"]}
                state = await core.assistant.ainvoke(given, context=RunContext())
            print(state["reply"].model_dump_json())


if __name__ == "__main__":
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))
    with TemporaryDirectory() as scratch:
        try:
            asyncio.run(main(sys.argv[1], json.load(sys.stdin), Path(scratch)))
        finally:
            storage.stop_embedded(Path(scratch))
