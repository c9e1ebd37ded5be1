"""Where people may ask, and how much."""

from bot.policy.roles import Refusal
from bot.slack.ids import is_direct, is_workflow
from infra import limits
from infra.config.settings import Settings
from infra.conversations.posts import outbox
from infra.conversations.statistics import usage
from infra.conversations.threads import Thread
from infra.conversations.turns.inbox import InboxRow
from infra.postgres.database import Queries
from infra.text.catalogue import trn

UNCALLED_SHARE = 0.8


async def require_may_ask(settings: Settings, db: Queries, turn: InboxRow) -> None:
    """Refuse a question in the wrong place, or past a limit."""
    thread = Thread.from_id(turn.thread_id)
    channel = thread.channel
    is_listed = not settings.channels or channel in settings.channels
    if not is_listed and not is_direct(channel):
        raise Refusal("I am not switched on in this channel. You can ask me in a direct message.")
    if is_direct(channel) and await outbox.is_copy(db, channel, thread.ts):
        raise Refusal("Replies here reach nobody. Please use the buttons on the message above.")
    load = await usage.load_of(db, turn.author, turn.received_at)
    hourly = settings.questions_per_hour
    if is_workflow(turn.author):
        hourly = min(hourly, limits.WORKFLOW_QUESTIONS_PER_HOUR)
    if load.questions_in_hour >= hourly:
        raise Refusal(
            trn(
                "You have reached the limit on questions an hour, which is {count:,}. "
                "Please ask again later.",
                "You have reached the limit of {count:,} questions an hour. "
                "Please ask again later.",
                hourly,
            )
        )
    if load.open_cards >= settings.open_cards_per_user:
        raise Refusal(
            trn(
                "You have reached the limit on open requests, which is {count:,}. "
                "Withdraw one or wait for a decision, then ask again.",
                "You have reached the limit of {count:,} open requests. "
                "Withdraw one or wait for a decision, then ask again.",
                settings.open_cards_per_user,
            )
        )
    require_budget(settings, load)


async def has_spare_budget(settings: Settings, db: Queries) -> bool:
    """For work that nobody has called for. It leaves the rest of the day's to those who do."""
    return await usage.tokens_today(db) < settings.daily_tokens * UNCALLED_SHARE


def require_budget(settings: Settings, load: usage.Load) -> None:
    if load.tokens_today >= settings.daily_tokens:
        raise Refusal("The team has used up today's model budget. It renews at midnight UTC.")
