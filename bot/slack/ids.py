"""What a Slack id stands for, which its first letter tells."""


def is_user(id: str) -> bool:
    return id.startswith(("U", "W"))


def is_group(id: str) -> bool:
    return id.startswith("S")


def is_channel(id: str) -> bool:
    return id.startswith(("C", "G"))


def is_direct(id: str) -> bool:
    return id.startswith("D")


def is_workflow(id: str) -> bool:
    """A workflow or an app that posts in its own name has a bot id, and no user id."""
    return id.startswith("B")
