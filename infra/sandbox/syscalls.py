"""The system calls that a program may make. Every other one fails."""

import errno
import fcntl
import socket
import tempfile
import termios
from typing import Any

from infra.sandbox.interpreter import Unavailable

_FILES = """
    access chdir close close_range copy_file_range creat dup dup2 dup3 faccessat faccessat2
    fadvise64 fchdir fdatasync flock fstat fstatfs fsync ftruncate getcwd getdents getdents64 link
    linkat lseek lstat mkdir mkdirat mknod mknodat newfstatat open openat pread64 preadv preadv2
    pwrite64 pwritev pwritev2 read readlink readlinkat readv rename renameat renameat2 rmdir
    sendfile stat statfs statx symlink symlinkat truncate umask unlink unlinkat write writev"""
_MEMORY = "brk madvise mmap mprotect mremap msync munmap"
_WAITING = """
    alarm clock_getres clock_gettime clock_nanosleep epoll_create1 epoll_ctl epoll_pwait epoll_wait
    eventfd2 futex getitimer gettimeofday nanosleep pause pipe pipe2 poll ppoll pselect6
    restart_syscall sched_yield select setitimer time times wait4 waitid"""
_OWN_PROCESS = """
    arch_prctl exit exit_group getcpu getegid geteuid getgid getgroups getpgrp getpid getppid
    getrandom getresgid getresuid getrlimit getrusage gettid getuid rseq rt_sigaction rt_sigpending
    rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait sched_getaffinity set_robust_list
    set_tid_address sigaltstack sysinfo uname"""
# asyncio and multiprocessing talk to themselves over a connected pair, which reaches nothing else.
_SOCKET_PAIRS = "getpeername getsockname getsockopt recvfrom recvmsg sendmsg sendto shutdown"
_OWN_NAMESPACE = """
    accept accept4 bind connect execve getpgid getsid kill listen setpgid setsid setsockopt
    tgkill"""

# F_SETOWN, which would aim signals at another process, is not among these.
_FCNTLS = ("F_DUPFD", "F_DUPFD_CLOEXEC", "F_GETFD", "F_SETFD", "F_GETFL", "F_SETFL")
_FCNTL_LOCKS = ("F_GETLK", "F_SETLK", "F_SETLKW")
_IOCTLS = ("FIOCLEX", "FIONCLEX", "FIONBIO", "FIONREAD", "TCGETS", "TIOCGWINSZ")
_CLONE_THREAD = 0x10000
_CLONE_NAMESPACES = 0x7E020000
_SOCKET_TYPE = 0xF


def compile_filter(own_namespace: bool) -> tuple[bytes, dict[str, int]]:
    """The seccomp program, and the numbers of the calls that the supervisor must know.

    A program with namespaces to itself may start, signal and talk to processes. This blocks.
    """
    try:
        import pyseccomp as seccomp
    except (ImportError, OSError, RuntimeError) as error:
        raise Unavailable("libseccomp is missing. Install it: apt install libseccomp2.") from error

    # Libraries take ENOSYS as a cue to use an older call.
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS))

    def number_of(name: str) -> int:
        return int(seccomp.resolve_syscall(seccomp.Arch.NATIVE, name))

    def rule(action: int, names: str, *conditions: Any) -> None:
        for number in map(number_of, names.split()):
            if number >= 0:  # Not every architecture has every call.
                rules.add_rule(action, number, *conditions)

    def equal(position: int, value: int, mask: int = 2**64 - 1) -> Any:
        return seccomp.Arg(position, seccomp.MASKED_EQ, mask, value)

    rule(seccomp.ALLOW, " ".join([_FILES, _MEMORY, _WAITING, _OWN_PROCESS, _SOCKET_PAIRS]))
    for command in (*_FCNTLS, *_FCNTL_LOCKS):
        rule(seccomp.ALLOW, "fcntl", equal(1, getattr(fcntl, command)))
    for request in _IOCTLS:
        rule(seccomp.ALLOW, "ioctl", equal(1, getattr(termios, request)))
    rule(seccomp.ALLOW, "prlimit64", equal(0, 0))
    stream = equal(1, socket.SOCK_STREAM, _SOCKET_TYPE)
    rule(seccomp.ALLOW, "socketpair", equal(0, socket.AF_UNIX), stream)

    # Landlock does not govern a file's mode or times. Changing them is skipped rather than
    # refused, so that shutil.copy works. Path.touch needs the refusal, to go on and create.
    rule(seccomp.ERRNO(0), "chmod fchmod fchmodat")
    rule(seccomp.ERRNO(0), "utimensat", seccomp.Arg(2, seccomp.NE, 0))
    rule(seccomp.ERRNO(errno.ENOTSUP), "listxattr llistxattr flistxattr")

    if own_namespace:
        rule(seccomp.ALLOW, _OWN_NAMESPACE)
        # From Python 3.14, multiprocessing listens on a socket in the temporary folder.
        rule(seccomp.ALLOW, "socket", equal(0, socket.AF_UNIX))
        rule(seccomp.ERRNO(errno.EPERM), "socket", seccomp.Arg(0, seccomp.NE, socket.AF_UNIX))
        rule(seccomp.NOTIFY, "fork vfork")
        rule(seccomp.NOTIFY, "clone", equal(0, 0, _CLONE_NAMESPACES))
    else:
        rule(seccomp.ERRNO(errno.EPERM), "socket")
        rule(seccomp.NOTIFY, "kill tgkill")
        rule(seccomp.NOTIFY, "clone", equal(0, _CLONE_THREAD, _CLONE_THREAD | _CLONE_NAMESPACES))
        rule(seccomp.ERRNO(errno.EAGAIN), "fork vfork")
        rule(seccomp.ERRNO(errno.EAGAIN), "clone", equal(0, 0, _CLONE_THREAD))

    with tempfile.TemporaryFile() as program:
        rules.export_bpf(program)
        program.seek(0)
        return program.read(), {name: number_of(name) for name in ("seccomp", "kill", "tgkill")}
