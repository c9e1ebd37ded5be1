"""Which questions go straight to a person."""

from collections.abc import Iterable

from bot.services import Services
from graphs.word_rules.rules import is_sensitive
from infra.conversations.people import admin_lists


async def sensitive_among(services: Services, questions: Iterable[str]) -> set[str]:
    listed = await admin_lists.combined(services.db, services.settings, "sensitive_topics")
    topics = await services.glossary.with_other_names(listed)
    return {question for question in {*questions} if is_sensitive(question, topics)}
