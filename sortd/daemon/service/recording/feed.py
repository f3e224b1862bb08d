"""The recent feed: its rate, what crowding costs, and what to do about it."""

import math
from collections import Counter, deque
from typing import Any

RECENT_S = 30
ENOUGH_PIECES = 50
TOLERABLE_CROWDING = 0.02


class Feed:
    def __init__(self) -> None:
        self._seconds: deque[tuple[float, Counter[str]]] = deque(maxlen=RECENT_S + 1)
        self._last_s = 0.0

    def add(self, seen_s: float, fate: str) -> None:
        if not self._seconds or seen_s >= self._seconds[-1][0] + 1:
            self._seconds.append((seen_s, Counter()))
        self._seconds[-1][1][fate] += 1
        self._last_s = max(self._last_s, seen_s)

    def report(self, now_s: float) -> dict[str, Any]:
        recent = [second for second in self._seconds if now_s - second[0] <= RECENT_S]
        fates: Counter[str] = sum((counts for _, counts in recent), Counter())
        pieces = fates.total()
        span_s = self._last_s - recent[0][0] if recent else 0
        rate_per_s = (pieces - 1) / span_s if span_s > 0 else 0.0
        crowded = fates["crowded"] / max(pieces, 1)
        advised_per_s = None
        if pieces >= ENOUGH_PIECES and crowded > TOLERABLE_CROWDING:
            # Pieces dropped at random are clear of their neighbours with chance exp(-k × rate).
            clear = max(1 - crowded, 1 / pieces)
            advised_per_s = rate_per_s * math.log(1 - TOLERABLE_CROWDING) / math.log(clear)
        return {
            "pieces": pieces,
            "rate_per_s": rate_per_s,
            "crowded_share": crowded,
            "rejected_share": fates["rejected"] / max(pieces, 1),
            "advised_rate_per_s": advised_per_s,
            "advice": None if advised_per_s is None else _advice(crowded, advised_per_s),
        }


def _advice(crowded: float, advised_per_s: float) -> str:
    return (
        f"{crowded:.0%} of the pieces come too close together to be sorted. Slow the feeder or"
        f" speed up the belt. With random spacing, about {advised_per_s:.3g} a second would lose"
        f" {TOLERABLE_CROWDING:.0%}; an even feed can go faster."
    )
