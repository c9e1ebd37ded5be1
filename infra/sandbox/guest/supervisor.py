"""Run a program's imports, then the program, each in a confined child, within the job's limits.

Inside bubblewrap this is process 1. Under Landlock it is an ordinary child of the bot. Either way
its standard input closes when the bot gives up or dies, and it then ends the run and cleans up.
"""

from __future__ import annotations

import _socket
import os
import select
import sys
import time
from struct import pack, unpack

from infra.sandbox.guest.job import Job, Report
from infra.sandbox.guest.kernel import SIGKILL, Request, confine, open_process
from infra.sandbox.guest.scratch import Scratch

_DISK_CHECK_SECONDS = 0.02
_BOT = 0


def main(job: Job) -> None:
    scratch, report = Scratch(job), Report(job.output_bytes)
    supervisor = os.getpid()
    try:
        scratch.fill()
        deadline = time.monotonic() + job.seconds
        for stage, source in (("imports", job.imports), ("program", job.code)):
            if report.ok and (source or stage == "program"):
                report.begin(stage)
                child = Child(job, scratch, report)
                if not child.pid:
                    return _execute(source, job, scratch)
                child.watch(deadline)
        scratch.collect(report)
    finally:
        # Bubblewrap's folder is a mount that vanishes by itself.
        if os.getpid() == supervisor and job.landlock_paths is not None:
            scratch.remove()
    report.send()
    os._exit(0)


def _execute(source: str, job: Job, scratch: Scratch) -> None:
    """Behave as `python program.py` does, leaving the interpreter to end in its usual way."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "infra"]:
        del sys.modules[name]
    # The working folder comes last, so that an attachment cannot stand in for a library.
    sys.path[:] = [*job.module_path, f"{scratch.root}/lib", scratch.work]
    sys.argv[:] = [scratch.program]
    module = sys.modules["__main__"] = type(sys)("__main__")
    module.__file__ = scratch.program
    try:
        exec(compile(source, scratch.program, "exec", dont_inherit=True), vars(module))
    except SystemExit:
        raise
    except BaseException as error:
        own_frames = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(own_frames), own_frames)
        sys.exit(1)


class Child:
    """Creating one forks. In the new process `pid` is 0, and confinement is already complete."""

    def __init__(self, job: Job, scratch: Scratch, report: Report) -> None:
        self._job, self._scratch, self._report = job, scratch, report
        self._own_namespace = job.landlock_paths is None
        self._tasks = self._tasks_ever = 1
        ours, theirs = _socket.socketpair()
        stdout, stderr = os.pipe(), os.pipe()
        self.pid = os.fork()
        if not self.pid:
            ours.close()
            self._enter(theirs, stdout[1], stderr[1])
            return
        theirs.close()
        os.close(stdout[1])
        os.close(stderr[1])
        self._streams = {stdout[0]: "stdout", stderr[0]: "stderr"}
        problem, handed, _, _ = ours.recvmsg(1024, _socket.CMSG_SPACE(4))
        if not handed:
            sys.exit(problem.decode(errors="replace") or "The program could not be confined.")
        self._requests: int = unpack("i", handed[0][2])[0]
        ours.close()

    def _enter(self, supervisor: _socket.socket, stdout: int, stderr: int) -> None:
        try:
            os.setsid()
            os.chdir(self._scratch.work)
            for standard, source in enumerate((os.open(os.devnull, os.O_RDONLY), stdout, stderr)):
                os.dup2(source, standard)
            requests = pack("i", confine(self._job))
            # This fails if the supervisor died before its death could be made to end this process.
            supervisor.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, requests)])
            supervisor.close()
            os.closerange(3, 256)
        except BaseException as error:
            try:
                supervisor.send(f"The program could not be confined: {error}".encode())
            finally:
                os._exit(1)

    def watch(self, deadline: float) -> None:
        ended = open_process(self.pid)
        try:
            self._serve(ended, deadline)
        finally:
            # To process 1, -1 means every other process of its namespace.
            os.kill(-1 if self._own_namespace and os.getpid() == 1 else self.pid, SIGKILL)
            self._report.status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        self._reap(0)
        for stream, name in self._streams.items():
            while data := os.read(stream, 65_536):
                self._report.capture(name, data)
        for descriptor in (ended, self._requests, *self._streams):
            os.close(descriptor)

    def _serve(self, ended: int, deadline: float) -> None:
        events = select.poll()
        for descriptor in (_BOT, ended, self._requests, *self._streams):
            events.register(descriptor, select.POLLIN)
        next_disk_check = time.monotonic() + _DISK_CHECK_SECONDS
        while not self._report.limit:
            for descriptor, event in events.poll(_DISK_CHECK_SECONDS * 1000):
                if descriptor == _BOT:
                    sys.exit("The bot has left.")
                elif descriptor == ended:
                    return
                elif not event & select.POLLIN:
                    events.unregister(descriptor)
                elif descriptor == self._requests:
                    self._rule()
                else:
                    self._report.capture(self._streams[descriptor], os.read(descriptor, 65_536))
            if time.monotonic() > deadline:
                self._report.hit("time")
            if time.monotonic() > next_disk_check:
                if self._scratch.overfull(self._unlinked_bytes()):
                    self._report.hit("disk")
                next_disk_check = time.monotonic() + _DISK_CHECK_SECONDS

    def _rule(self) -> None:
        """Rule on a signal or a new task. RLIMIT_NPROC would spare root, and count the bot's."""
        numbers = self._job.syscall_numbers
        try:
            request = Request(self._requests)
            if request.number in (numbers["kill"], numbers["tgkill"]):
                request.answer(allow=request.first_argument == self.pid)
            elif self._admit_task():
                request.answer(allow=True)
            else:
                self._report.hit("processes")
        except (FileNotFoundError, InterruptedError):
            pass  # A signal interrupted the caller, which asks again if it lives.

    def _admit_task(self) -> bool:
        # Tasks end unseen, so they are counted afresh when the tally reaches the limit.
        if self._tasks >= self._job.processes:
            self._tasks = self._count_tasks()
        self._tasks += 1
        self._tasks_ever += 1
        return self._tasks <= self._job.processes

    def _count_tasks(self) -> int:
        if not self._own_namespace:
            return len(os.listdir(f"/proc/{self.pid}/task"))
        self._reap(os.WNOHANG)
        # There is no /proc in here, but a fresh namespace numbers its tasks in order.
        return sum(map(_exists, range(self.pid, self.pid + self._tasks_ever)))

    def _reap(self, options: int) -> None:
        """Bury the orphans that process 1 inherits, but leave the program's own status."""
        try:
            while dead := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT | options):
                if dead.si_pid == self.pid:
                    return
                os.waitpid(dead.si_pid, 0)
        except ChildProcessError:
            pass

    def _unlinked_bytes(self) -> int:
        """Temporary files that are open but have no name. Bubblewrap's mount bounds these."""
        try:
            files = [os.stat(entry) for entry in os.scandir(f"/proc/{self.pid}/fd")]
        except OSError:
            return 0
        return sum({file.st_ino: file.st_size for file in files if not file.st_nlink}.values())


def _exists(task: int) -> bool:
    try:
        os.kill(task, 0)
    except ProcessLookupError:
        return False
    return True
