"""How well the tables of PDFs are read, against tables that people wrote out by hand.

    python -m benchmarks.pdf_tables FOLDER

FOLDER holds the ICDAR 2013 table competition's files: each NAME.pdf with its NAME-str.xml. As in
that competition, a table is its pairs of neighbouring cells. pdfplumber is measured beside Vouch
if it is installed.
"""

import argparse
import re
import statistics
import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

from lxml import etree

from infra.readers import read

Table = list[list[str]]


def pairs_of(tables: Iterable[Table]) -> set[tuple[str, str, str]]:
    pairs = set()
    for table in tables:
        rows = [[_letters(cell) for cell in row] for row in table]
        for way, lines in ("across", rows), ("down", zip(*rows, strict=False)):
            for line in lines:
                pairs |= {(way, a, b) for a, b in pairwise(filter(None, line)) if a != b}
    return pairs


def _letters(cell: str | None) -> str:
    return re.sub(r"\W", "", unicodedata.normalize("NFKC", cell or "").casefold())


def by_hand(pdf: Path) -> Iterator[Table]:
    for region in etree.parse(pdf.with_name(f"{pdf.stem}-str.xml")).iter("region"):
        cells: dict[tuple[int, int], str] = defaultdict(str)
        for cell in region.iter("cell"):
            top, left = int(cell.get("start-row")), int(cell.get("start-col"))
            for row in range(top, int(cell.get("end-row", top)) + 1):
                for column in range(left, int(cell.get("end-col", left)) + 1):
                    cells[row, column] = cell.findtext("content")
        rows, columns = (sorted(set(places)) for places in zip(*cells, strict=True))
        yield [[cells[row, column] for column in columns] for row in rows]


def by_vouch(pdf: Path) -> Iterator[Table]:
    for section in read(pdf.name, pdf.read_bytes()).sections:
        for block in section.text.split("\n\n"):
            if block.startswith("|"):
                yield [re.split(r"(?<!\\)\|", line) for line in block.splitlines()]


def by_pdfplumber(pdf: Path) -> Iterator[Table]:
    import pdfplumber

    with pdfplumber.open(pdf) as file:
        for page in file.pages:
            yield from page.extract_tables()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    files = sorted(parser.parse_args().folder.glob("*.pdf"))
    readers = {"Vouch": by_vouch} | (
        {"pdfplumber": by_pdfplumber} if find_spec("pdfplumber") else {}
    )
    print(f"| {len(files)} files | True pairs found | Given pairs that are true | CPU |")
    print("|---|---|---|---|")
    for name, reader in readers.items():
        began = time.process_time()
        results = [(pairs_of(by_hand(pdf)), pairs_of(reader(pdf))) for pdf in files]
        found = statistics.fmean(len(true & given) / len(true) for true, given in results)
        right = statistics.fmean(len(true & given) / len(given) for true, given in results if given)
        print(f"| {name} | {found:.3f} | {right:.3f} | {time.process_time() - began:.1f} s |")


if __name__ == "__main__":
    main()
