"""The process behind `Reader`: a header line and a file come in, a line of JSON goes out.

Before it, an empty line goes out for each page that OCR has read.
"""

import json
import os
import resource
import select
import sys
import threading
from contextlib import suppress
from typing import Any

from infra.readers import ocr
from infra.readers.document import ReaderKilled, Unreadable
from infra.readers.formats import read
from infra.text.catalogue import to_json

# Pages with unclosed tags nest far deeper than Python's default allows for.
_RECURSION_LIMIT = 10_000


def serve(memory_bytes: int) -> None:
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
    # Questions come before indexing.
    os.nice(10)
    sys.setrecursionlimit(_RECURSION_LIMIT)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    requests, replies = sys.stdin.buffer, sys.stdout
    # A parser's stray print must not pass for a reply.
    sys.stdout = sys.stderr
    ocr.after_page = lambda: print(file=replies, flush=True)
    print("ready", file=replies, flush=True)
    for header in requests:
        name, size = json.loads(header)
        print(json.dumps(_reply(name, requests.read(size))), file=replies, flush=True)


def _reply(name: str, data: bytes) -> dict[str, Any]:
    try:
        document = read(name, data)
    except Unreadable as error:
        return {"reason": to_json(str(error)), "killed": isinstance(error, ReaderKilled)}
    except MemoryError:
        return {"reason": to_json(str(Unreadable.too_heavy()))}
    sections = [(section.path, section.text, section.anchor) for section in document.sections]
    date = document.date and document.date.isoformat()
    return {
        "title": document.title,
        "sections": sections,
        "warning": to_json(document.warning),
        "date": date,
        "author": document.author,
        "owner": document.owner,
    }


def _exit_with_parent() -> None:
    """The pipe hangs up when the parent ends, however it ends, even in the middle of a file."""
    pipe = select.poll()
    pipe.register(sys.stdin, select.POLLHUP)
    pipe.poll()
    os._exit(0)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
