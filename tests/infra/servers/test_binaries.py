import socket

import pytest

from infra.errors import VouchError
from infra.servers import binaries, download


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine with versions 13, 16 and 15 installed, and a cache of its own."""
    folders = {major: tmp_path / str(major) for major in (13, 16, 15)}
    for major, folder in folders.items():
        folder.mkdir()
        (folder / "initdb").touch()
        (folder / "postgres").write_text(f"#!/bin/sh\necho 'postgres (PostgreSQL) {major}.2'")
        (folder / "postgres").chmod(0o755)
    monkeypatch.setattr(binaries, "installed_folders", folders.values)
    monkeypatch.setattr(binaries, "_server_can_reach", lambda path: True)
    monkeypatch.setattr(binaries, "user_cache_path", lambda name: tmp_path / "cache")
    return folders


def test_a_new_cluster_takes_the_first_supported_version(machine):
    assert binaries.find_or_install(None) == machine[16]


def test_an_existing_cluster_keeps_its_version(machine):
    assert binaries.find_or_install(15) == machine[15]


@pytest.mark.usefixtures("machine")
def test_a_finished_download_is_reused(tmp_path):
    prefix = tmp_path / "cache" / "postgresql-17"
    prefix.mkdir(parents=True)
    (prefix / download.COMPLETE).touch()
    assert binaries.find_or_install(17) == prefix / "bin"


@pytest.mark.usefixtures("machine")
def test_a_failed_download_names_the_mirror_and_the_ways_out(monkeypatch, capfd):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        mirror = f"127.0.0.1:{refusing.getsockname()[1]}"
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", f"http://me:hunter2@{mirror}")
        with pytest.raises(VouchError, match=r"postgresql-17.*DATABASE_URL") as failure:
            binaries.find_or_install(17)
    progress = capfd.readouterr().err
    assert f"Downloading PostgreSQL 17 from http://{mirror}/conda-forge" in progress
    assert "hunter2" not in progress + str(failure.value)
