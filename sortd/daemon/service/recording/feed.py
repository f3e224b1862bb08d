"""The recent feed: its rate, what crowding costs, and what to do about it."""

from collections import Counter, deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from sortd.commissioning.forecast.yields import LIMIT_WORDS, Yield, YieldForecast
from sortd.settings.line import Line
from sortd.settings.recipe import Recipe

RECENT_S = 30
LATEST_S = 5  # advice that has been followed ends within this time
ENOUGH_PIECES = 50
TOLERABLE_CROWDING = 0.1
OVERFED = 1.15  # times the best rate: beyond what chance does to a random feed in a few seconds


class Feed:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._seconds: deque[tuple[float, Counter[str]]] = deque(maxlen=RECENT_S + 1)
        self._last_s = 0.0
        self._best: Future[Yield] | None = None
        self._best_is_for: Recipe | None = None

    def add(self, seen_s: float, fate: str, pieces: int = 1) -> None:
        if not self._seconds or seen_s >= self._seconds[-1][0] + 1:
            self._seconds.append((seen_s, Counter()))
        self._seconds[-1][1][fate] += pieces
        self._last_s = max(self._last_s, seen_s)

    def report(self, now_s: float, recipe: Recipe | None = None) -> dict[str, Any]:
        fates, rate_per_s = self._since(now_s - RECENT_S)
        pieces = fates.total()
        crowded = fates["crowded"] / max(pieces, 1)
        advised = None
        if pieces >= ENOUGH_PIECES and crowded > TOLERABLE_CROWDING:
            best, (_, latest_per_s) = self._best_for(recipe), self._since(now_s - LATEST_S)
            # An even feed may be faster than the best random one, and rightly so.
            is_worse = best and rate_per_s * (1 - crowded) < best.sorted_per_s
            if best and is_worse and min(rate_per_s, latest_per_s) > OVERFED * best.feed_per_s:
                advised = best
        return {
            "pieces": pieces,
            "rate_per_s": rate_per_s,
            "crowded_share": crowded,
            "rejected_share": fates["rejected"] / max(pieces, 1),
            "advised_rate_per_s": advised and advised.feed_per_s,
            "advice": advised and _advice(crowded, advised),
        }

    def _since(self, from_s: float) -> tuple[Counter[str], float]:
        """The pieces' fates, and their rate."""
        recent = [second for second in self._seconds if second[0] >= from_s]
        fates: Counter[str] = sum((counts for _, counts in recent), Counter())
        span_s = self._last_s - recent[0][0] if recent else 0
        return fates, (fates.total() - 1) / span_s if span_s > 0 else 0.0

    def _best_for(self, recipe: Recipe | None) -> Yield | None:
        """None while a thread works it out, since a Stop must not wait for that."""
        if self._best is None or recipe is not self._best_is_for:
            thread = ThreadPoolExecutor(max_workers=1)
            self._best = thread.submit(YieldForecast(self._line, recipe).best)
            self._best_is_for = recipe
            thread.shutdown(wait=False)
        return self._best.result() if self._best.done() else None


def _advice(crowded: float, best: Yield) -> str:
    return (
        f"{crowded:.0%} of the pieces come too close together to be sorted. Slow the feeder to "
        f"about {best.feed_per_s:g} a second, where {best.sorted_share:.0%} are sorted, and more "
        f"an hour than now. The limit is {LIMIT_WORDS[best.limit]}."
    )
