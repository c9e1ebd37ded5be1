"""Stands between Vouch and a stdio server: `python leash.py PARENT_PID LONGEST_LINE COMMAND…`.

The SDK reads a server's output without bound, and cannot end the server once Vouch itself has been
killed. This leads the process group that the SDK makes, and imports nothing of Vouch's.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from typing import IO

# Far more than any server needs. One that writes faster waits at its pipe.
LINES_PER_SECOND = 500
_LOOK_SECONDS = 0.2
_GRACE_SECONDS = 2


def relay(source: IO[bytes], longest: int) -> None:
    """Pass on messages until the output ends, or a line does not."""
    while (line := source.readline(longest)).endswith(b"\n"):
        # Servers do log to their output, and the SDK would log each such line in turn.
        if line.lstrip().startswith(b"{"):
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
        time.sleep(1 / LINES_PER_SECOND)


def main(parent: int, longest: int, command: list[str]) -> None:
    # A SIGTERM to the group is for the server. Unlike SIG_IGN, a handler is not inherited.
    signal.signal(signal.SIGTERM, lambda *_: None)
    server = subprocess.Popen(command, stdout=subprocess.PIPE)
    relaying = threading.Thread(target=relay, args=(server.stdout, longest), daemon=True)
    relaying.start()
    while relaying.is_alive() and server.poll() is None and os.getppid() == parent:
        relaying.join(_LOOK_SECONDS)
    try:
        os.killpg(os.getpid(), signal.SIGTERM)
        server.wait(_GRACE_SECONDS)
        relaying.join(_LOOK_SECONDS)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
