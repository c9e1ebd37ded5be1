"""What listeners and jobs work with."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bot.policy.roles import Policy
from bot.slack.client import Identity, Slack
from bot.slack.directory import Directory
from bot.slack.pacing import Pacer
from graphs.evidence.library import Library
from graphs.glossary.graph import Cascade
from graphs.steps.wiring import Graph
from infra.approvals.tool import Tool
from infra.config.settings import Settings
from infra.conversations.turns.reading_slots import ReadingSlots
from infra.glossary.glossary import Glossary
from infra.knowledge.knowledge import Knowledge
from infra.llm.models import Models
from infra.postgres.database import Database

if TYPE_CHECKING:
    from infra.tools.mcp.oauth.sign_in import SignIns


@dataclass(frozen=True)
class Services:
    settings: Settings
    db: Database
    slack: Slack
    identity: Identity
    directory: Directory
    policy: Policy
    knowledge: Knowledge
    library: Library
    glossary: Glossary
    assistant: Graph
    cascade: Cascade
    tools: Sequence[Tool]
    sign_ins: "SignIns | None"
    """None unless people can connect their own accounts."""
    pacer: Pacer = field(default_factory=Pacer)
    models: Models | None = None
    reading_slots: ReadingSlots = field(default_factory=ReadingSlots)
