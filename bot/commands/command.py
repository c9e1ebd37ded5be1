"""A slash command, after its first word."""

from dataclasses import dataclass

from bot.views.actions import Button
from bot.views.kit.blocks import Block, Message, button, buttons, messages, section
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
    """It was sent by a button of `confirmation` or `choice`."""

    def split(self) -> tuple[str, str]:
        """The next word, in lower case, and the rest."""
        word, _, rest = self.text.partition(" ")
        return word.lower(), rest.strip()


def confirmation(question: str, label: str, line: str) -> list[Message]:
    """Ask, in mrkdwn, before destroying something. The button runs `/vouch LINE`, confirmed."""
    return _question(question, [button(label, Button.CONFIRM_COMMAND, line, "danger", nth=1)])


def choice(question: str, labels: dict[str, str], line: str) -> list[Message]:
    """Ask, in mrkdwn, for a missing word. Each button runs `/vouch LINE WORD`, confirmed."""
    answers = [
        button(label, Button.CONFIRM_COMMAND, f"{line} {word}", nth=number)
        for number, (word, label) in enumerate(labels.items(), 1)
    ]
    return _question(question, answers)


def _question(question: str, answers: list[Block]) -> list[Message]:
    cancel = button(tr("Cancel"), Button.CONFIRM_COMMAND, CANCEL, nth=0)
    return messages(question, [section(question), buttons(*answers, cancel)])
