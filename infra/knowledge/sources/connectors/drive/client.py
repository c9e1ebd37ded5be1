"""Signing in to Google's APIs, and their ways of refusing and of paging."""

import asyncio
import re
from collections.abc import AsyncIterator
from typing import Any

import aiohttp

from infra.config.settings import Settings
from infra.knowledge.sources.connectors.api import Api, Denied, Json
from infra.knowledge.sources.connectors.service import MISSHAPEN
from infra.knowledge.sources.guard import Guard
from infra.knowledge.sources.types import SourceUnavailable
from infra.text.catalogue import joined, mark

_SETUP = mark(
    "Set VOUCH_DRIVE_KEY_FILE to a service account's JSON key. In the Google Cloud console, turn "
    "on the Drive API, make a service account and a key, and share the folder with its address."
)
_DRIVE = ("drive.readonly",)
_DIRECTORY = ("admin.directory.user.readonly", "admin.directory.group.readonly")


def open_drive(settings: Settings, guard: Guard | None) -> Api:
    return _open(settings, guard, settings.drive_api_url, _DRIVE)


def open_directory(settings: Settings, guard: Guard | None) -> Api:
    """With a token of its own, so that Drive can be read by an account that has no other right."""
    base = settings.drive_api_url.replace("//www.googleapis.com", "//admin.googleapis.com")
    return _open(settings, guard, base, _DIRECTORY)


async def listed(api: Api, path: str, query: Json, name: str) -> AsyncIterator[Json]:
    async for page in api.pages(path, query, by_token):
        for each in page.get(name, ()):
            yield each


def by_token(page: Json, query: Json) -> Json | None:
    return {"pageToken": page["nextPageToken"]} if page.get("nextPageToken") else None


def _open(settings: Settings, guard: Guard | None, base: str, scopes: tuple[str, ...]) -> Api:
    if not settings.drive_key_file:
        raise SourceUnavailable(_SETUP)
    from google.auth.exceptions import GoogleAuthError
    from google.auth.transport.requests import Request
    from google.oauth2 import service_account

    accounts: Any = service_account.Credentials
    try:
        account = accounts.from_service_account_file(
            settings.drive_key_file,
            scopes=[f"https://www.googleapis.com/auth/{scope}" for scope in scopes],
            subject=settings.drive_user,
        )
    except (OSError, GoogleAuthError, *MISSHAPEN):
        problem = mark("VOUCH_DRIVE_KEY_FILE cannot be read as a key.")
        raise SourceUnavailable(joined(" ", [problem, _SETUP])) from None

    async def authorization() -> str:
        """A token lasts an hour, and a first sync may take longer."""
        try:
            if not account.valid:
                await asyncio.to_thread(account.refresh, Request())
        except GoogleAuthError as error:
            if "unauthorized_client" not in str(error):
                raise SourceUnavailable(
                    "Google gave no token for the key in VOUCH_DRIVE_KEY_FILE. The key may have "
                    "expired, or Google may be out of reach."
                ) from None
            if scopes == _DIRECTORY:
                raise Denied("HTTP 403", 403) from None
            raise SourceUnavailable(
                "The service account may not act as VOUCH_DRIVE_USER. In Google's admin console, "
                "give it domain-wide delegation for the drive.readonly scope."
            ) from None
        return f"Bearer {account.token}"

    def meaning(response: aiohttp.ClientResponse, body: bytes) -> int:
        """Google answers 403 for quotas and sizes too."""
        if response.status != 403:
            return response.status
        if b"exportSizeLimitExceeded" in body:
            return 413
        if b"accessNotConfigured" in body and scopes == _DRIVE:
            raise SourceUnavailable("Turn on the Drive API in the project of VOUCH_DRIVE_KEY_FILE.")
        return 429 if re.search(rb"(?i)(?:rate|daily)LimitExceeded|\bquotaExceeded", body) else 403

    return Api(base, authorization, guard, variable="VOUCH_DRIVE_KEY_FILE", meaning=meaning)
