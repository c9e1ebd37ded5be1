"""A rehearsal: its cost, its progress, and each answer beside what people replied."""

from bot.views import reply as reply_view
from bot.views.actions import Button
from bot.views.home import DIVIDER, Item
from bot.views.kit.blocks import (
    Block,
    button,
    buttons,
    context,
    escape,
    link,
    mention,
    quoted,
    section,
)
from graphs.state.turn import Reply
from infra.conversations.channels.rehearsals import PastMessage, Rehearsal
from infra.text import shorten
from infra.text.catalogue import mark, tr, translated

_SILENCES = {
    "nothing near": mark("I would have stayed silent: nothing in the documents is near it."),
    "not answered": mark("I would have stayed silent: the documents do not answer it."),
    "for a person": mark("I would have stayed silent: it is one for a person."),
    "failure": mark("The model failed on this one."),
}
_SHOWN_LENGTH = 1_000
_MOST_BLOCKS = 40


def status(rehearsal: Rehearsal) -> list[Block]:
    title = tr("*Rehearsal of {channel}*", channel=f"<#{rehearsal.channel}>")
    lines = [title, *_progress(rehearsal), escape(translated(rehearsal.problem))]
    if rehearsal.is_cut:
        lines.append(tr("The month held more messages. These are the latest."))
    id, state, choices = str(rehearsal.id), rehearsal.state, []
    if state == "ready" or (state in ("stopped", "done") and rehearsal.can_go_on):
        label = tr("Start") if state == "ready" else tr("Go on")
        choices.append(button(label, Button.START_REHEARSAL, id, "primary"))
    if state not in ("stopped", "done"):
        choices.append(button(tr("Stop"), Button.STOP_REHEARSAL, id))
    elif rehearsal.questions:
        choices.append(button(tr("Export questions"), Button.EXPORT_REHEARSAL, id))
    return [section("\n".join(filter(None, lines))), *([buttons(*choices)] if choices else [])]


def _progress(rehearsal: Rehearsal) -> list[str]:
    counts = vars(rehearsal)
    if rehearsal.state in ("reading", "estimating"):
        return [tr("I am reading its last 30 days, to tell you the likely cost. That is free.")]
    if rehearsal.state == "ready":
        cost = tr(
            "Messages: {messages:,}. Those that would go to the model: {near:,}. Likely cost: "
            "about {likely_tokens:,} tokens. Nothing is posted in the channel.",
            **counts,
        )
        return [cost]
    lines = [tr("Replayed {replayed:,} of {messages:,}, for {tokens:,} tokens.", **counts)]
    if rehearsal.state == "stopped":
        lines.insert(0, tr("Stopped."))
    if rehearsal.questions:
        answered = tr(
            "I would have answered {answered:,} of {questions:,} questions ({share:.0%}). "
            "My Home tab shows each under Channels, beside what people replied.",
            share=rehearsal.answered / rehearsal.questions,
            **counts,
        )
        lines.append(answered)
    if rehearsal.failed:
        lines.append(tr("The model failed on {failed:,}, which are not counted.", **counts))
    return lines


def replayed(message: PastMessage, url: str, reply: Reply | None) -> Item:
    """`reply` is None where there is none, or none that may still be shown."""
    asked = tr("{who} asked:", who=mention(message.author))
    blocks = [
        section(f"*{asked}* {link(url, tr('Open the thread'))}"),
        *quoted(shorten(message.text, _SHOWN_LENGTH)),
    ]
    if reply:
        would = context(tr("*I would have said:*"))
        blocks += [would, *reply_view.body_of(reply)[:_MOST_BLOCKS]]
    else:
        hidden = mark("I would have answered, from a document that is no longer open there.")
        blocks.append(context(tr(_SILENCES.get(message.verdict or "", hidden))))
    for said in message.replies:
        replied = context(tr("{who} replied:", who=mention(said["author"])))
        blocks += [replied, *quoted(shorten(said["text"], _SHOWN_LENGTH))]
    return [*blocks, *[context(tr("Nobody replied."))] * (not message.replies), DIVIDER]
