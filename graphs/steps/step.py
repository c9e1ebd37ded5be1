"""One turn as a step sees it: what was asked, by whom, and how to speak to them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from graphs.state.context import Draft, Progress, RunContext, Stage
from graphs.state.memory import Memory
from graphs.state.turn import Turn
from graphs.text.markdown import prose_of
from graphs.text.phrases import Phrase
from infra.approvals.types import ToolSpec
from infra.text import Language, language_of
from infra.text.catalogue import speaking, translated


@dataclass(frozen=True)
class Step:
    turn: Turn
    memory: Memory
    question: str
    """The message as it stands alone or, until that is known, as it was typed."""
    context: RunContext
    emit: Callable[[Progress | Draft], None]
    documents: tuple[str, ...] = ()
    """References to all that the turn has seen. Each draft and reply carries them."""

    def having_seen(self, documents: Iterable[str]) -> Self:
        return replace(self, documents=tuple(sorted({*self.documents, *documents})))

    def asking(self, question: str) -> Self:
        """With another question. It is empty where the message asks none."""
        return replace(self, question=question)

    @cached_property
    def prose(self) -> str:
        return prose_of(self.turn.text)

    @cached_property
    def language(self) -> Language:
        earlier = self.memory.last_asked
        return self.context.language or language_of(
            self.prose or (earlier.question if earlier else "")
        )

    @property
    def tools(self) -> Mapping[str, ToolSpec]:
        return self.context.executor.tools if self.context.executor else {}

    def say(self, phrase: Phrase, **values: object) -> str:
        return phrase.say(self.language, **values)

    def translated(self, problem: object) -> str:
        """An error or a note, which arrives in English, in the language of the reply."""
        with speaking(self.language):
            return translated(str(problem))

    def progress(self, stage: Stage) -> None:
        self.emit(Progress(stage))
