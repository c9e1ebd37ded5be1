"""Files to and from Slack."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from aiohttp import ClientTimeout
from yarl import URL

from bot.slack.client import Slack, SlackRefused, translated_errors
from infra.conversations.files import is_text
from infra.conversations.turns.inbox import Attachment
from infra.errors import VouchError
from infra.knowledge.sources.media_types import filename_for
from infra.limits import MEGABYTE
from infra.readers import is_supported
from infra.text import storable

# A file may take long as a whole, so long as its bytes keep coming.
STALL_SECONDS = 30.0
TRANSFER_SECONDS = 300


class FileUnavailable(VouchError):
    """The message completes "I could not use the file:"."""


def attachment(file: Mapping[str, Any]) -> Attachment:
    name = storable(file.get("name") or file["id"])
    # A name need not give the type: a canvas has only its title.
    if not (is_supported(name) or is_text(name)):
        name = filename_for(name, file.get("mimetype", ""))
    return {
        "id": file["id"],
        "name": name,
        "size": file.get("size", 0),
        "url": file.get("url_private", ""),
        "link": file.get("permalink", ""),
    }


async def download(slack: Slack, file: Attachment, most_bytes: int) -> tuple[str, bytes]:
    """The file's name and content."""
    file = await described(slack, file)
    too_large = FileUnavailable("it is larger than {count} MB", count=most_bytes // MEGABYTE)
    if file["size"] > most_bytes:
        raise too_large
    url = URL(file["url"])
    if not _is_slacks(url, URL(slack.base_url)):
        raise FileUnavailable("it is kept outside Slack")
    with translated_errors(), _naming_a_stall():
        async with slack.session.get(
            url, headers={"Authorization": f"Bearer {slack.token}"}, timeout=_transfer_timeout()
        ) as got:
            if got.status >= 500:
                got.raise_for_status()
            content = bytearray()
            async for chunk in got.content.iter_any():
                content += chunk
                if len(content) > most_bytes:
                    raise too_large
    # Without the right to the file, Slack answers 200 with its login page.
    is_login_page = got.content_type == "text/html" and len(content) != file["size"]
    if not got.ok or is_login_page:
        raise FileUnavailable("Slack would not hand it over")
    return file["name"], bytes(content)


def _transfer_timeout() -> ClientTimeout:
    return ClientTimeout(TRANSFER_SECONDS, sock_connect=STALL_SECONDS, sock_read=STALL_SECONDS)


@contextmanager
def _naming_a_stall() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise FileUnavailable("its download stalled") from None


async def described(slack: Slack, file: Attachment) -> Attachment:
    """The file with its name and size, since events from Slack Connect carry only its id."""
    if file["url"] or "text" in file:
        return file
    try:
        return attachment((await slack.files_info(file=file["id"]))["file"])
    except SlackRefused:
        raise FileUnavailable("Slack would not hand it over") from None


def _is_slacks(url: URL, api: URL) -> bool:
    """The bot's token goes along, so it must not go to whatever host a file names."""
    if not url.absolute:
        return False
    on_file_host = url.scheme == "https" and url.host == f"files.{api.host}"
    return on_file_host or url.origin() == api.origin()


async def stage(slack: Slack, name: str, content: bytes) -> str:
    """Send a file's bytes and return its id. Nobody sees it until the upload is completed."""
    slot = await slack.files_getUploadURLExternal(filename=name, length=len(content))
    with translated_errors():
        async with slack.session.post(
            slot["upload_url"], data=content, timeout=_transfer_timeout()
        ) as response:
            response.raise_for_status()
    return str(slot["file_id"])


async def send(slack: Slack, user: str, name: str, content: bytes) -> None:
    """As a direct message."""
    direct = (await slack.conversations_open(users=user))["channel"]["id"]
    staged = await stage(slack, name, content)
    await slack.files_completeUploadExternal(files=[{"id": staged}], channel_id=direct)
