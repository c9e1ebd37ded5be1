"""What a thread remembers between turns. It is bounded, since every checkpoint holds it."""

from collections.abc import Collection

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
ANSWER_LENGTH = 4_000
MOST_REFERENCES = 500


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
    program_files: list[File] | None = None
    """Those that the last program was given. 0.1.0 did not say."""
    answer: Reply | None = None
    """The last cited reply with its numbers and sources, which a translation keeps."""
    documents: list[str] | None = None
    """References to all that the replies and the program may draw on. 0.1.0 kept none."""

    @property
    def is_unaccounted(self) -> bool:
        """Whether it holds replies, and cannot say what they drew on."""
        return self.documents is None and bool(self.exchanges)

    @property
    def answer_sources(self) -> list[Evidence]:
        """Those of the last cited reply. Of their text, only its links are left."""
        if not self.answer:
            return []
        links = " ".join(self.answer.links)
        return [
            Evidence(text=links, passage_ids=(), **source.model_dump(exclude={"number"}))
            for source in self.answer.sources
        ]

    def without_replies(self) -> "Memory":
        """What people said, and nothing that the assistant wrote, its rewordings included."""
        exchanges, asked = [], ""
        for each in self.exchanges:
            asked = asked if each.kind == "noted" else shorten(each.message, TOPIC_LENGTH)
            question = asked if each.question else ""
            exchanges.append(each.model_copy(update={"reply": "", "question": question}))
        return self.model_copy(update={"exchanges": exchanges, "answer": None, "documents": []})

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

    def after(
        self,
        turn: Turn,
        reply: Reply,
        program: str | None = None,
        program_files: list[File] | None = None,
    ) -> "Memory":
        """Add a turn, and forget the oldest ones until the rest fit."""
        documents = sorted({*(self.documents or ()), *reply.documents})
        given = [*map(_brief, program_files or ())] if program else self.program_files
        program = program or self.program
        files = [*self.files, *map(_brief, turn.files)]
        kept_files = latest_files(files, limits.ATTACHMENTS_PER_MESSAGE)
        answer = self.answer
        if reply.sources:
            fits = len(reply.text) <= ANSWER_LENGTH
            answer = reply.model_copy(update={"documents": [], "question": ""}) if fits else None
        exchanges = [*self.exchanges, _exchange(turn, reply)]
        sizes = [_size(exchange) for exchange in exchanges]
        room = (
            MEMORY_BYTES
            - len(program.encode())
            - sum(map(_size, filter(None, [*kept_files, answer])))
        )
        while len(exchanges) > 1 and sum(sizes) > room:
            del exchanges[0], sizes[0]
        memory = Memory(
            exchanges=exchanges,
            program=program,
            files=kept_files,
            program_files=given,
            answer=answer,
            documents=documents,
        )
        return memory if len(documents) <= MOST_REFERENCES else memory.emptied()

    def emptied(self) -> "Memory":
        """Without the replies or the program."""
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
        reply=shorten(without_citations(reply.text), MESSAGE_LENGTH),
    )


def _brief(file: File) -> File:
    return file.model_copy(update={"preview": shorten(file.preview, PREVIEW_LENGTH)})


def _size(item: BaseModel) -> int:
    return len(item.model_dump_json().encode())
