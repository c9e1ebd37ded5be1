"""A question handed to a person, and their answer."""

from collections.abc import Sequence

from bot.views import direct, reply
from bot.views.actions import Button
from bot.views.kit import markdown
from bot.views.kit.blocks import (
    Block,
    Message,
    button,
    buttons,
    context,
    escape,
    listing,
    mention,
    messages,
    notice,
    quoted,
    section,
)
from infra.conversations.handoffs import Handoff
from infra.text.catalogue import mark, tr, trc

_NOTIFICATION = mark("A question needs a person")


def card(handoff: Handoff, personal: Sequence[str]) -> list[Message]:
    """The hand-off in the conversation."""
    explanation = markdown.render(handoff.explanation)
    tried = [step for step in handoff.tried if step not in markdown.as_text(explanation)]
    blocks = [
        *quoted(handoff.question),
        *explanation,
        *(context(tr("Tried: {step}", step=escape(step, 500))) for step in tried),
    ]
    if handoff.state == "confirming":
        terms = tr(
            "The experts may not be able to see this conversation. If you send them the "
            "question above, they see it and your name, and nothing else."
        )
        blocks += confirmation(handoff, personal, terms)
    else:
        blocks += _standing(handoff, waiting(handoff))
    if handoff.explanation and not handoff.is_settled:
        # The card is the turn's only reply.
        blocks += reply.controls(handoff.id)
    return messages(tr(_NOTIFICATION), blocks)


def confirmation(handoff: Handoff, personal: Sequence[str], terms: str) -> list[Block]:
    return [
        *direct.personal(personal),
        section(terms),
        buttons(
            button(tr("Send to experts"), Button.CONFIRM_HANDOFF, handoff.id, "primary"),
            button(tr("Edit"), Button.REWORD_HANDOFF, handoff.id),
            button(tr("Withdraw"), Button.CLOSE_HANDOFF, handoff.id),
        ),
    ]


def waiting(handoff: Handoff) -> str:
    if handoff.private or handoff.copies:
        return tr("Waiting for an expert.")
    return tr("Waiting for {who}.", who=mention(*handoff.experts))


def is_it_settled(handoff: Handoff) -> list[Message]:
    text = tr("Does that settle the question? Until one of you says so, it stays open.")
    settle = button(tr("It is settled"), Button.SETTLE_HANDOFF, handoff.id)
    return messages(text, [section(text, settle)])


def copy(handoff: Handoff) -> list[Message]:
    """An expert's own card: the question and the asker."""
    if handoff.state == "closed" and handoff.settled_by == handoff.asker:
        return notice(tr("The question was withdrawn."))
    blocks = [
        section(origin(handoff)),
        *quoted(handoff.question),
        *_standing(handoff, tr("Can you answer it?")),
    ]
    return messages(tr(_NOTIFICATION), blocks)


def origin(handoff: Handoff) -> str:
    """Who asks and where, as mrkdwn for people who may not be in that conversation."""
    who = mention(handoff.asker)
    if handoff.private:
        return tr("{who} asks, in a private conversation:", who=who)
    return tr("{who} asks, in {channel}:", who=who, channel=f"<#{handoff.channel}>")


def reminder(handoff: Handoff) -> list[Message]:
    experts = "" if handoff.private or handoff.copies else mention(*handoff.experts)
    text = tr(
        "Reminder: the question above from {who} still waits for an answer.",
        who=mention(handoff.asker),
    )
    return messages(tr(_NOTIFICATION), listing([f"{experts} {text}".strip()]))


def ending(handoff: Handoff) -> list[Message]:
    """What follows the card in the thread, if anything. Slack notifies nobody of a changed card."""
    if handoff.in_thread:
        return _offer_to_save(handoff)
    if handoff.settled_by and handoff.answer:
        return answer(handoff.settled_by, handoff.answer)
    if handoff.state != "expired" or handoff.last_reply or (handoff.private and not handoff.shared):
        return []
    text = tr(
        "{who}, no expert answered in time, so I have closed this question. You can ask it again.",
        who=mention(handoff.asker),
    )
    return messages(text, [section(text)])


def answer(expert: str, text: str) -> list[Message]:
    lead = tr("{who} answers:", who=mention(expert))
    return messages(escape(text), [section(f"*{lead}*"), *quoted(text)])


def _offer_to_save(handoff: Handoff) -> list[Message]:
    """For an answer that an expert wrote in the thread."""
    if handoff.saved:
        text = tr("That answer is saved for the next person.")
        return messages(text, [context(text)])
    text = tr(
        "Thanks, {who}. Save that answer for the next person?",
        who=mention(handoff.settled_by or ""),
    )
    return messages(text, [section(text, button(tr("Save answer"), Button.SAVE_REPLY, handoff.id))])


def standing(handoff: Handoff) -> str:
    """How a hand-off that is no longer open ended, as mrkdwn."""
    who = mention(handoff.settled_by or handoff.asker)
    if handoff.state == "expired" and handoff.replied_by:
        return tr("Closed some time after {who} replied.", who=mention(handoff.replied_by))
    if handoff.state == "expired":
        return tr("This question expired with no answer.")
    if handoff.state == "answered":
        return tr("Answered by {who}.", who=who)
    return tr("Closed by {who}.", who=who)


def choices(handoff: Handoff) -> Block:
    return buttons(button(tr("Answer"), Button.ANSWER, handoff.id, "primary"), close(handoff))


def close(handoff: Handoff) -> Block:
    return button(trc("a question", "Close"), Button.CLOSE_HANDOFF, handoff.id)


def _standing(handoff: Handoff, while_open: str) -> list[Block]:
    if handoff.state == "open":
        return [*listing([while_open]), choices(handoff)]
    return [section(f"*{standing(handoff)}*")]
