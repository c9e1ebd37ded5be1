"""What a thread remembers between turns. It is bounded, since every checkpoint holds it."""

from collections.abc import Collection
from itertools import accumulate
from typing import TypeVar

from pydantic import BaseModel

from graphs.state.evidence import Evidence
from graphs.state.turn import Reply, ReplyKind, Turn
from graphs.text.citations import without_citations
from infra import limits
from infra.conversations.files import File
from infra.text import shorten

MEMORY_BYTES = 16_000
RESULTS_BYTES = 12_000
MESSAGE_LENGTH = 1_500
TOPIC_LENGTH = 400
PREVIEW_LENGTH = 300
LAST_REPLY_LENGTH = 4_000
MOST_REFERENCES = 500

Item = TypeVar("Item", bound=BaseModel)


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


class Artifacts(BaseModel, frozen=True):
    """What a turn leaves to its thread besides its reply."""

    program: str = ""
    program_files: list[File] = []
    results: list[Evidence] = []
    result_files: list[File] = []
    cited: list[int] = []


class Memory(BaseModel, frozen=True):
    exchanges: list[Exchange] = []
    program: str = ""
    """The last program, whole: a cut one could not be built on."""
    files: list[File] = []
    """The latest attachments, which a later program may read."""
    program_files: list[File] | None = None
    """Those that the last program was given. 0.1.0 did not say."""
    results: list[Evidence] = []
    """What the latest searches, programs and tools returned, which later replies may cite."""
    result_files: list[File] = []
    """The whole of each, and the files that came with them."""
    cited: list[int] = []
    """The passages behind the last cited reply, which a follow-up is given again."""
    documents: list[str] | None = None
    """References to all that the replies and the program may draw on. 0.1.0 kept none."""

    @property
    def is_unaccounted(self) -> bool:
        """Whether it holds replies, and cannot say what they drew on."""
        return self.documents is None and bool(self.exchanges)

    def without_replies(self) -> "Memory":
        """What people said, and nothing that the assistant wrote, its rewordings included."""
        exchanges, asked = [], ""
        for each in self.exchanges:
            asked = asked if each.kind == "noted" else shorten(each.message, TOPIC_LENGTH)
            question = asked if each.question else ""
            exchanges.append(each.model_copy(update={"reply": "", "question": question}))
        return Memory(
            exchanges=exchanges,
            program=self.program,
            files=self.files,
            program_files=self.program_files,
            documents=[],
        )

    def without_files(self, ids: Collection[str]) -> "Memory":
        files = [file for file in self.files if file.id not in ids]
        given = self.program_files and [file for file in self.program_files if file.id not in ids]
        return self.model_copy(update={"files": files, "program_files": given})

    @property
    def last_asked(self) -> Exchange | None:
        asked = (each for each in reversed(self.exchanges) if each.kind != "noted")
        return next((each for each in asked if each.question), None)

    @property
    def asked_back(self) -> bool:
        """Whether the last reply was a question about what the member meant."""
        return any(each.kind == "question" and each.question for each in self.exchanges[-1:])

    def after(self, turn: Turn, reply: Reply, left: Artifacts) -> "Memory":
        """Add a turn, and forget the oldest ones until the rest fit."""
        program = left.program or self.program
        files = latest_files(
            [*self.files, *map(_brief, turn.files)], limits.ATTACHMENTS_PER_MESSAGE
        )
        exchanges = [*map(_aged, self.exchanges), _exchange(turn, reply)]
        room = MEMORY_BYTES - len(program.encode()) - sum(map(_size, files))
        results = dict.fromkeys([*self.results, *map(_beginning, left.results)])
        documents = sorted({*(self.documents or ()), *reply.documents})
        memory = Memory(
            exchanges=_latest(exchanges, room),
            program=program,
            files=files,
            program_files=[*map(_brief, left.program_files)]
            if left.program
            else self.program_files,
            results=_latest([*results], RESULTS_BYTES),
            result_files=latest_files(
                [*self.result_files, *map(_brief, left.result_files)], limits.FILES_FOR_A_PROGRAM
            ),
            cited=left.cited or self.cited,
            documents=documents,
        )
        return memory if len(documents) <= MOST_REFERENCES else memory.emptied()

    def emptied(self) -> "Memory":
        """Without the replies, the results or the program."""
        return self.without_replies().model_copy(update={"program": "", "program_files": None})


def latest_files(files: list[File], count: int) -> list[File]:
    """As many as one message could bring. A file replaces an earlier one of its name."""
    kept: dict[str, File] = {}
    room = limits.MESSAGE_ATTACHMENT_BYTES
    for file in reversed(files):
        if file.name not in kept and len(kept) < count and file.size <= room:
            kept[file.name] = file
            room -= file.size
    return [*reversed(kept.values())]


def _exchange(turn: Turn, reply: Reply) -> Exchange:
    return Exchange(
        author=turn.author,
        message=shorten(turn.text, MESSAGE_LENGTH),
        question=shorten(reply.question, TOPIC_LENGTH),
        kind=reply.kind,
        # The numbers mean nothing in a later turn, and a model would copy them.
        reply=shorten(without_citations(reply.text), LAST_REPLY_LENGTH),
    )


def _aged(exchange: Exchange) -> Exchange:
    """Only the last reply is likely to be translated or shortened, and so is kept at length."""
    return exchange.model_copy(update={"reply": shorten(exchange.reply, MESSAGE_LENGTH)})


def _beginning(result: Evidence) -> Evidence:
    text = result.text.encode()[: RESULTS_BYTES // 2].decode(errors="ignore")
    cut = {"text": text, "part": "only the beginning of a longer result"}
    return result if text == result.text else result.model_copy(update=cut)


def _latest(items: list[Item], room: int) -> list[Item]:
    """Those that fit, and the very last in any case."""
    sizes = accumulate(map(_size, reversed(items)))
    return items[-max(sum(size <= room for size in sizes), 1) :]


def _brief(file: File) -> File:
    return file.model_copy(update={"preview": shorten(file.preview, PREVIEW_LENGTH)})


def _size(item: BaseModel) -> int:
    return len(item.model_dump_json().encode())
