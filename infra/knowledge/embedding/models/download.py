"""Find a model's files: in a folder, in the user's cache, or on Hugging Face."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from platformdirs import user_cache_path

from infra.errors import VouchError

GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
# Raise it when `convert` changes what it writes.
_LAYOUT = "models-1"
# Stored vectors and the graders belong to these very weights.
_REVISIONS = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    ),
}


class ModelUnavailable(VouchError):
    """A local model cannot be downloaded or loaded."""


def model_folder(name: str) -> Path:
    """A folder with the model's graph and tokenizer. Only the first call needs the network."""
    given = Path(name).expanduser()
    if (given / GRAPH).is_file():
        return given
    folder = user_cache_path("vouch") / _LAYOUT / _cache_name(name)
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.is_dir():
                _install(name, folder)
    except OSError as error:
        raise ModelUnavailable(
            f"The model {name} cannot be saved in {folder.parent} ({error.strerror}). "
            "Free some space there, or set XDG_CACHE_HOME to a folder that you can write to."
        ) from error
    return folder


def _cache_name(name: str) -> str:
    weights = Path(name).expanduser() / "model.safetensors"
    if weights.is_file():
        return f"{weights.resolve().parent.name}-{weights.stat().st_mtime_ns}"
    return name.replace("/", "--")


def _install(name: str, folder: Path) -> None:
    from infra.knowledge.embedding.models.convert import Unconvertible, convert

    print(f"Preparing the model {name}. This happens once.", file=sys.stderr)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        whole = Path(scratch, "model")
        whole.mkdir()
        shutil.copyfile(_fetch(name, TOKENIZER), whole / TOKENIZER)
        try:
            graph = convert(_fetch(name, "config.json"), _fetch(name, "model.safetensors"))
        except Unconvertible as reason:
            raise ModelUnavailable(
                f"The model {name} cannot be used: {reason}. "
                f"Export it to ONNX, and name a folder that holds {GRAPH} and {TOKENIZER}."
            ) from reason
        (whole / GRAPH).write_bytes(graph)
        whole.rename(folder)


def _fetch(name: str, filename: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    given = Path(name).expanduser()
    if given.is_dir():
        if not (given / filename).is_file():
            raise ModelUnavailable(f"The model folder {name} has no {filename}. Add it there.")
        return given / filename
    revision = _REVISIONS.get(name)
    try:
        if isinstance(cached := try_to_load_from_cache(name, filename, revision=revision), str):
            return Path(cached)
        return Path(hf_hub_download(name, filename, revision=revision))
    except Exception as error:  # The hub's client raises its HTTP library's errors as they are.
        raise ModelUnavailable(
            f"{filename} of the model {name} cannot be downloaded ({type(error).__name__}). "
            "Check the model's name and that this machine reaches huggingface.co and *.hf.co, or "
            "set HF_ENDPOINT to a mirror. Without a network, run Vouch once on another machine "
            f"and copy its {user_cache_path('vouch')} here."
        ) from error
