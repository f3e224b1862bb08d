"""Percentiles of a stream of times, to within 1%, in bounded memory."""

import math
from collections import Counter

STEP = math.log(1.01)
SHORTEST_S = 1e-6


class Latency:
    def __init__(self) -> None:
        self._buckets: Counter[int] = Counter()
        self._longest_s = 0.0

    def add(self, time_s: float) -> None:
        self._buckets[math.ceil(math.log(max(time_s, SHORTEST_S)) / STEP)] += 1
        self._longest_s = max(self._longest_s, time_s)

    def summary_ms(self) -> dict[str, float | None]:
        return {"p50": self._ms(0.5), "p99": self._ms(0.99), "max": self._ms(1.0)}

    def _ms(self, share: float) -> float | None:
        wanted = share * self._buckets.total()
        for bucket, count in sorted(self._buckets.items()):
            wanted -= count
            if wanted <= 0:
                return round(1e3 * min(math.exp(bucket * STEP), self._longest_s), 3)
        return None
