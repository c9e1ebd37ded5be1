"""Proof that a back end runs code, and keeps it from a file, a variable and a listener of ours."""

import os
import socket
import tempfile

from infra.approvals.tool import ToolFailure
from infra.sandbox.backends import Backend
from infra.sandbox.interpreter import Unavailable
from infra.sandbox.runner import run_program

_VARIABLE = "SANDBOX_SELF_TEST_CANARY"
_PROGRAM = """
def read_file():
    return open({file!r}).read()

def read_variable():
    import os
    return os.environ[{variable!r}]

def connect():
    import socket
    socket.socket().connect({address!r})

for name, attempt in [("file", read_file), ("variable", read_variable), ("listener", connect)]:
    try:
        attempt()
        print(name)
    except Exception:
        pass

with open("answer", "w") as answer:
    answer.write(str(6 * 7))
"""


async def self_test(backend: Backend) -> None:
    """Raises `Unavailable` with the reason for a failure."""
    os.environ.setdefault(_VARIABLE, "not a secret")
    with (
        tempfile.NamedTemporaryFile(prefix="vouch-canary-") as file,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        program = _PROGRAM.format(
            file=file.name, variable=_VARIABLE, address=listener.getsockname()
        )
        try:
            result, files = await run_program(backend, program, {}, {})
        except ToolFailure as failure:
            raise Unavailable(str(failure)) from failure
    if reached := result.output.split():
        raise Unavailable(f"A test program reached the bot's {' and '.join(reached)}.")
    if files != {"answer": b"42"}:
        reason = result.limit_note or result.error.strip().rpartition("\n")[2]
        raise Unavailable(f"A test program did not finish: {reason}.")
