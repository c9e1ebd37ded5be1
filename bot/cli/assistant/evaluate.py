"""vouch eval"""

import asyncio
import json
import statistics
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import click
from pydantic import BaseModel

from bot.cli.terminal import say
from bot.wiring import Core, open_core
from graphs.evaluation import Score, converse, is_in_prompt, judge, queries_for
from graphs.quote.followup import Interpreter, last_answered
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.search.access import Access
from infra.knowledge.search.evaluation import Evaluation, Question, load_questions
from infra.knowledge.search.evaluation import evaluate as evaluate_search
from infra.knowledge.search.scoring.closeness import Closeness
from infra.knowledge.types import Findings, Scope
from infra.llm.failures import ModelFailure
from infra.llm.models import Models

_AT_ONCE = 4


class Prompts(BaseModel):
    in_prompt: float | None
    """The share of answerable questions whose evidence a model's first prompt would hold."""
    not_in_prompt: list[str]


class Answers(BaseModel):
    correct: float | None
    """Among the answerable questions. A refusal counts as not correct."""
    well_cited: float | None
    """Among the answers that were given to answerable questions."""
    right_refusals: float | None
    wrong_refusals: float | None
    model_failures: int
    misses: list[str]


async def evaluate(
    settings: Settings, file: Path, as_json: bool, channel: str | None, retrieval_only: bool
) -> None:
    questions, scope = load_questions(file), Scope(members=True, channel=channel)
    async with open_core(settings) as core:
        if not (await core.knowledge.status()).passages:
            raise VouchError("Nothing is indexed yet. Run `vouch index FOLDER`.")
        found = await evaluate_search(
            core.searcher, questions, scope, partial(_follow_up, core, scope)
        )
        in_prompt = {
            asked: await is_in_prompt(core.searcher, asked, scope)
            for asked in questions
            if asked.answerable
        }
        answers = None
        if core.models and not retrieval_only:
            answers = await _score_answers(core, core.models, questions, scope)
    prompts = Prompts(
        in_prompt=_share(in_prompt.values()),
        not_in_prompt=[asked.question for asked, is_in in in_prompt.items() if not is_in],
    )
    if as_json:
        scores = {**found.model_dump(), **prompts.model_dump()}
        scores["answers"] = answers and answers.model_dump()
        click.echo(json.dumps(scores, ensure_ascii=False))
    else:
        _print(found, prompts, answers)


async def _follow_up(core: Core, scope: Scope, asked: Question) -> Findings:
    """Search as the bot would after the earlier messages, without calling a model."""
    if core.models:
        return await core.searcher.search_each(queries_for(asked), scope)
    _, memory = await converse(core.assistant, asked.earlier, Access(core.db, scope))
    interpreter = Interpreter(core.searcher, Closeness(core.knowledge.embedder), scope)
    return (await interpreter.read(asked.question, last_answered(memory))).findings


async def _score_answers(
    core: Core, models: Models, questions: Sequence[Question], scope: Scope
) -> Answers:
    slots = asyncio.Semaphore(_AT_ONCE)

    async def score(asked: Question) -> Score | None:
        messages = [*asked.earlier, asked.question]
        async with slots:
            (*_, reply), _ = await converse(core.assistant, messages, Access(core.db, scope))
            if reply.kind == "failure":
                return None
            evidence = asked.evidence or asked.source
            try:
                return await judge(
                    models, "\n".join(messages), reply, evidence=evidence, source=asked.source
                )
            except ModelFailure:
                return None

    results = zip(questions, await asyncio.gather(*map(score, questions)), strict=True)
    scored = [(asked, score) for asked, score in results if score]
    answerable = [score for _, score in scored if not score.should_refuse]
    return Answers(
        correct=_share(score.correctness == "correct" for score in answerable),
        well_cited=_share(bool(score.well_cited) for score in answerable if not score.refused),
        right_refusals=_share(score.refused for _, score in scored if score.should_refuse),
        wrong_refusals=_share(score.refused for score in answerable),
        model_failures=len(questions) - len(scored),
        misses=[
            f"{asked.question} {score.reason}".strip()
            for asked, score in scored
            if not score.passed
        ],
    )


def _share(outcomes: Iterable[bool]) -> float | None:
    return statistics.fmean(listed) if (listed := [*outcomes]) else None


def _print(found: Evaluation, prompts: Prompts, answers: Answers | None) -> None:
    figures = {
        "Recall@4": found.recall,
        "MRR": found.mrr,
        "Evidence in the prompt": prompts.in_prompt,
        "Answerable or not, balanced accuracy": found.balanced_accuracy,
    }
    if answers:
        figures |= {
            "Answers that are correct": answers.correct,
            "Answers that are well cited": answers.well_cited,
            "Unanswerable questions refused": answers.right_refusals,
            "Answerable questions refused": answers.wrong_refusals,
        }
    say(f"{found.questions} questions, {found.answerable} of them answerable", bold=True)
    for label, figure in figures.items():
        say(f"{label:38}{'n/a' if figure is None else f'{figure:.3f}'}")
    say(f"{'Search latency':38}{found.median_ms:.0f} ms median, {found.p95_ms:.0f} ms p95")
    if found.misses:
        say("\nMisses", bold=True)
    for miss in found.misses:
        say(f"{miss.problem}: {miss.question}")
        say(
            f"  expected {miss.expected or 'nothing'}; found {', '.join(miss.found) or 'nothing'}",
            dim=True,
        )
    if prompts.not_in_prompt:
        say("\nEvidence that the prompt lacks", bold=True)
        say("\n".join(prompts.not_in_prompt))
    if answers and answers.misses:
        say("\nAnswers that fell short", bold=True)
        say("\n".join(answers.misses))
    if answers and answers.model_failures:
        say(f"\nThe model failed on {answers.model_failures} questions, which are left out above.")
