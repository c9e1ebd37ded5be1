"""Run a model. It is downloaded and loaded on first use, and every call blocks."""

import os
import threading
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from infra.knowledge.embedding.models.download import (
    GRAPH,
    TOKENIZER,
    ModelUnavailable,
    model_folder,
)

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer, Encoding

_SENTENCEPIECE_START = "▁"
_WORDPIECE_REST = "##"


class Transformer:
    def __init__(self, name: str, max_tokens: int) -> None:
        self.name = name
        self._max_tokens = max_tokens
        self._loading = threading.Lock()
        self._session: Any = None

    def load(self) -> None:
        with self._loading:
            if self._session is None:
                self._load()

    def tokenize(self, text: str | tuple[str, str]) -> "Encoding":
        self.load()
        return self._tokenizer.encode(text, padding=None, truncation=self._truncation)

    def words(self, tokens: "Encoding") -> list[str]:
        """The whole word that each token is a piece of."""
        pieces = self._tokenizer.decode_tokens(tokens)
        marks_starts = any(piece.startswith(_SENTENCEPIECE_START) for piece in pieces)
        words: list[list[str]] = []
        for piece in pieces:
            if marks_starts:
                continues = piece.isalnum() and words and words[-1][-1].isalnum()
            else:
                continues = piece.startswith(_WORDPIECE_REST)
            bare = piece.removeprefix(_SENTENCEPIECE_START).removeprefix(_WORDPIECE_REST)
            if continues:
                words[-1].append(bare)
            else:
                words.append([bare])
        return ["".join(word).casefold() for word in words for _ in word]

    def knows(self, word: str) -> bool:
        """Whether the word is common enough to be one token."""
        self.load()
        tokens = self._tokenizer.encode(word, add_special_tokens=False, padding=None)
        # The token for "unknown" decodes to nothing.
        return len(tokens) == 1 and bool(self._tokenizer.decode(tokens))

    def run(self, tokens: "Encoding") -> NDArray[np.float32]:
        """An encoder's vector for each token, or a classifier's logits.

        Texts go one at a time: on a CPU a batch is no faster, and 8-bit arithmetic would let
        the texts of a batch change each other's vectors.
        """
        offered = {
            "input_ids": tokens.ids,
            "token_type_ids": tokens.type_ids,
            "attention_mask": tokens.attention_mask,
        }
        inputs = {name: np.array([offered[name]], np.int64) for name in self._inputs}
        output: NDArray[np.float32] = self._session.run(None, inputs)[0][0]
        return output

    def _load(self) -> None:
        from tokenizers import Truncation

        self._tokenizer, session = _open(model_folder(self.name))
        self._truncation = Truncation(self._max_tokens)
        self._inputs = [tensor.name for tensor in session.get_inputs()]
        self._session = session


@cache
def _open(folder: Path) -> tuple["CompiledTokenizer", Any]:
    """A model's tokenizer and session. The index and the glossary share one copy."""
    # Otherwise the import itself starts to send telemetry.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    # Callers run texts side by side. The runtime's own threads would spin between calls.
    options.intra_op_num_threads = 1
    try:
        return Tokenizer.from_file(folder / TOKENIZER).compile(), onnxruntime.InferenceSession(
            folder / GRAPH, options, providers=["CPUExecutionProvider"]
        )
    except Exception as error:  # Neither library has a base class for its errors.
        raise ModelUnavailable(
            f"The model in {folder} cannot be loaded ({type(error).__name__}). It needs a "
            f"whole {GRAPH} and {TOKENIZER}. If Vouch downloaded it, delete that folder."
        ) from error
