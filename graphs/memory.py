"""What a thread remembers between turns. It is bounded, since every checkpoint holds it."""

from pydantic import BaseModel

from graphs.citations import Evidence, without_citations
from graphs.turn import Reply, ReplyKind, Turn
from infra import limits
from infra.conversations.files import File
from infra.text import shorten

MEMORY_BYTES = 16_000
MESSAGE_LENGTH = 1_500
TOPIC_LENGTH = 400
PREVIEW_LENGTH = 300


class Exchange(BaseModel, frozen=True):
    author: str
    message: str
    question: str = ""
    """The message as it stands alone, or the question that an expert answered."""
    kind: ReplyKind
    """`noted` marks an expert's answer."""
    reply: str = ""

    def as_evidence(self) -> Evidence:
        return Evidence(kind="person", title=self.author, place=self.question, text=self.message)


class Memory(BaseModel, frozen=True):
    exchanges: list[Exchange] = []
    program: str = ""
    """The last program, whole: a cut one could not be built on."""
    files: list[File] = []
    """The latest attachments, which a later program may read."""

    @property
    def last_asked(self) -> Exchange | None:
        asked = (each for each in reversed(self.exchanges) if each.kind != "noted")
        return next((each for each in asked if each.question), None)

    @property
    def asked_back(self) -> bool:
        """Whether the last reply was a question about what the member meant."""
        return any(each.kind == "question" and each.question for each in self.exchanges[-1:])

    def after(self, turn: Turn, reply: Reply, program: str | None = None) -> "Memory":
        """Add a turn, and forget the oldest ones until the rest fit."""
        program = program or self.program
        files = {file.name: file for file in [*self.files, *map(_brief, turn.files)]}
        kept_files = list(files.values())[-limits.ATTACHMENTS_PER_MESSAGE :]
        exchanges = [*self.exchanges, _exchange(turn, reply)]
        sizes = [_size(exchange) for exchange in exchanges]
        room = MEMORY_BYTES - len(program.encode()) - sum(map(_size, kept_files))
        while len(exchanges) > 1 and sum(sizes) > room:
            del exchanges[0], sizes[0]
        return Memory(exchanges=exchanges, program=program, files=kept_files)


def _exchange(turn: Turn, reply: Reply) -> Exchange:
    # The numbers mean nothing in a later turn, and a model would copy them.
    text = without_citations(reply.text)
    return Exchange(
        author=turn.author,
        message=shorten(turn.text, MESSAGE_LENGTH),
        question=shorten(reply.question, TOPIC_LENGTH),
        kind=reply.kind,
        reply=shorten(text, MESSAGE_LENGTH),
    )


def _brief(file: File) -> File:
    return file.model_copy(update={"preview": shorten(file.preview, PREVIEW_LENGTH)})


def _size(item: BaseModel) -> int:
    return len(item.model_dump_json().encode())
