"""The documents and questions that the retrieval benchmarks use."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

from infra.knowledge.search.evaluation import Question

OWN_QUESTIONS = Path(__file__).parents[1] / "data"
XQUAD = "xquad/xquad.en.json"
KORQUAD = "korquad/KorQuAD_v1.0_dev.json"

_CORPORA = {"handbook": "tts-handbook/pages", "styleguide": "styleguide"}
# An answer such as "1997" may stand in many passages, so its evidence takes in its neighbours.
_EVIDENCE_MARGIN = 10


@dataclass(frozen=True)
class Suite:
    """Questions, and the one folder that they are asked of."""

    folder: Path
    questions: list[Question]


def casual(data: Path, *files: Path) -> list[Suite]:
    records = [json.loads(line) for file in files for line in file.read_text("utf-8").splitlines()]
    return [
        Suite(data / folder, [Question(**r) for r in records if r["corpus"] == corpus])
        for corpus, folder in _CORPORA.items()
    ]


def squad(file: Path, folder: Path, sample: int) -> Suite:
    """Write three articles in four to the folder. Questions on the fourth have no answer."""
    folder.mkdir(exist_ok=True)
    questions = []
    for number, article in enumerate(json.loads(file.read_text("utf-8"))["data"]):
        name = f"{number}.md" if number % 4 != 3 else None
        if name:
            title = article["title"].replace("_", " ")
            text = "\n\n".join(paragraph["context"] for paragraph in article["paragraphs"])
            (folder / name).write_text(f"# {title}\n\n{text}\n", "utf-8")
        for paragraph in article["paragraphs"]:
            for asked in paragraph["qas"]:
                evidence = name and _evidence(paragraph["context"], asked["answers"][0])
                questions.append(
                    Question(question=asked["question"], source=name, evidence=evidence)
                )
    return Suite(folder, random.Random(0).sample(questions, min(sample, len(questions))))


def _evidence(context: str, answer: dict) -> str:
    """The answer with the characters around it, within its sentence."""
    start = answer["answer_start"]
    end = start + len(answer["text"])
    before = context[max(start - _EVIDENCE_MARGIN, 0) : start].rpartition(". ")[2]
    after = context[end : end + _EVIDENCE_MARGIN].partition(".")[0]
    return before + context[start:end] + after
