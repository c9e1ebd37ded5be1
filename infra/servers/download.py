"""Install conda-forge's Postgres: `python download.py MAJOR PREFIX CACHE`.

A program of its own, so that the solver's memory and threads never stay in the bot. Progress goes
to standard error, and the reason for a failure to standard output.
"""

import asyncio
import os
import re
import shutil
import sys
from pathlib import Path

from filelock import FileLock

COMPLETE = ".complete"
_ALIAS_VARIABLES = ("CONDA_CHANNEL_ALIAS", "MAMBA_CHANNEL_ALIAS")
_BUNDLE_VARIABLES = ("CONDA_SSL_VERIFY", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


async def install_postgres(major: int, prefix: Path, cache: Path) -> None:
    import rattler

    # These are pixi's files and those that all rattler tools share: mirrors, proxies, TLS.
    config = rattler.Config.load_from_default_locations("pixi")
    alias = next(filter(None, map(os.environ.get, _ALIAS_VARIABLES)), None)
    channels = rattler.ChannelConfig(f"{alias.rstrip('/')}/") if alias else config.channel_config
    client = rattler.Client.from_config(config)
    channel = rattler.Channel("conda-forge", channels)
    source = _without_secrets(channel.base_url)
    print(f"Downloading PostgreSQL {major} from {source}, once (about 40 MB).", file=sys.stderr)
    packages = await rattler.solve(
        [channel],
        [f"postgresql {major}.*"],
        gateway=rattler.Gateway.from_config(config, cache / "index", client, show_progress=True),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    print(f"Installing {len(packages)} packages in {prefix}.", file=sys.stderr)
    await rattler.install(packages, prefix, cache / "packages", client=client, config=config)


def _without_secrets(text: str) -> str:
    """A mirror's address may hold a password or a token."""
    return re.sub(r"(?<=://)[^/\s]*@|/t/[^/\s]+", "", text)


def _adopt_certificate_bundle() -> None:
    """Of the usual names for a company's certificates, rattler reads only SSL_CERT_FILE."""
    for name in _BUNDLE_VARIABLES:
        if Path(bundle := os.environ.get(name, "")).is_file():
            os.environ.setdefault("SSL_CERT_FILE", bundle)


def main(major: int, prefix: Path, cache: Path) -> int:
    _adopt_certificate_bundle()
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(prefix.with_suffix(".lock")):
            if not (prefix / COMPLETE).exists():
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(install_postgres(major, prefix, cache))
                (prefix / COMPLETE).touch()
    except Exception as error:  # rattler's errors have no common base.
        print(_without_secrets(str(error)).partition("\n")[0])
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3])))
