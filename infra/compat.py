"""Keeps the import paths and names of earlier releases working. Vouch itself uses none of them."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pkgutil import resolve_name
from types import ModuleType

# Old module: today's. A package stands for all that is in it.
MOVED = {
    "bot.doctor": "bot.ops.doctor",
    "bot.exposure": "bot.turns.exposure",
    "bot.manifest": "bot.ops.manifest",
    "bot.server": "bot.ops.server",
    "graphs.ask": "graphs.steps.ask",
    "graphs.judging": "graphs.research.judging",
    "graphs.markdown": "graphs.steps.markdown",
    "graphs.phrases": "graphs.steps.phrases",
    "graphs.rules": "graphs.word_rules.rules",
    "graphs.studio": "graphs.assistant.studio",
    "graphs.web": "graphs.steps.web",
    "graphs.words": "infra.text.terms",
    "infra.daemon": "infra.servers.daemon",
    "infra.decoding": "infra.text.decoding",
    "infra.environment": "infra.config.environment",
    "infra.knowledge.chroma_server": "infra.servers.chroma",
    "infra.knowledge.configured": "infra.knowledge.sources.configured",
    "infra.knowledge.document": "infra.knowledge.readers.document",
    "infra.knowledge.embedders": "infra.knowledge.embedding.embedders",
    "infra.knowledge.encoding": "infra.knowledge.embedding.encoding",
    "infra.knowledge.evaluation": "infra.knowledge.search.evaluation",
    "infra.knowledge.grader": "infra.knowledge.search.grader",
    "infra.knowledge.index_store": "infra.knowledge.store.state",
    "infra.knowledge.keywords": "infra.knowledge.search.keywords",
    "infra.knowledge.korean": "infra.knowledge.search.korean",
    "infra.knowledge.models": "infra.knowledge.embedding.models",
    "infra.knowledge.passages": "infra.knowledge.indexing.passages",
    "infra.knowledge.query": "infra.knowledge.search.query",
    "infra.knowledge.ranking": "infra.knowledge.search.ranking",
    "infra.knowledge.readers.delimited": "infra.knowledge.readers.text.delimited",
    "infra.knowledge.readers.excel": "infra.knowledge.readers.office.excel",
    "infra.knowledge.readers.grid": "infra.knowledge.readers.tables",
    "infra.knowledge.readers.html": "infra.knowledge.readers.text.html",
    "infra.knowledge.readers.markdown": "infra.knowledge.readers.text.markdown",
    "infra.knowledge.readers.markup": "infra.knowledge.readers.text.markup",
    "infra.knowledge.readers.plain": "infra.knowledge.readers.text.plain",
    "infra.knowledge.readers.powerpoint": "infra.knowledge.readers.office.powerpoint",
    "infra.knowledge.readers.word": "infra.knowledge.readers.office.word",
    "infra.knowledge.reranker": "infra.knowledge.search.reranker",
    "infra.knowledge.source_store": "infra.knowledge.sources.source_store",
    "infra.knowledge.sources.crawl": "infra.knowledge.sources.web.crawl",
    "infra.knowledge.sources.fetch": "infra.knowledge.sources.web.fetch",
    "infra.knowledge.sources.site": "infra.knowledge.sources.web.site",
    "infra.knowledge.splitting": "infra.knowledge.indexing.splitting",
    "infra.knowledge.stored_vectors": "infra.knowledge.indexing.stored_vectors",
    "infra.knowledge.terms": "infra.text.terms",
    "infra.knowledge.vector_index": "infra.knowledge.indexing.vector_index",
    "infra.logs": "infra.telemetry.logs",
    "infra.metrics": "infra.telemetry.metrics",
    "infra.models": "infra.llm.models",
    "infra.postgres.admin_lists": "infra.conversations.admin_lists",
    "infra.postgres.agenda": "infra.conversations.agenda",
    "infra.postgres.audit": "infra.conversations.audit",
    "infra.postgres.binaries": "infra.servers.binaries",
    "infra.postgres.download": "infra.servers.download",
    "infra.postgres.embedded": "infra.servers.postgres",
    "infra.postgres.feedback": "infra.conversations.feedback",
    "infra.postgres.files": "infra.conversations.files",
    "infra.postgres.handoffs": "infra.conversations.handoffs",
    "infra.postgres.inbox": "infra.conversations.inbox",
    "infra.postgres.insights": "infra.conversations.insights",
    "infra.postgres.outbox": "infra.conversations.outbox",
    "infra.postgres.preferences": "infra.conversations.preferences",
    "infra.postgres.retention": "infra.conversations.retention",
    "infra.postgres.threads": "infra.conversations.threads",
    "infra.postgres.usage": "infra.conversations.usage",
    "infra.redaction": "infra.telemetry.redaction",
    "infra.settings": "infra.config.settings",
    "infra.spreadsheet": "infra.text.spreadsheet",
    "infra.storage": "infra.servers.storage",
    "infra.websearch": "infra.tools.websearch",
}

# Today's module: its old names, each with today's name there, or with `module:name` elsewhere.
RENAMED = {
    "bot.jobs.janitor": {"keep_house": "run_janitor"},
    "bot.listeners.saved": {"record_change": "bot.changes.answers:record_change"},
    "bot.ops.doctor.checks": {
        "CHECKS": "DIAGNOSTICS",
        "Check": "Diagnostic",
        "Readiness": "bot.ops.doctor.model:Readiness",
    },
    "bot.ops.server": {"Check": "ReadinessCheck"},
    "bot.policy": {"Policy.require_welcome": "Policy.require_may_ask"},
    "bot.turns.delivery": {"Courier": "Sender"},
    "bot.views.home": {"usage": "bot.views.insights:usage", "gaps": "bot.views.insights:gaps"},
    "bot.views.modals": {
        name: f"bot.views.saving:{name}"
        for name in ("answer", "correct_answer", "UNSAVED", "EVERYONE", "THIS_CHANNEL")
    },
    "graphs.approval": {
        "breakdown": "why_no_result",
        "obstacle": "why_no_card",
        "testimony": "response_evidence",
    },
    "graphs.assistant.graph": {"Curtain": "EventBuffer", "EventBuffer.rise": "EventBuffer.release"},
    "graphs.assistant.studio": {"Message": "StudioInput", "Session": "StudioState"},
    "graphs.code.graph": {
        "DOCUMENTATION_LENGTH": "graphs.steps.library:DEFAULT_LENGTH",
        "DOCUMENTATION_PASSAGES": "graphs.steps.library:MOST_HITS",
    },
    "graphs.glossary.state": {"Outcome": "Standardised"},
    "graphs.research.quoter": {
        "CLOSE_SCORE": "graphs.research.choosing:CLOSE_SCORE",
        "FAIR_SCORE": "graphs.research.choosing:FAIR_SCORE",
        "FOLLOW_UP_PASSAGES": "graphs.research.followup:PASSAGES",
        "HINT_LENGTH": "graphs.memory:TOPIC_LENGTH",
    },
    "graphs.memory": {"Exchange.as_testimony": "Exchange.as_evidence"},
    "infra.conversations.audit": {"Entry": "AuditEntry"},
    "infra.conversations.inbox": {"forgive_attempts": "reset_attempts"},
    "infra.knowledge.indexing.passages": {"Draft": "NewPassage"},
    "infra.knowledge.readers.outline": {"pipe_table": "infra.knowledge.readers.tables:pipe_table"},
    "infra.knowledge.search.grader": {
        "Grader": "infra.knowledge.embedding.grader:Grader",
        "Evidence": "Signals",
        "evidence_of": "signals_of",
    },
    "infra.knowledge.search.ranking": {"Match.evidence": "Match.signals"},
}


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        for old, new in MOVED.items():
            if name == old or name.startswith(f"{old}."):
                return ModuleSpec(name, _Moved(new + name.removeprefix(old)))
        if name in RENAMED and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _WithOldNames(name, spec.origin)
            return spec
        return None


class _Moved(Loader):
    """Gives the very module of the new path, so that both paths share its classes and state."""

    def __init__(self, new: str) -> None:
        self._new = new

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self._new)


class _WithOldNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        renamed = RENAMED[self.name]

        # On demand, since the module that has the name now may itself import this one.
        def look_up(old: str) -> object:
            if not (new := renamed.get(old)):
                raise AttributeError(f"module {self.name!r} has no attribute {old!r}")
            return resolve_name(new if ":" in new else f"{self.name}:{new}")

        vars(module)["__getattr__"] = look_up
        for old in renamed:
            owner, _, method = old.partition(".")
            if method:
                setattr(getattr(module, owner), method, look_up(old))
