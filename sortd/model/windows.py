"""A moment that is known only between two bounds, on the PC's monotonic clock."""

from typing import NamedTuple


class Window(NamedTuple):
    """Something happened no earlier than one moment and no later than another."""

    earliest_s: float
    latest_s: float

    @property
    def width_s(self) -> float:
        return self.latest_s - self.earliest_s

    @property
    def middle_s(self) -> float:
        return (self.earliest_s + self.latest_s) / 2
