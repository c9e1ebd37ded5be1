"""Staying inside Slack's rate limits, with cards and answers ahead of progress."""

import time
from collections import defaultdict, deque

# Slack takes about one post a second in a channel, and 50 updates a minute.
SPACING_SECONDS = 1.2
# Calls a minute that progress may use: a part of each limit, since processes share them.
PROGRESS_BUDGETS = {"status": 120, "draft": 20, "start": 10, "append": 50, "update": 12}


class Pacer:
    """A lane is what Slack limits as one: a channel's posts, or all calls of another method."""

    def __init__(self) -> None:
        self._closed_until: dict[str, float] = {}
        self._next_slot: dict[str, float] = {}
        self._progress_calls: dict[str, deque[float]] = defaultdict(deque)

    def close(self, lane: str, seconds: float) -> None:
        self._closed_until[lane] = time.monotonic() + seconds

    def wait_for(self, lane: str) -> float:
        """Zero if the lane is open, else the wait for a slot that no other caller was given."""
        now = time.monotonic()
        opens = self._closed_until.get(lane, 0)
        if opens <= now:
            return 0
        slot = max(opens, self._next_slot.get(lane, 0))
        self._next_slot[lane] = slot + SPACING_SECONDS
        return slot - now

    def allows_progress(self, kind: str, *lanes: str) -> bool:
        """Spend one call of that budget, unless it is used up or posts wait in these lanes."""
        now = time.monotonic()
        for lane in (kind, *lanes):
            if max(self._closed_until.get(lane, 0), self._next_slot.get(lane, 0)) > now:
                return False
        calls = self._progress_calls[kind]
        while calls and calls[0] < now - 60:
            calls.popleft()
        if len(calls) >= PROGRESS_BUDGETS[kind]:
            return False
        calls.append(now)
        return True
