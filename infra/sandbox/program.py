"""What can be learnt from a program's text without running it."""

import ast
import warnings
from collections import defaultdict


def imports_of(code: str) -> str:
    """The unconditional top-level imports, each on its own line number, for tracebacks.

    One that depends on what the program has done by then is left for the program.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(code).body
        lines = defaultdict(list)
        for statement in statements:
            if not isinstance(statement, ast.Import | ast.ImportFrom):
                if _changes_importing(statement):
                    break
            elif not _writes_module(code, statement):
                lines[statement.lineno].append(ast.unparse(statement))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ""
    return "\n".join("; ".join(lines[line]) for line in range(1, max(lines, default=0) + 1))


def _changes_importing(statement: ast.stmt) -> bool:
    return any(
        isinstance(node, ast.Attribute)
        and isinstance(node.value, ast.Name)
        and (node.value.id, node.attr) in {("sys", "path"), ("sys", "modules")}
        for node in ast.walk(statement)
    )


def _writes_module(code: str, statement: ast.Import | ast.ImportFrom) -> bool:
    if isinstance(statement, ast.ImportFrom):
        modules = [statement.module or ""]
    else:
        modules = [alias.name for alias in statement.names]
    return any(f"{m.replace('.', '/')}.py{quote}" in code for m in modules for quote in "'\"")
