"""Describe this interpreter, and compile the supervisor's modules for it once."""

from __future__ import annotations

import json
import marshal
import os
import site
import sys
import sysconfig


def describe(sources: dict[str, str]) -> dict[str, object]:
    package_folders = [path for path in site.getsitepackages() if os.path.isdir(path)]
    own = [*package_folders, sysconfig.get_path("stdlib")]
    # Other entries come from .pth files, as an editable install's checkout does.
    module_path = [p for p in sys.path if any(f"{p}/".startswith(f"{each}/") for each in own)]
    releases = [
        name.rpartition(".")[0].split("-")
        for folder in package_folders
        for name in os.listdir(folder)
        if name.endswith((".dist-info", ".egg-info"))
    ]
    modules = [(name, compile(source, name, "exec")) for name, source in sources.items()]
    return {
        "version": sys.version_info[:2],
        "executable": sys.executable,
        "prefix": sys.prefix,
        "base_prefix": sys.base_prefix,
        "module_path": module_path,
        "packages": {release[0].lower(): "".join(release[1:2]) for release in releases},
        "supervisor": marshal.dumps(modules).hex(),
    }


if __name__ == "__main__":
    print(json.dumps(describe(json.load(sys.stdin))))
