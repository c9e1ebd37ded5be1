"""Take the buttons off a message that no outbox row can redraw."""

from typing import Any

import structlog

from bot.services import Services
from bot.slack.client import SlackBusy, SlackRefused
from bot.views.kit.blocks import Block, notice
from infra.postgres.database import Session
from infra.postgres.queue import Postponed
from infra.text import language_of
from infra.text.catalogue import speaking, tr

log = structlog.get_logger()


async def remove_buttons(
    services: Services,
    session: Session,
    channel: str,
    ts: str,
    thread_ts: str | None,
    is_waiting: bool = False,
) -> None:
    """The message is read from Slack, since the text of an erased one is kept nowhere else."""
    slack = services.slack
    try:
        found = await slack.conversations_replies(
            channel=channel, ts=thread_ts or ts, oldest=ts, latest=ts, inclusive=True
        )
        messages: list[dict[str, Any]] = found["messages"]
        for message in (each for each in messages if each["ts"] == ts):
            blocks = message.get("blocks") or []
            if is_waiting:
                with speaking(language_of(message["text"])):
                    [erased] = notice(tr("This question was erased, and needs no answer."))
                await slack.chat_update(channel=channel, ts=ts, **erased)
            elif (kept := _without_buttons(blocks)) != blocks:
                await slack.chat_update(channel=channel, ts=ts, text=message["text"], blocks=kept)
    except SlackBusy as busy:
        raise Postponed(busy.retry_after) from busy
    except SlackRefused as refusal:
        log.warning("buttons_not_removed", reason=refusal.code)


def _without_buttons(blocks: list[Block]) -> list[Block]:
    return [
        {key: value for key, value in block.items() if key != "accessory"}
        for block in blocks
        if block["type"] not in ("actions", "context_actions")
    ]
