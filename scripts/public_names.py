"""List what a program can import from Vouch, with the arguments that each callable takes."""

import ast
import importlib
import inspect
from collections.abc import Iterator
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PACKAGES = ("bot", "graphs", "infra")
# These run inside the sandbox, as programs.
_NOT_IMPORTED = "infra.sandbox.guest."


def public_names() -> Iterator[str]:
    """Lines such as `graphs.markdown:fenced text language=`. A `*` starts the keyword-only."""
    for path in sorted(path for name in PACKAGES for path in (CHECKOUT / name).rglob("*.py")):
        name = ".".join(path.relative_to(CHECKOUT).with_suffix("").parts).removesuffix(".__init__")
        if name.startswith(_NOT_IMPORTED):
            continue
        module = importlib.import_module(name)
        yield name
        for attribute in _defined_in(ast.parse(path.read_bytes()).body):
            value = module
            for part in attribute.split("."):
                value = getattr(value, part)
            yield " ".join([f"{name}:{attribute}", *arguments_of(value)])


def arguments_of(value: object) -> list[str]:
    """The named parameters of one of Vouch's functions or classes. Optional ones end in `=`."""
    is_ours = getattr(value, "__module__", "").partition(".")[0] in PACKAGES
    if not (is_ours and (inspect.isroutine(value) or inspect.isclass(value))):
        return []
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:
        return []
    words: list[str] = []
    for each in parameters:
        if each.kind is each.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            words.append(each.name + ("" if each.default is each.empty else "="))
    return words


def _defined_in(body: list[ast.stmt], prefix: str = "") -> Iterator[str]:
    for node in body:
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                pass
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) if not prefix:
                pass
            case _:
                continue
        if not name.startswith("_") and name != "log":
            yield prefix + name
            if isinstance(node, ast.ClassDef):
                yield from _defined_in(node.body, f"{name}.")
