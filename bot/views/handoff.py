"""A question handed to a person, and their answer."""

from bot.views import markdown, reply
from bot.views.actions import Button
from bot.views.blocks import (
    Block,
    Message,
    button,
    buttons,
    context,
    escape,
    listing,
    mention,
    messages,
    place,
    quoted,
    section,
)
from infra.conversations.handoffs import Handoff

_NOTIFICATION = "A question needs a person"


def card(handoff: Handoff) -> list[Message]:
    """The hand-off in the conversation."""
    blocks = [
        *markdown.render(handoff.explanation),
        *quoted(handoff.question),
        *(context(f"Tried: {escape(step, 500)}") for step in handoff.tried),
    ]
    if handoff.state == "confirming":
        blocks += [
            section(
                "The experts may not be able to see this conversation. If you send them the "
                "question above, they see it and your name, and nothing else."
            ),
            buttons(
                button("Send to experts", Button.CONFIRM_HANDOFF, handoff.id, "primary"),
                button("Withdraw", Button.CLOSE_HANDOFF, handoff.id),
            ),
        ]
    else:
        experts = "an expert" if handoff.private or handoff.copies else mention(*handoff.experts)
        blocks += _standing(handoff, f"Waiting for {experts}.")
    if handoff.explanation and handoff.state in ("confirming", "open"):
        # The card is the turn's only reply.
        blocks += reply.controls(handoff.id)
    return messages(_NOTIFICATION, blocks)


def copy(handoff: Handoff) -> list[Message]:
    """An expert's own card: the question and the asker."""
    lead = section(f"{mention(handoff.asker)} asks, in {place(handoff.channel, handoff.private)}:")
    blocks = [lead, *quoted(handoff.question), *_standing(handoff, "Can you answer it?")]
    return messages(_NOTIFICATION, blocks)


def answer(expert: str, text: str) -> list[Message]:
    return messages(escape(text), [section(f"*{mention(expert)} answers:*"), *quoted(text)])


def standing(handoff: Handoff) -> str:
    """How a hand-off that is no longer open ended, as mrkdwn."""
    return f"{handoff.state.capitalize()} by {mention(handoff.settled_by or handoff.asker)}."


def choices(handoff: Handoff) -> Block:
    return buttons(
        button("Answer", Button.ANSWER, handoff.id, "primary"),
        button("Close", Button.CLOSE_HANDOFF, handoff.id),
    )


def _standing(handoff: Handoff, while_open: str) -> list[Block]:
    if handoff.state == "open":
        return [*listing([while_open]), choices(handoff)]
    return [section(f"*{standing(handoff)}*")]
