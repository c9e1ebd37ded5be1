"""The documents of a git branch, folder or wiki. Nothing is checked out: blobs are read by id."""

import asyncio
import os
import re
import shutil
import signal
from asyncio.subprocess import PIPE
from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Self
from urllib.parse import quote, unquote

from yarl import URL

from infra import limits
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.sources.changes import Change, Event, Extent, Listing, Readers, Removed
from infra.knowledge.sources.connectors.api import (
    Denied,
    RequestFailed,
    basic,
    finding_root,
    token_for,
    with_retries,
)
from infra.knowledge.sources.connectors.service import Service
from infra.knowledge.sources.folder import is_litter
from infra.knowledge.sources.location import absolute_path, web_address
from infra.knowledge.sources.types import Skipped, SourceGone, SourceUnavailable
from infra.readers.document import Unreadable
from infra.readers.formats import TOO_LARGE, is_supported, why_unsupported
from infra.text.catalogue import joined, mark

_COMMAND_SECONDS = 600
_BLOBS_AT_ONCE = 200
_HISTORY = 1_000
# What each forge puts between a repository and a branch: for a folder, and for a file.
_FORGES = {"-/tree": "-/blob", "src/branch": "src/branch", "tree": "blob"}
_WIKI = r"(?P<wiki>\.wiki(?:\.git)?|/wiki|/-/wikis(?:/home)?)"
_ADDRESS = re.compile(
    # An owner and a name come first where they can, since a repository may be called wiki or tree.
    r"(?P<repository>https?://[^/]+/(?:[^/]+\.git(?=/)|(?:[^/]+/)+?[^/]+?|[^/]+?))"
    rf"(?:{_WIKI}|(?<!/-)/(?P<forge>{'|'.join(_FORGES)})/(?P<rest>.+))?"
)
_INHERITED = ("PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "no_proxy", "NO_PROXY")
_PROXIES = {"https_proxy", "HTTPS_PROXY", "http_proxy"}


@dataclass(frozen=True)
class Place:
    repository: str
    """As it was given, with or without .git."""
    is_wiki: bool = False
    forge: str = "src/branch"
    rest: str = ""
    """A branch and then a folder. Both may hold slashes, so only the server can part them."""

    @classmethod
    def of(cls, address: str) -> Self:
        if address.startswith("file://"):
            # git decodes an address, which must not lead it past the folder that was checked.
            return cls(f"file://{quote(address.removeprefix('file://'))}")
        is_web = address.lower().startswith(("http://", "https://"))
        url = web_address(address).with_query(None) if is_web else URL()
        if not (match := _ADDRESS.fullmatch(str(url).rstrip("/"))):
            raise VouchError("Write a repository as git+https://github.com/acme/handbook.")
        host = url.host or ""
        guess = "tree" if "github" in host else "-/tree" if "gitlab" in host else "src/branch"
        forge = match["forge"] or ("-/tree" if "/-/" in (match["wiki"] or "") else guess)
        return cls(match["repository"], bool(match["wiki"]), forge, unquote(match["rest"] or ""))

    @property
    def site(self) -> str:
        return self.repository.removesuffix(".git")

    @property
    def remote(self) -> str:
        if self.is_wiki:
            return f"{self.site}.wiki.git"
        # GitLab would redirect to this.
        return f"{self.site}.git" if self.forge == "-/tree" else self.repository

    @property
    def wiki(self) -> str:
        return f"{self.site}/{'-/wikis' if self.forge == '-/tree' else 'wiki'}"

    def link(self, branch: str, path: str) -> str | None:
        if self.repository.startswith("file://"):
            return None
        if not self.is_wiki:
            return f"{self.site}/{_FORGES[self.forge]}/{quote(branch)}/{quote(path)}"
        page = PurePosixPath(path).with_suffix("")
        return f"{self.wiki}/{quote(page.name if self.forge == 'tree' else str(page), safe='/%+')}"


def spell(address: str) -> str:
    if address.startswith(("file:///", "/")):
        return f"file://{absolute_path(address.removeprefix('file://'))}"
    place = Place.of(address)
    if place.is_wiki:
        return place.wiki if place.forge == "-/tree" else place.remote
    return place.repository + (f"/{place.forge}/{quote(place.rest)}" if place.rest else "")


async def changes(listing: Listing) -> AsyncGenerator[Event]:
    place = Place.of(listing.location)
    token = _token(listing.settings, listing.location)
    # A clone that stayed would keep the text of a source that has been removed.
    with TemporaryDirectory(prefix="vouch-git-") as clone:
        git = Git(clone, await _environment(listing, place, token))
        with finding_root(
            mark("The repository is gone, or closed to the token in VOUCH_SOURCE_TOKENS, if any.")
        ):
            heads = await git("ls-remote", "--symref", place.remote, "HEAD", "refs/heads/*")
        is_public = not token or await _is_public(listing, place, clone)
        yield Readers(frozenset(["anyone"] if is_public else []))
        branch, folder = _branch_and_folder(heads.decode(errors="replace"), place.rest)
        options = "--bare", "--template=", "--depth=1", "--filter=blob:none", "--no-tags"
        await git("clone", *options, f"--branch={branch}", "--", place.remote, clone)
        root = f"git:{place.wiki if place.is_wiki else place.site}"
        tree = await git("ls-tree", "-r", "-z", "HEAD", "--", folder or ".")
        if folder and not tree:
            raise SourceGone("The branch has no such folder. Paste the address of a folder.")
        files, unread = [], Counter[str]()
        for entry in tree.split(b"\0")[:-1]:
            mode, _, blob, path = re.split("[ \t]", entry.decode(errors="replace"), maxsplit=3)
            if any(map(is_litter, path.split("/"))):
                continue
            if not mode.startswith("100"):
                yield Removed(path, mark("a link or a submodule, which is not followed"))
            elif is_supported(path):
                base = listing.base_url and f"{listing.base_url.rstrip('/')}/"
                inside = quote(path.removeprefix(folder))
                link = base + inside if base else place.link(branch, path)
                change = Change(path, path, partial(git.read, blob), path, blob, link=link)
                files.append(replace(change, address=f"{root}/{path}"))
            else:
                unread[PurePosixPath(path).suffix.lower()] += 1
        # A line for each type, since most of a repository may be code.
        for suffix, count in sorted(unread.items()):
            yield Skipped(f"*{suffix} ({count})", why_unsupported(f"file{suffix}"))
        yield Extent(f"{root}/{folder}", len(files))
        git.wanted = [file.version or "" for file in files if not listing.is_stored(file)]
        commits = await git.last_commits(branch) if git.wanted else {}
        for file in files:
            day, author = commits.get(file.version or "", (None, None))
            yield replace(file, date=day, author=author)


async def _is_public(listing: Listing, place: Place, clone: str) -> bool:
    """All that git tells of a repository's readers is whether it needs a token."""
    stranger = Git(clone, await _environment(listing, place, token=None))
    try:
        await stranger("ls-remote", place.remote, "HEAD")
    except (Denied, SourceUnavailable):
        return False
    return True


def _branch_and_folder(heads: str, rest: str) -> tuple[str, str]:
    """The folder ends in a slash, or is empty."""
    branches = re.findall(r"(?m)^\w+\trefs/heads/(.+)$", heads)
    rest = rest or "".join(re.findall(r"(?m)^ref: refs/heads/(.+)\tHEAD$", heads))
    for branch in branches:
        if f"{rest}/".startswith(f"{branch}/"):
            return branch, f"{rest}/".removeprefix(f"{branch}/")
    raise SourceGone("The repository has no such branch. Paste the address of a branch or folder.")


class Git:
    """The git program, in a clone that has its trees, and fetches blobs as they are wanted."""

    def __init__(self, clone: str, environment: dict[str, str]) -> None:
        self.wanted: list[str] = []
        self._clone = clone
        self._environment = environment

    async def __call__(self, *arguments: str, given: str = "") -> bytes:
        try:
            return await with_retries(lambda: self._run(arguments, given))
        except RequestFailed as error:
            if error.status == 401:
                raise SourceUnavailable(
                    "The git server asks for a token, or does not accept the one it got. Make one "
                    "that can read the repository, and have an operator put it in "
                    "VOUCH_SOURCE_TOKENS, as https://HOST/OWNER=TOKEN."
                ) from None
            raise

    async def last_commits(self, branch: str) -> dict[str, tuple[date, str]]:
        """When each blob was written and by whom, if that is within the history fetched.

        Moving a file, as into an archive, makes it no newer.
        """
        await self(
            "fetch", "origin", "--filter=blob:none", f"--depth={_HISTORY}", f"refs/heads/{branch}"
        )
        log = await self("log", "--format=%x01%H %cs %an", "--raw", "--no-abbrev", "--no-renames")
        shallow = Path(self._clone, "shallow")
        cut_off = await asyncio.to_thread(lambda: shallow.read_text() if shallow.exists() else "")
        commits: dict[str, tuple[date, str]] = {}
        for commit in log.decode(errors="replace").split("\x01")[1:]:
            found = re.match(r"(\w+) (\d{4}-\d\d-\d\d) (.*)", commit)
            if found and found[1] not in cut_off:
                blobs = re.findall(r"(?m)^:\d+ \d+ (\w+) (\w+) ", commit)
                for blob in {new for _, new in blobs} - {old for old, _ in blobs}:
                    commits.setdefault(blob, (date.fromisoformat(found[2]), found[3]))
        return commits

    async def read(self, blob: str) -> bytes:
        if blob in self.wanted:
            # Left to itself, git would ask the server once for each file.
            start = self.wanted.index(blob)
            end = start + _BLOBS_AT_ONCE
            some, self.wanted = self.wanted[start:end], self.wanted[end:]
            try:
                await self(
                    "fetch", "origin", "--filter=blob:none", "--stdin", given="\n".join(some)
                )
            except RequestFailed as error:
                raise SourceUnavailable(
                    "git could not fetch the files ({cause}).", cause=error
                ) from error
        if int(await self("cat-file", "-s", blob)) > limits.DOCUMENT_BYTES:
            raise Unreadable(TOO_LARGE)
        data = await self("cat-file", "blob", blob)
        if data.startswith(b"version https://git-lfs."):
            raise Unreadable("stored in Git LFS, which is not read")
        return data

    async def _run(self, arguments: tuple[str, ...], given: str) -> bytes:
        child = await asyncio.create_subprocess_exec(
            *("git", *arguments),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=self._clone,
            env=self._environment
            | {"GIT_CEILING_DIRECTORIES": str(PurePosixPath(self._clone).parent)},
            start_new_session=True,
        )
        try:
            async with asyncio.timeout(_COMMAND_SECONDS):
                output, complaint = await child.communicate(given.encode())
        except TimeoutError:
            raise RequestFailed("no answer in time", 408) from None
        finally:
            if child.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
                await child.wait()
        if child.returncode:
            raise _failure(complaint.decode(errors="replace"))
        return output


def _failure(complaint: str) -> RequestFailed:
    """The server writes part of git's complaint, so it is sorted and never shown."""
    if re.search("Authentication failed|could not read Username", complaint):
        return RequestFailed("HTTP 401", 401)
    if re.search("dubious ownership|unsafe repository", complaint):
        return RequestFailed("git reads only a repository that Vouch's own user owns", 400)
    if re.search("repository '.*' not found|not appear to be a git repository", complaint):
        return Denied("HTTP 404", 404)
    if code := re.search(r"(?:returned error:|HTTP) (\d{3})", complaint):
        status = int(code[1])
        advice = mark("give the address that it redirects to") if 300 <= status < 400 else ""
        return (Denied if status == 403 else RequestFailed)(
            joined("; ", [f"HTTP {status}", advice]), status
        )
    if "certificate" in complaint:
        return RequestFailed("its TLS certificate is not trusted", 495)
    if _PROXIES.intersection(os.environ):
        return RequestFailed(
            "no git server answered; a repository that was added from Slack is reached through "
            "the proxy only if VOUCH_SOURCE_ALLOW lists it",
            400,
        )
    return RequestFailed("no git server answered, or its answer broke off", 400)


async def _environment(listing: Listing, place: Place, token: str | None) -> dict[str, str]:
    """Configuration travels in variables, which keeps the token off the disk and out of `ps`."""
    if not shutil.which("git"):
        raise SourceUnavailable("git is not installed on Vouch's server. Install 2.37 or later.")
    config = {
        # A redirect would take the token along, and pass the guard by.
        "http.followRedirects": "false",
        "core.hooksPath": os.devnull,
        "fetch.negotiationAlgorithm": "noop",
        "fetch.recurseSubmodules": "no",
        "maintenance.auto": "false",
    }
    url, inherited = URL(place.remote), [*_INHERITED, *_PROXIES]
    if url.scheme != "file":
        if token:
            user, _, password = token.rpartition(":")
            config["http.extraHeader"] = f"Authorization: {basic(user or 'oauth2', password)}"
        if listing.guard and not listing.guard.allows(web_address(listing.location)):
            await _require_pinning()
            addresses = await listing.guard.addresses(url)
            pinned = ",".join(f"[{each}]" if ":" in each else each for each in addresses)
            config["http.curloptResolve"] = f"{url.raw_host}:{url.port}:{pinned}"
            inherited = [*_INHERITED]
    environment = {name: os.environ[name] for name in inherited if name in os.environ}
    for number, (key, value) in enumerate(config.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return environment | {
        "GIT_CONFIG_COUNT": str(len(config)),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ALLOW_PROTOCOL": url.scheme,
        "GIT_LITERAL_PATHSPECS": "1",
        "GIT_TERMINAL_PROMPT": "0",
    }


async def _require_pinning() -> None:
    """An older git would look the name up again itself, and might be given a private address."""
    child = await asyncio.create_subprocess_exec("git", "--version", stdout=PIPE)
    version = re.findall(rb"\d+", (await child.communicate())[0])
    if [*map(int, version[:2])] < [2, 37]:
        raise SourceUnavailable("A repository that is added from Slack needs git 2.37 or later.")


def _token(settings: Settings, address: str) -> str | None:
    return None if address.startswith("file://") else token_for(settings, Place.of(address).site)


SERVICE = Service(
    "git", changes, spell, has_credential=lambda settings, address: bool(_token(settings, address))
)
