"""How well the cascade standardises words, and what widening does to retrieval.

    python -m benchmarks.glossary

The glossary, the words and the jargon questions are model-labelled. The third stage runs only when
the environment names a model.
"""

import asyncio
import json
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from graphs.glossary.graph import Cascade, build_cascade, standardise
from infra.config.environment import load_settings
from infra.config.settings import Settings
from infra.glossary import csv_file, store
from infra.glossary.glossary import Glossary
from infra.glossary.widening import WideningSearcher
from infra.knowledge.knowledge import open_knowledge
from infra.knowledge.search.evaluation import evaluate, load_questions
from infra.knowledge.sources.source_store import add_source
from infra.knowledge.types import Searcher
from infra.llm.models import open_models
from infra.postgres.store import open_store
from infra.servers.storage import stop_embedded
from infra.telemetry.logs import configure_logs

DATA = Path(__file__).parent / "data"


async def measure_stages(cascade: Cascade, labels: dict[str, str | None]) -> None:
    """A word labelled None is in no entry, so only sending it to a person is right."""
    results = [await standardise(cascade, word) for word in labels]
    marked = list(zip(results, labels.values(), strict=True))
    print(f"{'stage':12}{'words':>6}{'share':>7}{'right':>7}")
    for stage in ("rules", "similarity", "model", "person"):
        right = [result.term == term for result, term in marked if result.stage == stage]
        print(f"{stage:12}{len(right):6}{len(right) / len(marked):7.2f}{sum(right):7}")
    passed_on = [(result, term) for result, term in marked if term and not result.term]
    offered = sum(term in [c.term for c in result.candidates] for result, term in passed_on)
    print(f"Of {len(passed_on)} known words sent to a person, {offered} had the right candidate.")
    for result, term in marked:
        if result.term not in (term, None):
            print(f"Wrong: {result.word} → {result.term} ({result.confidence}), not {term}")


async def measure_recall(plain: Searcher, widened: Searcher, files: list[Path]) -> None:
    print(f"\n{'questions':28}{'':8}{'recall@4':>9}{'MRR':>7}{'verdict':>9}{'ms':>7}")
    for file in files:
        for name, searcher in (("plain", plain), ("widened", widened)):
            scores = await evaluate(searcher, load_questions(file))
            verdict = f"{scores.balanced_accuracy:.3f}" if scores.balanced_accuracy else "-"
            print(
                f"{file.name:28}{name:8}{scores.recall:9.3f}{scores.mrr:7.3f}{verdict:>9}"
                f"{scores.median_ms:7.1f}"
            )


async def measure(settings: Settings, data: Path, labels: dict[str, str | None]) -> None:
    async with open_store(settings) as db, open_knowledge(settings, db) as knowledge:
        for folder in ("tts-handbook/pages", "styleguide"):
            await add_source(db, str(data / folder))
        await knowledge.reindex()
        glossary = Glossary(settings, db)
        sheet = csv_file.parse((DATA / "glossary.csv").read_bytes())
        await store.import_sheet(db, sheet, glossary.rules, replace=True)
        await measure_stages(build_cascade(glossary, knowledge, open_models(settings)), labels)
        files = [DATA / "glossary_questions.jsonl", data / "questions" / "dev.jsonl"]
        files.append(DATA / "questions_held_out.jsonl")
        await measure_recall(knowledge, WideningSearcher(knowledge, glossary), files)


@click.command(help=__doc__)
@click.option("--data", default="../shared/data", type=click.Path(exists=True, path_type=Path))
@click.option("--keep", type=Path, help="Keep the index in this folder, for the next run.")
def main(data: Path, keep: Path | None) -> None:
    lines = (DATA / "glossary_words.jsonl").read_text(encoding="utf-8").splitlines()
    labels = {label["word"]: label["term"] for label in map(json.loads, lines)}
    model = load_settings().model_dump(
        include={"openai_api_key", "openai_base_url", "model", "fast_model"}
    )
    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(TemporaryDirectory()))
        settings = Settings(data_dir=folder, embeddings="local", **model)
        stack.callback(stop_embedded, settings.data_dir)
        configure_logs(settings, "error")
        asyncio.run(measure(settings, data, labels))


if __name__ == "__main__":
    main()
