"""A channel's own settings, and what a help channel is told."""

from collections.abc import Sequence

from bot.views.kit.blocks import Block, Message, context, escape, mention, messages, quoted, section
from infra.conversations.channels.channel_settings import ChannelSettings
from infra.conversations.channels.uncalled import Tally
from infra.text.catalogue import tr


def notice() -> Message:
    text = tr(
        "From now on I read each new message in this channel, and reply when the team's documents "
        "answer it. Otherwise I stay silent, and keep the question so that admins can see what the "
        "documents lack. I leave alone any message that mentions a colleague."
    )
    return messages(text, [section(text)])[0]


def settings(
    own: ChannelSettings, sources: Sequence[str], tally: Tally | None, *, is_help: bool
) -> list[Block]:
    mode = tr("a help channel") if is_help else tr("answered only when I am called")
    blocks = [section(f"*<#{own.channel}>*: {mode}")]
    if tally or is_help:
        counts = tr(
            "In the last 30 days: {answered:,} answered, {solved:,} solved, {sent_on:,} sent on, "
            "{left_alone:,} left alone",
            **vars(tally or Tally(own.channel)),
        )
        blocks.append(section(counts))
    if own.experts:
        blocks.append(context(tr("Experts: {who}", who=mention(*own.experts))))
    if sources:
        names = escape(", ".join(sources), 2_000)
        blocks.append(context(tr("Preferred sources: {names}", names=names)))
    if own.instructions:
        blocks += [context(tr("Instructions:")), *quoted(own.instructions)]
    return blocks
