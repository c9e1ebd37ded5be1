"""The Linux calls that confine a process, and that let its supervisor rule on its requests."""

from __future__ import annotations

import ctypes
import errno
import os
import resource
from struct import pack, unpack_from

from infra.sandbox.guest.job import Job
from infra.sandbox.guest.scratch import BLOCK

SIGKILL = 9
_OPEN_FILES = 256

# These calls are recent enough to have one number on every architecture.
_PIDFD_OPEN = 434
_LANDLOCK_CREATE_RULESET, _LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT_SELF = 444, 445, 446

# The third version is the first that governs truncation.
_OLDEST_LANDLOCK = 3
_ALL_RIGHTS = (1 << 15) - 1
_WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << bit for bit in range(1, 6))
_MAKE_DIR, _MAKE_FILE, _MOVE, _TRUNCATE = (1 << bit for bit in (7, 8, 13, 14))
_USE_FILE = _READ_FILE | _WRITE_FILE | _TRUNCATE
_USE_FOLDER = _USE_FILE | _READ_DIR | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_FILE | _MOVE

_PR_SET_PDEATHSIG, _PR_SET_NO_NEW_PRIVS = 1, 38
_CAPABILITIES_V3 = 0x20080522
_SET_MODE_FILTER, _FLAG_NEW_LISTENER = 1, 8
_NOTIF_RECV, _NOTIF_SEND, _FLAG_CONTINUE = 0xC0502100, 0xC0182101, 1

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: object) -> int:
    widened = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result: int = getattr(_libc, function)(*widened)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def open_process(pid: int) -> int:
    """A descriptor that becomes readable when the process ends. Not every Python has its own."""
    return _call("syscall", _PIDFD_OPEN, pid, 0)


def confine(job: Job) -> int:
    """Confine this process for good. Returns the descriptor on which its requests arrive."""
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    if job.landlock_paths is not None:
        _restrict_files(job.landlock_paths, job.scratch)
    _call("capset", pack("Ii", _CAPABILITIES_V3, 0), bytes(24))
    _call("prctl", _PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0)
    os.nice(10)
    for kind, most in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_NOFILE, _OPEN_FILES),
        # Just past the limit, so that a file which hit it is seen to be over.
        (resource.RLIMIT_FSIZE, job.disk_bytes + BLOCK),
        (resource.RLIMIT_AS, job.memory_bytes),
    ):
        ceiling = resource.getrlimit(kind)[1]
        allowed = most if ceiling == resource.RLIM_INFINITY else min(most, ceiling)
        resource.setrlimit(kind, (allowed, allowed))
    instructions = ctypes.create_string_buffer(job.syscall_filter)
    program = pack("HP", len(job.syscall_filter) // 8, ctypes.addressof(instructions))
    seccomp = job.syscall_numbers["seccomp"]
    return _call("syscall", seccomp, _SET_MODE_FILTER, _FLAG_NEW_LISTENER, program)


def _restrict_files(readable: list[str], writable: str) -> None:
    try:
        version = _call("syscall", _LANDLOCK_CREATE_RULESET, None, 0, 1)
    except OSError:
        version = 0
    if version < _OLDEST_LANDLOCK:
        raise OSError("Landlock is off or too old. It needs Linux 6.2 or later.")
    rules = _call("syscall", _LANDLOCK_CREATE_RULESET, pack("Q", _ALL_RIGHTS), 8, 0)
    grants = {path: _READ_FILE | _READ_DIR * os.path.isdir(path) for path in readable}
    for path, rights in {**grants, os.devnull: _USE_FILE, writable: _USE_FOLDER}.items():
        if os.path.exists(path):
            target = os.open(path, os.O_PATH)
            _call("syscall", _LANDLOCK_ADD_RULE, rules, 1, pack("=Qi", rights, target), 0)
            os.close(target)
    _call("syscall", _LANDLOCK_RESTRICT_SELF, rules, 0)
    os.close(rules)


class Request:
    """A system call that waits for the supervisor. Raises OSError if its caller has gone."""

    def __init__(self, listener: int) -> None:
        self._listener = listener
        notice = ctypes.create_string_buffer(80)
        _call("ioctl", listener, _NOTIF_RECV, notice)
        self._id, self.number, self.first_argument = unpack_from("=Q8xi12xQ", notice.raw)

    def answer(self, allow: bool) -> None:
        error, flags = (0, _FLAG_CONTINUE) if allow else (-errno.EPERM, 0)
        _call("ioctl", self._listener, _NOTIF_SEND, pack("=QqiI", self._id, 0, error, flags))
