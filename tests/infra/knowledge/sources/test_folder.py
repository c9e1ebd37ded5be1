import errno
import os
import sys
import unicodedata
from pathlib import Path

import pytest

from infra import limits
from infra.errors import VouchError
from infra.knowledge.sources.connectors import normalise
from infra.knowledge.sources.types import SourceUnavailable
from tests.support.services.website import Fetched, listing


def write(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("text")


async def test_files_get_composed_names_and_links(tmp_path):
    write(tmp_path, unicodedata.normalize("NFD", "hr/휴 #1.MD"))
    found, _ = await listing(tmp_path, base_url="https://wiki.example/docs/")
    link = "https://wiki.example/docs/hr/%ED%9C%B4%20%231.MD"
    assert found == {"hr/휴 #1.MD": Fetched("휴 #1.MD", link, b"text")}


async def test_a_single_file_is_a_source(tmp_path):
    write(tmp_path, "a.md", "b.md")
    assert await listing(tmp_path / "a.md") == ({"a.md": Fetched("a.md", None, b"text")}, {})


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
async def test_a_name_in_a_windows_code_page_is_decoded(tmp_path):
    write(tmp_path, os.fsdecode("연차 규정.txt".encode("cp949")))
    assert list((await listing(tmp_path))[0]) == ["연차 규정.txt"]


async def test_what_is_left_out_and_why(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 10)
    docs = tmp_path / "docs"
    write(tmp_path, "secret.md")
    write(docs, "a.md", ".hidden.md", ".git/b.md", "~$lock.docx", "film.mp4")
    (docs / "big.txt").write_text("x" * 11)
    os.mkfifo(docs / "pipe.md")
    targets = {"in.md": "a.md", "out.md": "../secret.md", "peek.md": ".hidden.md", "loop": "."}
    for name, target in {**targets, "self.md": "self.md"}.items():
        (docs / name).symlink_to(target)
    found, skipped = await listing(docs)
    assert list(found) == ["a.md", "in.md"]
    assert {name: skip.reason for name, skip in skipped.items() if not skip.keep} == {
        "big.txt": "larger than 50 MB",
        "loop": "a link to a folder that is indexed under its own name",
        "out.md": "a link that leaves the folder",
        "peek.md": "a link to a hidden file",
        "film.mp4": "unsupported type (.mp4)",
        "pipe.md": "not a regular file",
        "self.md": "a link that leads nowhere",
    }


@pytest.mark.parametrize(("code", "stays"), [(errno.EIO, True), (errno.EACCES, False)])
async def test_a_subfolder_outlasts_a_fault_but_not_its_closing(tmp_path, monkeypatch, code, stays):
    write(tmp_path, "hr/a.md", "hr-old.md")
    iterdir = Path.iterdir

    # Permissions do not bind root, as which tests may run.
    def refuse(folder):
        if folder.name == "hr":
            raise OSError(code, os.strerror(code))
        return iterdir(folder)

    monkeypatch.setattr(Path, "iterdir", refuse)
    found, skipped = await listing(tmp_path)
    assert list(found) == ["hr-old.md"]
    assert skipped["hr/"].covers("hr/a.md") == stays
    assert not skipped["hr/"].covers("hr-older.md")


@pytest.mark.parametrize(("name", "reason"), [("", "is empty"), ("gone", "no such file")])
async def test_an_empty_or_missing_folder_is_unavailable(tmp_path, name, reason):
    with pytest.raises(SourceUnavailable, match=reason):
        await listing(tmp_path / name)


def test_a_location_has_one_spelling(tmp_path, monkeypatch):
    write(tmp_path, "docs/a.md")
    monkeypatch.chdir(tmp_path)
    assert normalise("./docs/") == str(tmp_path / "docs")
    assert normalise(" HTTPS://Docs.Example:443/a/../b/#top") == "https://docs.example/b/"
    assert normalise("http://docs.example") == "http://docs.example/"


@pytest.mark.parametrize(
    "location",
    [
        "",
        "no/such",
        "a\0b",
        "x" * 5000,
        "ftp://a.example/",
        "http://",
        "http://a:b/",
        "http://a b/",
        "https://a.example/?usp=sharing #people",
    ],
    ids=lambda location: repr(location[:20]),
)
def test_a_bad_location_is_refused(location):
    with pytest.raises(VouchError, match="https://"):
        normalise(location)


def test_a_password_in_an_address_is_refused_and_not_repeated():
    with pytest.raises(VouchError, match="password") as caught:
        normalise("https://me:hunter2@docs.example/")
    assert "hunter2" not in str(caught.value)
