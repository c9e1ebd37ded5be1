"""What the bot sends to a supervisor, and how the supervisor answers."""

from __future__ import annotations

import sys


class Job:
    code: str
    imports: str
    """The program's import statements alone, each on the line that it has in the program."""
    files: dict[str, bytes]
    """What the scratch folder starts with, by relative path."""
    scratch: str
    seconds: int
    memory_bytes: int
    processes: int
    output_bytes: int
    disk_bytes: int
    max_files: int

    module_path: list[str]
    syscall_filter: bytes
    syscall_numbers: dict[str, int]
    landlock_paths: list[str] | None
    """What Landlock lets the program read. None inside bubblewrap, where nothing else exists."""

    def __init__(self, fields: dict[str, object]) -> None:
        vars(self).update(fields)


class Report:
    """How a run went. It is sent as records, `kind NUL name NUL size NUL content`."""

    def __init__(self, output_bytes: int) -> None:
        self._output_bytes = output_bytes
        self.files: dict[str, bytes] = {}
        self.skipped: dict[str, str] = {}
        self.begin("imports")

    def begin(self, stage: str) -> None:
        self.stage = stage
        self.status = 0
        self.limit = ""
        self.printed = {"stdout": bytearray(), "stderr": bytearray()}

    @property
    def ok(self) -> bool:
        return not self.status and not self.limit

    def capture(self, stream: str, data: bytes) -> None:
        room = self._output_bytes - sum(map(len, self.printed.values()))
        self.printed[stream] += data[:room]
        if len(data) > room:
            self.hit("output")

    def hit(self, limit: str) -> None:
        self.limit = self.limit or limit

    def send(self) -> None:
        facts = {"stage": self.stage, "limit": self.limit, "status": str(self.status)}
        for kind, records in (
            ("file", self.files),
            ("skipped", {name: reason.encode() for name, reason in self.skipped.items()}),
            ("printed", {name: bytes(data) for name, data in self.printed.items()}),
            ("fact", {name: fact.encode() for name, fact in facts.items()}),
        ):
            for name, content in records.items():
                head = f"{kind}\0{name}\0{len(content)}\0".encode(errors="replace")
                sys.stdout.buffer.write(head + content)
        sys.stdout.buffer.flush()
