"""A slash command, after its first word."""

from dataclasses import dataclass

from bot.views.actions import Button
from bot.views.kit.blocks import Message, button, buttons, messages, section
from infra.text.catalogue import tr

CANCEL = "cancel"


@dataclass(frozen=True)
class Command:
    user: str
    text: str
    """Still in Slack's markup, since mentions carry the ids of people and channels."""
    trigger_id: str
    response_url: str
    confirmed: bool = False
    """It was sent by the button of `confirmation`."""

    def split(self) -> tuple[str, str]:
        """The next word, in lower case, and the rest."""
        word, _, rest = self.text.partition(" ")
        return word.lower(), rest.strip()


def confirmation(question: str, label: str, line: str) -> list[Message]:
    """Ask, in mrkdwn, before destroying something. The button runs `/vouch LINE`, confirmed."""
    choices = buttons(
        button(label, Button.CONFIRM_COMMAND, line, "danger", nth=0),
        button(tr("Cancel"), Button.CONFIRM_COMMAND, CANCEL, nth=1),
    )
    return messages(question, [section(question), choices])
