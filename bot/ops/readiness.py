"""What /readyz checks. Each check raises an error that names the cause."""

import asyncio
import shutil
from contextlib import suppress
from pathlib import Path

from async_lru import alru_cache

from bot.ops.server import ReadinessCheck
from bot.services import Services
from bot.slack.client import SlackError, TokenRefused
from infra.errors import VouchError
from infra.limits import MEGABYTE
from infra.postgres import health

# Postgres stops if it cannot add a 16 MB file to its log.
LEAST_FREE_BYTES = 32 * MEGABYTE
# How long a pass stands, for the checks that write or call Slack.
REMEMBER_SECONDS = 5
_SLACK_SECONDS = 0.8


def require_free_space(folder: Path) -> int:
    """The free bytes on the disk that holds, or will hold, this folder."""
    folder = folder.absolute()
    free = shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free
    if free < LEAST_FREE_BYTES:
        raise VouchError(
            f"The disk of VOUCH_DATA_DIR is full: {free // MEGABYTE} MB are free. Free some space."
        )
    return free


class Readiness:
    def __init__(self, services: Services, index_ready: asyncio.Event) -> None:
        self._services = services
        self._index_ready = index_ready
        self.check_socket: ReadinessCheck | None = None
        self._check_writes = alru_cache(ttl=REMEMBER_SECONDS)(self._writes)
        self._check_token = alru_cache(ttl=REMEMBER_SECONDS)(self._token)

    @property
    def checks(self) -> dict[str, ReadinessCheck]:
        return {
            "database": self._database,
            "index": self._index,
            "slack": self._slack,
            "disk": lambda: asyncio.to_thread(require_free_space, self._services.settings.data_dir),
        }

    @property
    def listed_only_when_failing(self) -> set[str]:
        return {"disk"} if self._services.settings.slack_app_token else {"disk", "slack"}

    async def _database(self) -> None:
        await health.require_own_sessions(self._services.db)
        await self._check_writes()

    async def _writes(self) -> None:
        await health.require_room(self._services.db)

    async def _index(self) -> None:
        if not self._index_ready.is_set():
            raise VouchError("The index is being prepared.")
        await self._services.knowledge.check()

    async def _slack(self) -> None:
        await self._check_token()
        if self.check_socket:
            await self.check_socket()
        elif self._services.settings.slack_app_token:
            raise VouchError("The socket to Slack is being opened.")

    async def _token(self) -> None:
        # An outage says nothing of the token, and questions are still stored meanwhile.
        with suppress(SlackError, TimeoutError):
            try:
                await asyncio.wait_for(self._services.slack.auth_test(), _SLACK_SECONDS)
            except TokenRefused as refusal:
                raise VouchError(
                    f"Slack refused SLACK_BOT_TOKEN ({refusal.code}). Questions wait until Vouch "
                    "is restarted with a valid one."
                ) from None
