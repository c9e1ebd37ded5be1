"""A member's dispute of a passage, and the correction that may come of it."""

from collections.abc import Sequence

from bot.views import handoff as handoff_view
from bot.views.actions import Button, Modal
from bot.views.kit import markdown
from bot.views.kit.blocks import (
    TEXT_LENGTH,
    Block,
    Message,
    button,
    buttons,
    context,
    escape,
    link,
    listing,
    mention,
    messages,
    notice,
    place,
    quoted,
    section,
)
from bot.views.kit.forms import View, choice, field, modal, text_box
from bot.views.reply import label
from infra.conversations.handoffs import Handoff
from infra.knowledge.corrections import Standing
from infra.text import shorten
from infra.text.catalogue import mark, tr, trn

TELL = "tell"
_NOTIFICATION = mark("A passage is disputed")


def card(dispute: Handoff, passage: Standing | None, personal: Sequence[str]) -> list[Message]:
    """The dispute in the conversation."""
    lead = tr("*{who} disputes this passage.*", who=mention(dispute.asker))
    blocks = [section(lead), *_claim(dispute, passage)]
    if dispute.state == "confirming":
        terms = tr(
            "If you send this, those who look after the document see the passage, your words "
            "and your name, and nothing else of this conversation."
        )
        blocks += handoff_view.confirmation(dispute, personal, terms)
    elif dispute.state == "open":
        warns = tr("Until it is settled, answers that cite it say that it is disputed.")
        blocks += [*listing([f"{handoff_view.waiting(dispute)} {warns}"]), _choices(dispute)]
    else:
        blocks.append(section(f"*{standing(dispute)}*"))
    return messages(tr(_NOTIFICATION), blocks)


def copy(dispute: Handoff, passage: Standing | None) -> list[Message]:
    """The owner's or an expert's own card."""
    if dispute.state == "closed" and dispute.settled_by == dispute.asker:
        return notice(tr("The dispute was withdrawn."))
    return messages(tr(_NOTIFICATION), to_settle(dispute, passage))


def to_settle(dispute: Handoff, passage: Standing | None) -> list[Block]:
    where = place(dispute.channel, dispute.private)
    lead = tr("*{who} disputes this passage*, in {where}.", who=mention(dispute.asker), where=where)
    end = _choices(dispute) if dispute.state == "open" else section(f"*{standing(dispute)}*")
    return [section(lead), *_claim(dispute, passage), end]


def ending(dispute: Handoff) -> list[Message]:
    """What follows the card in the thread, if anything. Slack notifies nobody of a changed card."""
    if not dispute.is_settled or dispute.settled_by in (None, dispute.asker):
        return []
    text = f"{mention(dispute.asker)}\n{standing(dispute)}"
    return messages(text, [section(text), *(quoted(dispute.answer) if dispute.answer else [])])


def standing(dispute: Handoff) -> str:
    who = mention(dispute.settled_by or dispute.asker)
    if dispute.state == "answered":
        return tr("Corrected by {who}.", who=who)
    if dispute.state == "expired" or dispute.settled_by == dispute.asker:
        return tr("The dispute was withdrawn.")
    if dispute.settled_by:
        return tr("Dismissed by {who}: the passage stands.", who=who)
    return tr("The passage has changed since, so this is closed.")


def excerpt(passage: Standing) -> list[Block]:
    """Where it is, what it says, and any correction."""
    where = filter(None, [link(passage.link, label(passage.title)), escape(passage.place, 300)])
    blocks = [context(" · ".join(where)), *quoted(_plain(passage))]
    if passage.correction and passage.corrector_name:
        credit = tr("Corrected by {who}.", who=escape(passage.corrector_name))
        blocks += [context(credit), *quoted(passage.correction)]
    return blocks


def option(passage: Standing) -> str:
    """Enough to tell it from a reply's other passages."""
    return f"{shorten(label(passage.title), 25)}: {' '.join(_plain(passage).split())}"


def correcting(subject: str, passage: Standing, people: int) -> View:
    earlier = shorten(passage.correction or "", TEXT_LENGTH)
    blocks = [
        *excerpt(passage),
        field("text", tr("What is right"), text_box(earlier)),
        context(
            tr(
                "Everyone who may open the document gets this with the passage, under your name, "
                "until the passage is edited."
            )
        ),
        *telling(people),
    ]
    return modal(Modal.CORRECT_PASSAGE, tr("Correct the passage"), subject, blocks, tr("Save"))


def telling(people: int) -> list[Block]:
    """How many were given the old answer, and whether to tell them."""
    if not people:
        return [context(tr("Nobody else was given this in the last 30 days."))]
    count = trn(
        "{count:,} person was given this in the last 30 days",
        "{count:,} people were given this in the last 30 days",
        people,
    )
    options = {TELL: tr("Tell them in their threads"), "no": tr("It is too small to tell them")}
    return [field(TELL, count, choice(options, TELL, "radio_buttons"))]


def told(asker: str, title: str, name: str, text: str) -> list[Message]:
    lead = tr(
        "{who}, an answer that I gave you here rested on “{title}”. {name} has corrected it:",
        who=mention(asker),
        title=escape(title, 300),
        name=escape(name),
    )
    return messages(lead, [section(lead), *quoted(text)])


def _claim(dispute: Handoff, passage: Standing | None) -> list[Block]:
    shown = excerpt(passage) if passage and not dispute.is_settled else []
    return [*shown, context(tr("Their words, which are not checked:")), *quoted(dispute.question)]


def _choices(dispute: Handoff) -> Block:
    subject = f"{dispute.passage_id}:{dispute.id}"
    return buttons(
        button(tr("Write a correction"), Button.CORRECT_PASSAGE, subject, "primary"),
        button(tr("Dismiss"), Button.CLOSE_HANDOFF, dispute.id),
    )


def _plain(passage: Standing) -> str:
    has_heading = passage.place and passage.text.startswith("## ")
    body = passage.text.partition("\n\n")[2] if has_heading else passage.text
    return markdown.as_text(markdown.render(body))
