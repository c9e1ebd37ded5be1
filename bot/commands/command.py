"""A slash command, after its first word."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Command:
    user: str
    text: str
    """Still in Slack's markup, since mentions carry the ids of people and channels."""
    trigger_id: str
    response_url: str

    def split(self) -> tuple[str, str]:
        """The next word, in lower case, and the rest."""
        word, _, rest = self.text.partition(" ")
        return word.lower(), rest.strip()
