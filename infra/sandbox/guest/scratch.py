"""The only folder that a program may write to: filled, measured, collected and removed."""

from __future__ import annotations

import os
import stat

from infra.sandbox.guest.job import Job, Report

WORK = "work"
PROGRAM = "program.py"
BLOCK = 4096
# Any write moves a file's time on from this one, the first that a ZIP archive can hold.
_UNTOUCHED = 315_619_200
_SKIPPED_NAMES = 20


class Scratch:
    def __init__(self, job: Job) -> None:
        self.root = job.scratch
        self.work = f"{self.root}/{WORK}"
        self.program = f"{self.root}/{PROGRAM}"
        self._job = job
        self._given = {f"{self.root}/{name}" for name in job.files}

    def fill(self) -> None:
        os.makedirs(self.root, mode=0o700, exist_ok=True)
        os.mkdir(self.work)
        os.mkdir(f"{self.root}/tmp")
        # Popped, so that attachments do not count against the program's memory.
        while self._job.files:
            name, content = self._job.files.popitem()
            path = f"{self.root}/{name}"
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(content)
            os.utime(path, (_UNTOUCHED, _UNTOUCHED))
        self._allowance = self._job.disk_bytes + _size_of(self.root, float("inf"))

    def overfull(self, unlinked_bytes: int = 0) -> bool:
        room = self._allowance - unlinked_bytes
        try:
            return _size_of(self.root, room) > room
        except OSError:
            # A folder too deep or too private to measure could hold any amount.
            return True

    def collect(self, report: Report) -> None:
        """Take what the program saved. Call this only once all its processes have ended."""
        if self.overfull():
            report.hit("disk")
        if report.limit == "disk" or os.path.islink(self.work) or not os.path.isdir(self.work):
            return
        skipped = []
        for path, found in sorted(_files_below(self.work)):
            name = path[len(self.work) + 1 :]
            if path in self._given and found.st_mtime == _UNTOUCHED:
                continue
            if reason := self._reason_to_skip(path, found, len(report.files)):
                skipped.append((name, reason))
                continue
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                report.files[name] = file.read()
        report.skipped = dict(skipped[:_SKIPPED_NAMES])
        if more := len(skipped[_SKIPPED_NAMES:]):
            report.skipped[f"{more} more"] = "too many to name"

    def _reason_to_skip(self, path: str, found: os.stat_result, taken: int) -> str | None:
        if not stat.S_ISREG(found.st_mode):
            return "not a regular file"
        if not found.st_size:
            return "empty"
        if not os.access(path, os.R_OK):
            return "not readable"
        if taken >= self._job.max_files:
            return f"over the limit of {self._job.max_files} files"
        return None

    def remove(self) -> None:
        """Subfolders are moved to the top first, so that no depth of nesting defeats this."""
        folders = [self.root] if os.path.isdir(self.root) else []
        for folder in folders:
            for entry in list(os.scandir(folder)):
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{self.root}/{os.urandom(8).hex()}")
                    os.chmod(entry, 0o700)
                    os.rename(entry, folders[-1])
                else:
                    os.unlink(entry)
        for folder in reversed(folders):
            os.rmdir(folder)


def _size_of(root: str, enough: float) -> int:
    """Each entry counts as at least a block, which also bounds the number of files."""
    size, folders = 0, [root]
    while folders:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    size += max(_size_of_entry(entry), BLOCK)
                    if size > enough:
                        return size
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
    return size


def _size_of_entry(entry: os.DirEntry[str]) -> int:
    try:
        return entry.stat(follow_symlinks=False).st_size
    except FileNotFoundError:
        return 0


def _files_below(root: str) -> list[tuple[str, os.stat_result]]:
    files, folders = [], [root]
    for folder in folders:
        for entry in os.scandir(folder):
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            else:
                files.append((entry.path, entry.stat(follow_symlinks=False)))
    return files
