"""What a Slack id stands for, which its first letter tells."""


def is_user(id: str) -> bool:
    return id.startswith(("U", "W"))


def is_group(id: str) -> bool:
    return id.startswith("S")


def is_channel(id: str) -> bool:
    return id.startswith(("C", "G"))


def is_direct(id: str) -> bool:
    return id.startswith("D")
