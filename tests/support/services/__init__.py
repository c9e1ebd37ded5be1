"""Stand-ins for the services that Vouch reads or signs in to."""

import os
import shutil

import pytest

from tests.support.services.confluence import Cloud, DataCenter
from tests.support.services.drive import Drive
from tests.support.services.git import GitServer
from tests.support.services.notion import Notion
from tests.support.services.slack import SlackChannel

KINDS = ["git", "slack", "cloud", "data center", "notion", "drive"]


def stand_in(kind, folder):
    if kind == "git" and not shutil.which("git"):
        (pytest.fail if os.environ.get("REQUIRE_GIT") == "1" else pytest.skip)("No git.")
    if kind in ("git", "drive"):
        return {"git": GitServer, "drive": Drive}[kind](folder)
    return {"slack": SlackChannel, "cloud": Cloud, "data center": DataCenter, "notion": Notion}[
        kind
    ]()
