"""Exit with the fix unless Vouch's libraries have wheels for this Python. Any Python 3 runs it."""

import platform
import sys


def problem(system: str, release: str, machine: str, python: "tuple[int, int]") -> str:
    """Say why Vouch cannot be installed, or nothing. `release` is macOS's version or glibc's."""
    version = tuple(int(part) for part in release.split(".")[:2] if part)
    oldest = {"Linux": (2, 28), "Darwin": (13,)}.get(system)
    if not oldest or version < oldest or machine not in ("x86_64", "aarch64", "arm64"):
        return (
            "Vouch needs macOS 13 or later, or 64-bit Linux with glibc 2.28 or later. "
            "Use WSL on Windows, and the Dockerfile elsewhere."
        )
    # ONNX Runtime sets both bounds.
    is_older_mac = system == "Darwin" and (machine == "x86_64" or version < (14,))
    newest = 13 if is_older_mac else 14
    if not (3, 11) <= python <= (3, newest):
        return (
            f"Vouch needs Python 3.11 to 3.{newest} on this machine, not {python[0]}.{python[1]}. "
            f"Install Python 3.{newest} and run make again, or name one in PYTHON."
        )
    return ""


if __name__ == "__main__":
    release = platform.mac_ver()[0] or platform.libc_ver()[1]
    sys.exit(problem(platform.system(), release, platform.machine(), sys.version_info[:2]) or None)
