"""How much of each file's text Vouch reads, against an independent reader, and at what cost.

    python -m benchmarks.readers FOLDER [--beside CHECKOUT] [--worst 10]

The reference for a PDF is pdftotext. For Hangul it is the preview that Hangul saved in the file,
which covers its start. Any other file is printed to PDF by LibreOffice, so the reference is what a
person would see, with the page headers that Vouch leaves out. References are kept in
FOLDER/.references. `--beside` also runs the readers of another checkout, such as a release's,
with its own .venv if it has one.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import unicodedata
from collections import defaultdict
from pathlib import Path
from zipfile import ZipFile

from dochan.cfb import OleFileIO

# Runs in either checkout. The first file of a format is read twice, so that imports are not timed.
_WORKER = """
import json, sys, time
from infra.readers import read
loaded = set()
for path in json.load(sys.stdin):
    data = open(path, "rb").read()
    suffix = path.rpartition(".")[2]
    for _ in range(1 if suffix in loaded else 2):
        loaded.add(suffix)
        began = time.process_time()
        try:
            document = read(path, data)
            parts = [document.title]
            parts += dict.fromkeys(name for section in document.sections for name in section.path)
            text = "\\n".join(parts + [section.text for section in document.sections])
        except Exception as error:
            text = None if str(error).startswith("unsupported") else ""
    print(json.dumps([text, time.process_time() - began]))
"""
_LEAST_WORDS = 20


def references_of(files: list[Path], folder: Path) -> dict[Path, str]:
    folder.mkdir(exist_ok=True)
    printed = {file: folder / file.suffix[1:] / f"{file.stem}.pdf" for file in files}
    unprinted = defaultdict(list)
    for file, pdf in printed.items():
        if file.suffix not in (".pdf", ".hwp", ".hwpx", ".epub") and not pdf.parent.exists():
            unprinted[pdf.parent].append(file)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    for target, sources in unprinted.items():
        command = ["soffice", profile, "--headless", "--convert-to", "pdf", "--outdir", target]
        subprocess.run([*command, *sources], capture_output=True)
    return {file: _reference(file, pdf) for file, pdf in printed.items()}


def _reference(file: Path, printed: Path) -> str:
    if file.suffix == ".hwpx":
        with ZipFile(file) as archive:
            names = [name for name in archive.namelist() if name == "Preview/PrvText.txt"]
            return b"".join(map(archive.read, names)).decode(errors="replace")
    if file.suffix == ".hwp":
        with OleFileIO(str(file)) as ole:
            preview = ole.openstream("PrvText").read() if ole.exists("PrvText") else b""
            return preview.decode("utf-16-le", "replace")
    command = ["pdftotext", file if file.suffix == ".pdf" else printed, "-"]
    return subprocess.run(command, capture_output=True).stdout.decode(errors="replace")


def readings_of(files: list[Path], checkout: Path) -> list[tuple[str | None, float]]:
    """Each file's text and CPU seconds. The text is None where the format is not supported."""
    paths = json.dumps([str(file) for file in files])
    own = checkout / ".venv/bin/python"
    worker = [own if own.exists() else sys.executable, "-c", _WORKER]
    lines = subprocess.check_output(worker, input=paths, text=True, cwd=checkout).splitlines()
    return [tuple(json.loads(line)) for line in lines]


def words_of(text: str) -> list[str]:
    return re.findall(r"\d+(?:[.,]\d+)*|[^\W\d_]+", unicodedata.normalize("NFKC", text).casefold())


def shares_found(reference: str, text: str) -> dict[str, float | None]:
    """The shares of the reference's distinct words, numbers and runs of three words."""
    wanted, found = words_of(reference), words_of(re.sub(r"\]\([^)]*\)", "", text))
    kinds = {
        "words": set,
        "numbers": lambda words: {word for word in words if word[0].isdigit()},
        "runs": lambda words: set(zip(words, words[1:], words[2:], strict=False)),
    }
    return {
        name: len(kind(wanted) & kind(found)) / len(kind(wanted)) if kind(wanted) else None
        for name, kind in kinds.items()
    }


def print_table(results: dict[tuple[str, str], list[dict]]) -> None:
    print("| Format | Checkout | Read | Words | Numbers | Runs of three | CPU |")
    print("|---|---|---|---|---|---|---|")
    for (suffix, name), rows in sorted(results.items()):
        cells = [suffix, name, f"{sum(row['read'] for row in rows)} of {len(rows)}"]
        for kind in ("words", "numbers", "runs"):
            shares = [row[kind] for row in rows if row[kind] is not None]
            cells.append(f"{statistics.fmean(shares):.3f}" if shares else "")
        print(f"| {' | '.join(cells)} | {sum(row['seconds'] for row in rows):.2f} s |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT")
    parser.add_argument("--worst", type=int, default=10)
    options = parser.parse_args()
    folder = options.folder.resolve()
    kept = folder / ".references"
    files = sorted(path for path in folder.rglob("*.*") if kept not in (path, *path.parents))
    references = references_of(files, kept)
    # A scan or a drawing has no text to compare with.
    files = [file for file in files if len(words_of(references[file])) >= _LEAST_WORDS]
    checkouts = {"this": Path(__file__).parents[1]}
    if options.beside:
        checkouts["beside"] = options.beside.resolve()
    results, by_file = defaultdict(list), defaultdict(list)
    for name, checkout in checkouts.items():
        for file, (text, seconds) in zip(files, readings_of(files, checkout), strict=True):
            if text is not None:
                row = {**shares_found(references[file], text), "seconds": seconds}
                results[file.suffix, name].append({**row, "read": bool(text)})
                by_file[file].append(row)
    print_table(results)
    for file in sorted(by_file, key=lambda file: by_file[file][0]["words"])[: options.worst]:
        figures = (f"{row['words']:.2f} in {row['seconds']:.2f} s" for row in by_file[file])
        print(f"{file.relative_to(folder)}: {', beside '.join(figures)}")


if __name__ == "__main__":
    main()
