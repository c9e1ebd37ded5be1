"""What the settings say of an action: who approves it, and how many of them must."""

from collections.abc import Collection, Sequence

from bot.slack.ids import is_group
from infra.approvals.results import LINK, SEARCH
from infra.config.settings import ASKER, Settings
from infra.errors import VouchError


def listed_approvers(settings: Settings, action: str, channel: str | None) -> Sequence[str]:
    """The most specific rule's list: action and channel, then action, then channel."""
    rules = {(rule.action, rule.channel): rule.approvers for rule in settings.approver_rules}
    keys = [(name, place) for place in (channel, None) for name in _names_of(action)]
    return next(
        (rules[key] for key in (*keys, (None, channel)) if key in rules), settings.approvers
    )


def quorum_of(settings: Settings, action: str) -> int:
    if action in settings.tools_without_card:
        return 1
    quorums = dict(settings.quorum)
    return next((quorums[name] for name in _names_of(action) if name in quorums), 1)


def ruled_actions(settings: Settings) -> dict[str, str]:
    """Each action that a setting names, with that setting's variable."""
    return {
        **{rule.action: "VOUCH_APPROVER_RULES" for rule in settings.approver_rules if rule.action},
        **{action: "VOUCH_QUORUM" for action, _ in settings.quorum},
        **dict.fromkeys(settings.tools_without_card, "VOUCH_TOOLS_WITHOUT_CARD"),
    }


def check_rules(settings: Settings, actions: Collection[str]) -> None:
    """Refuse rules that cannot work. A misspelt one would leave its action to one usual approver.

    A server's tools are checked when it lists them.
    """
    for action, variable in ruled_actions(settings).items():
        if "." not in action and action not in actions:
            raise VouchError(
                f"{variable}: there is no action called {action}. "
                f"Choose from {', '.join(sorted(actions))}, or name an MCP tool as server.tool."
            )
        if action in settings.tools_without_card and action in dict(settings.quorum):
            raise VouchError(f"{action} is in both VOUCH_QUORUM and VOUCH_TOOLS_WITHOUT_CARD.")
    for action, approvers in panels(settings):
        # A group can grow, so only a list of people is certain to fall short.
        if not any(map(is_group, approvers)):
            require_enough(settings, action, approvers)


def panels(settings: Settings) -> list[tuple[str, Sequence[str]]]:
    """Each list of approvers that has a quorum to meet, with the action."""
    channels = {None, *(rule.channel for rule in settings.approver_rules)}
    return [
        (action, approvers)
        for action in ruled_actions(settings)
        if quorum_of(settings, action) > 1
        for channel in channels
        # An empty list switches the action off.
        if (approvers := listed_approvers(settings, action, channel))
    ]


def require_enough(settings: Settings, action: str, people: Collection[str]) -> None:
    voters = sorted(id for id in {*people} if id != ASKER or settings.self_approval)
    if len(voters) < (quorum := quorum_of(settings, action)):
        raise VouchError(
            f"VOUCH_QUORUM: {action} needs {quorum} different people, but its approvers are only "
            f"{', '.join(voters) or 'the asker'}. Add approvers, or lower the quorum."
        )


def _names_of(action: str) -> list[str]:
    """The names under which a rule covers an action, narrowest first."""
    server, dot, _ = action.partition(".")
    if dot:
        return [action, f"{server}.*"]
    # Both go to Tavily, and whoever closed the web to a channel did not mean to leave links open.
    return [LINK, SEARCH] if action == LINK else [action]
