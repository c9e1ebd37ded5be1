"""Fetching a turn's files from Slack, within a message's total and the asker's quota."""

from collections.abc import Mapping, Sequence

from bot.services import Services
from bot.slack.client import SlackUnreachable
from bot.slack.files import FileUnavailable, described, download
from bot.turns.evidence.reading import Uses, examine, keep, open_reader
from infra import limits
from infra.conversations import attachments
from infra.conversations.attachments import StoredAttachment
from infra.conversations.turns.inbox import Attachment, InboxRow
from infra.limits import MEGABYTE
from infra.postgres.database import Queries

# A download that breaks is tried again with its turn, this many times.
RETRIES = 2


async def fetch_files(
    services: Services,
    db: Queries,
    turn: InboxRow,
    of_thread: Mapping[str, Sequence[Attachment]],
    uses: Uses | None,
) -> list[StoredAttachment]:
    """Fetch what is new of the turn's and the thread's files, and return all that it has had.

    `of_thread` holds other messages' files by message id, oldest first. Without `uses` nothing is
    fetched, and each file is recorded as refused.
    """
    stored = await attachments.of_thread(db, turn.thread_id)
    own = {file["id"] for file in turn.attachments}
    # A file that failed is tried again on Retry, and for another asker, whose rights may differ.
    settled = {
        each.id
        for each in stored
        if each.size
        or each.turn_id == turn.id
        or (each.id not in own and each.owner == turn.author)
    }
    by_message = [(turn.id, turn.attachments), *reversed([*of_thread.items()])]
    wanted = [(id, file) for id, files in by_message for file in files if file["id"] not in settled]
    if not wanted:
        return stored
    taken = [each for each in stored if each.turn_id == turn.id and each.size]
    async with open_reader() as reader:
        for message_id, announced in wanted:
            record = StoredAttachment(
                thread_id=turn.thread_id,
                id=announced["id"],
                turn_id=turn.id,
                message_id=message_id,
                owner=turn.author,
                name=announced["name"],
            )
            try:
                file = await described(services.slack, announced)
                record = record.model_copy(update={"name": file["name"], "link": file.get("link")})
                if not uses:
                    raise FileUnavailable(
                        "I read no files for guests, or where another company can read"
                    )
                kept = await attachments.bytes_kept_for(db, turn.author)
                async with services.reading_slots.held(turn.id, turn.author):
                    content = await _content(services, turn, file, taken, kept)
                    record = record.model_copy(update={"name": _free_name(record.name, taken)})
                    record = await examine(reader, record, content, uses)
            except FileUnavailable as reason:
                await attachments.put(db, record.model_copy(update={"problem": str(reason)}))
            else:
                taken.append(await keep(db, record, content, uses))
    return await attachments.of_thread(db, turn.thread_id)


async def _content(
    services: Services, turn: InboxRow, file: Attachment, taken: list[StoredAttachment], kept: int
) -> bytes:
    """`kept` is how many bytes of the asker's quota are used."""
    if len(taken) >= limits.ATTACHMENTS_PER_MESSAGE:
        raise FileUnavailable("I read at most {count} files of a message", count=len(taken))
    quota = services.settings.attachment_quota_mb

    def require_room(size: int) -> None:
        if sum(each.size for each in taken) + size > limits.MESSAGE_ATTACHMENT_BYTES:
            total = limits.MESSAGE_ATTACHMENT_BYTES // MEGABYTE
            raise FileUnavailable("I read at most {count} MB of a message's files", count=total)
        if kept + size > quota * MEGABYTE:
            raise FileUnavailable(
                "I keep at most {count:,} MB of files for you, until their threads are erased",
                count=quota,
            )

    # The size is checked before the download, and in case Slack understated it, after.
    if file["size"] <= limits.ATTACHMENT_BYTES:
        require_room(file["size"])
    if "text" in file:
        return file["text"].encode()
    try:
        _, content = await download(services.slack, file, limits.ATTACHMENT_BYTES)
    except SlackUnreachable:
        if turn.attempts < RETRIES:
            raise
        raise FileUnavailable("its download kept breaking off") from None
    require_room(len(content))
    return content


def _free_name(name: str, taken: Sequence[StoredAttachment]) -> str:
    """Slack calls every pasted screenshot image.png, so later ones are numbered."""
    names = {each.name for each in taken}
    numbered = (f"{number}-{name}" for number in range(2, len(names) + 2))
    return next(each for each in (name, *numbered) if each not in names)
