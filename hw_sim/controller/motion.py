"""What a controller can tell of the belt from its encoder count alone."""

from collections.abc import Callable
from math import floor, inf

from hw_sim.world.timeline import Axis, Timeline

# Events are put this far past a whole count, so that rounding cannot leave the count one short.
PAST_THE_EDGE = 1e-3
PAST_THE_DEADLINE_S = 1e-7
STALL_AT_BOOT_S = 0.005
# A belt that makes this many counts in the stall time cannot stall, however it is looked at.
CRUISING_COUNTS = 1.02


class Motion:
    """Follows each count only while the belt is slow enough to stall, or is not advancing."""

    def __init__(
        self,
        timeline: Timeline,
        encoder: Axis,
        next_scan_s: Callable[[float], float],
        new_epoch: Callable[[], None],
    ) -> None:
        self._timeline, self._encoder = timeline, encoder
        self._next_scan_s, self._new_epoch = next_scan_s, new_epoch
        self._stall_s, self._backlash_counts = STALL_AT_BOOT_S, 0
        self.moving = self.reversing = self._cruising = False
        self.has_advanced = False  # for whoever clears it
        self._furthest = floor(encoder.value)
        self._moved_s = self._rate = 0.0
        self._look_s = inf
        self.update()

    @property
    def behind_counts(self) -> int:
        """How far the count is behind the furthest."""
        return 0 if self._cruising else max(0, self._furthest - floor(self._encoder.value))

    def configure(self, stall_s: float, backlash_counts: int) -> None:
        if stall_s != self._stall_s or backlash_counts != self._backlash_counts:
            self._stall_s, self._backlash_counts = stall_s, backlash_counts
            self.update()

    def update(self) -> None:
        """Call when the encoder's rate has changed."""
        rate = self._encoder.rate
        if self._cruising and rate * self._stall_s < CRUISING_COUNTS:
            self._stop_cruising()
        self._rate = rate
        if not self._cruising:
            self._plan_look()

    def look(self) -> None:
        """Applies the rule of motion to the count as it is now."""
        if self._cruising:
            return
        now_s, count = self._timeline.now_s, floor(self._encoder.value)
        gained = max(0, count - self._furthest)
        overdue = now_s - self._moved_s > self._stall_s * (gained + 1)
        went_back = count < self._furthest - self._backlash_counts
        ends_epoch = went_back or (self.moving and overdue)
        if gained or went_back:
            self._furthest = count + self._backlash_counts * went_back
            self._moved_s = now_s
        if gained or went_back or overdue:
            self.moving, self.reversing = gained > 0, went_back
        self.has_advanced |= gained > 0
        self._cruising = gained > 0 and self._rate * self._stall_s >= CRUISING_COUNTS
        if ends_epoch:
            self._new_epoch()
        if not self._cruising:
            self._plan_look()

    def _stop_cruising(self) -> None:
        """Works out what the looks that were skipped would have left behind."""
        now_s, value = self._timeline.now_s, self._encoder.value
        furthest = floor(value)
        while (seen_s := self._next_scan_s(now_s - (value - furthest) / self._rate)) > now_s:
            furthest -= 1
        self._furthest, self._moved_s, self._cruising = furthest, seen_s, False

    def _plan_look(self) -> None:
        """Finds the first moment at which a look could change anything."""
        now_s, value, rate = self._timeline.now_s, self._encoder.value, self._rate
        lowest, beyond = self._furthest - self._backlash_counts, self._furthest + 1
        if not lowest <= value < beyond:
            due_s = now_s
        elif rate:
            edge = beyond + PAST_THE_EDGE if rate > 0 else lowest - PAST_THE_EDGE
            due_s = now_s + (edge - value) / rate
        else:
            due_s = inf
        if self.moving or self.reversing:
            due_s = min(due_s, max(now_s, self._moved_s + self._stall_s + PAST_THE_DEADLINE_S))
        if due_s < inf and (due_s := self._next_scan_s(due_s)) < self._look_s:
            self._look_s = due_s
            self._timeline.at(due_s, self._look_if_due, due_s)

    def _look_if_due(self, due_s: float) -> None:
        if due_s == self._look_s:
            self._look_s = inf
            self.look()
