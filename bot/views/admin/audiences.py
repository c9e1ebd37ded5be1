"""What admins are asked about a source's audience, and told when it is withheld or failing."""

from bot.views.actions import Button
from bot.views.admin import indexing
from bot.views.kit.blocks import Block, Message, button, buttons, context, escape, messages, section
from infra.knowledge.sources.connectors import can_mirror
from infra.knowledge.sources.source_store import Source
from infra.knowledge.store.withholding import Doubt
from infra.text.catalogue import mark, tr

_MIRRORING = mark(
    "With a mirror, each person is answered from what they may open there, and channels from what "
    "the whole company may."
)


def who_may_see(source: Source) -> str:
    """The question for a source that has no default audience, as mrkdwn."""
    question = tr(
        "Who may see {name}? Vouch reads it with a credential, so it may hold more than every "
        "member should know. Nothing is read until you choose. For other channels, send the "
        "command again with them at its end.",
        name=indexing.name(source),
    )
    advice = [tr(_MIRRORING)] * can_mirror(source.location)
    return "\n".join(
        [question, *advice, *(escape(line, 1_500) for line in indexing.caveats(source))]
    )


def choices(source: Source, private_channels: dict[str, str]) -> dict[str, str]:
    """The labels of that question's buttons, by the word that each adds to the command."""
    only = {id: tr("Only #{name}", name=name) for id, name in private_channels.items()}
    mirror = {"mirror": tr("Mirror (suggested)")} if can_mirror(source.location) else {}
    return mirror | only | {"everyone": tr("All members")}


def mirror_offer(source: Source) -> list[Block]:
    """For a private channel that has just been kept to itself."""
    offer = tr("I suggest a mirror, so that its members can use it in their direct messages too.")
    line = f"sources add {source.location} mirror"
    return [section(offer), buttons(button(tr("Mirror (suggested)"), Button.CONFIRM_COMMAND, line))]


def restricts_nothing(public_channels: list[str]) -> str:
    return tr(
        "Any member can join or read a public channel, so keeping a source to {channels} hides it "
        "from nobody. To keep it secret, name private channels only.",
        channels=indexing.channels(public_channels),
    )


def notice(source: Source) -> Message:
    """What needs an admin's attention, with a button if they can settle it."""
    name = indexing.name(source)
    if source.is_withheld:
        headline = tr("The source {name} is withheld, so no answer uses it.", name=name)
    elif source.doubt and not source.failing_since:
        headline = tr("Please confirm who may see the source {name}.", name=name)
    else:
        headline = tr("The source {name} keeps failing, so answers may be out of date.", name=name)
    blocks = [section(headline), section(indexing.source(source))]
    if source.doubt and source.doubt is not Doubt.RESTORED:
        label = (
            tr("Keep it for these channels") if source.channels else tr("Keep it for all members")
        )
        label = tr("Keep it as a mirror") if source.mirror else label
        how = tr(
            "To change that, send `/vouch sources add {location}` with channels at its end. To "
            "remove it, send `/vouch sources remove {location}`.",
            location=indexing.as_mrkdwn(source.location, 1_000),
        )
        keep = button(label, Button.CONFIRM_COMMAND, f"sources keep {source.question}")
        blocks += [buttons(keep), context(how)]
    return messages(headline, blocks)[0]


def id_changed(old: str, new: str) -> Message:
    text = tr(
        "Slack has changed the id of {channel} from {old} to {new}. Sources, approver rules and "
        "settings that name the old id no longer apply there. Give them the new one if need be.",
        channel=f"<#{new}>",
        old=old,
        new=new,
    )
    return messages(text, [section(text)])[0]


def after_restore(count: int) -> Message:
    text = tr(
        "Vouch was restored from a backup, which may predate a restriction. Its sources "
        "({count:,}) are withheld until the operator runs `vouch index --confirm-audience`.",
        count=count,
    )
    return messages(text, [section(text)])[0]
