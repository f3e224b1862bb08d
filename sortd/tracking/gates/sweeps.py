"""What one stroke surely covers, and all the belt that it could touch: every margin is here.

Places are measured from the one that is under the gate's centre when the command's count comes.
"""

import math
from typing import NamedTuple

from sortd.settings.line import Gate, Line
from sortd.tracking.spans import Span

# How far the speed is likely to be from its last measurement: at once, and for each second more.
LIKELY_ERROR = 0.03
LIKELY_CHANGE_PER_S = 0.15
# A moving belt that misses this many counts has a failed encoder. A trembling one misses two.
STALL_COUNTS = 5
SHORTEST_STALL_S = 100e-6
# A scan weighs many counts at once, and may fall short by this share of them as well.
SCANNED_SHORTFALL = 0.04


class Speeds(NamedTuple):
    """In millimetres a second."""

    lowest: float
    highest: float


class Reach(NamedTuple):
    covers: Span  # a piece whose centre should be here is surely diverted
    sweep: Span  # nothing that should be outside this is touched
    open_mm: float  # the gate is shut again once the belt has run this far
    busy_mm: float  # and ready for the next stroke


def switching_delay_s(line: Line) -> float:
    """How long after a count the controller may act on it."""
    return line.controller.scan_s if line.controller.stamps == "scan" else 0.0


def output_delays_s(line: Line) -> tuple[float, float]:
    """The least and the most time from a scan's reading of the count to its outputs switching."""
    scan_s, stated_s = switching_delay_s(line), line.controller.output_delay_s
    return (stated_s, stated_s) if scan_s and stated_s is not None else (0.0, scan_s)


def frame_delays_s(line: Line) -> tuple[float, float]:
    """The least and the most time from a pulse's stamp to its frame's."""
    soonest_s, latest_s = output_delays_s(line)
    return soonest_s, latest_s + line.camera.trigger_delay_s


def likely_give_mm(line: Line, speed_mm_per_s: float) -> float:
    """How far a stroke can fall short of being sure, and still take nearly every piece.

    A scan is seldom at its worst just when the valve and the piece's place are too.
    """
    return min(speed_mm_per_s * switching_delay_s(line) / 2, line.belt.tolerance_mm)


def likely_speeds(line: Line, speed_mm_per_s: float, within_s: float = 0.0) -> Speeds:
    """What a stroke is aimed for."""
    change = LIKELY_ERROR + LIKELY_CHANGE_PER_S * min(max(within_s, 0.0), 1.0)
    highest = min(line.belt.max_speed_mm_per_s, speed_mm_per_s * (1 + change))
    return Speeds(speed_mm_per_s * (1 - change), max(highest, speed_mm_per_s))


def acceleration_mm_per_s2(line: Line) -> float:
    belt = line.belt
    return belt.max_speed_mm_per_s / belt.ramp_time_s if belt.ramp_time_s else math.inf


def possible_speeds(line: Line, now: Speeds, within_mm: float) -> Speeds:
    """What the drive can make of the present speed, before the belt has run that far."""
    change = 2 * acceleration_mm_per_s2(line) * max(within_mm, 1e-3)
    return Speeds(
        math.sqrt(max(0.0, now.lowest**2 - change)),
        min(line.belt.max_speed_mm_per_s, math.sqrt(now.highest**2 + change)),
    )


def stall_s(line: Line, speed_mm_per_s: float) -> float:
    """The longest time for one count that the controller is to put up with."""
    belt = line.belt
    if speed_mm_per_s <= 0:
        return belt.stall_time_s
    count_s = 1 / (speed_mm_per_s * belt.counts_per_mm)
    scan_s = switching_delay_s(line)
    # The controller adds one to the counts that it has gained.
    least_counts = scan_s / count_s * (1 - SCANNED_SHORTFALL) - STALL_COUNTS + 2
    if least_counts > 1:
        return min(belt.stall_time_s, scan_s / least_counts)
    return min(belt.stall_time_s, max(SHORTEST_STALL_S, STALL_COUNTS * count_s))


def hidden_mm(line: Line, speed_mm_per_s: float, highest_mm_per_s: float) -> float:
    """How far the belt can run past a failed encoder without the controller noticing."""
    scan_s, count_s = switching_delay_s(line), stall_s(line, speed_mm_per_s)
    if not scan_s:
        return highest_mm_per_s * count_s
    # A failure that straddles two scans can take from each what the stall rule forgives.
    least_mm = (scan_s / count_s - 1) / line.belt.counts_per_mm
    return (
        2 * (speed_mm_per_s * scan_s - least_mm)
        if least_mm > 0
        else highest_mm_per_s * (2 * scan_s + count_s)
    )


class Ballistics:
    """One gate's strokes, at the speeds that the belt may have when it fires."""

    def __init__(
        self, line: Line, gate: Gate, speed_mm_per_s: float, possible: Speeds, lead_s: float = 0.0
    ) -> None:
        """`lead_s` is how long before the firing it is being aimed."""
        self.gate = gate
        self.likely = likely = likely_speeds(line, speed_mm_per_s, lead_s)
        self._highest = highest = max(possible.highest, speed_mm_per_s)
        scan_s = switching_delay_s(line)
        # On a fixed cycle a stroke lasts a whole number of scans. On any other it can run one over.
        self._cycle_s = scan_s if line.controller.output_delay_s is not None else 0.0
        self._overrun_s = scan_s - self._cycle_s
        soonest_s, latest_s = output_delays_s(line)
        self._spread_s = scan_s + latest_s - soonest_s  # of the moment at which a valve switches
        error_mm = line.belt.tolerance_mm + 0.5 / line.belt.counts_per_mm
        sure_mm, touched_mm = gate.width_mm / 2 - error_mm, gate.width_mm / 2 + error_mm
        opening_s, closing_s = soonest_s + gate.opening_delay_s, soonest_s + gate.closing_delay_s
        late_s, jitter_s = self._spread_s, gate.jitter_s

        # A reversal cuts a stroke short, but the gate still needs time to close.
        shutting_s = late_s + closing_s + jitter_s
        backwards_mm = min(
            line.belt.max_speed_mm_per_s * shutting_s,
            acceleration_mm_per_s2(line) * max(shutting_s, 1e-6) ** 2 / 2,
        )
        forwards_mm = possible.lowest * max(0.0, opening_s - jitter_s)
        # These are for a stroke of no length.
        self._sure_mm = sure_mm
        self._open_from_s, self._open_until_s = late_s + opening_s + jitter_s, closing_s - jitter_s
        self._covers = Span(
            likely.highest * self._open_from_s - sure_mm,
            likely.lowest * self._open_until_s + sure_mm,
        )
        self._open_mm = highest * (self._overrun_s + shutting_s)
        self._sweep = Span(
            (forwards_mm or -backwards_mm) - touched_mm,
            self._open_mm + hidden_mm(line, speed_mm_per_s, highest) + touched_mm,
        )

    def reach(self, stroke_s: float) -> Reach:
        covers, sweep, run_mm = self._covers, self._sweep, self._highest * stroke_s
        return Reach(
            covers=Span(covers.start_mm, covers.end_mm + self.likely.lowest * stroke_s),
            sweep=Span(sweep.start_mm, sweep.end_mm + run_mm),
            open_mm=self._open_mm + run_mm,
            busy_mm=run_mm
            + self._highest * (self._spread_s + self._overrun_s + self.gate.recovery_s)
            + 0.1,
        )

    def stroke_to_cover_s(self, length_mm: float) -> float:
        """The stroke whose `covers` is that long. It can be below zero, or beyond the valve."""
        return (length_mm - self._covers.length_mm) / self.likely.lowest

    def speeds_that_cover(self, aim: Span, stroke_s: float) -> Speeds:
        """The likely speeds, and any others at which the stroke would still be sure of `aim`."""
        lowest = (aim.end_mm - self._sure_mm) / max(self._open_until_s + stroke_s, 1e-9)
        highest = (aim.start_mm + self._sure_mm) / max(self._open_from_s, 1e-9)
        return Speeds(min(lowest, self.likely.lowest), max(highest, self.likely.highest))

    def in_whole_scans_s(self, stroke_s: float, longest_s: float) -> float:
        """How long the valve is really on, if it is to be on for that long."""
        if not self._cycle_s:
            return stroke_s
        scans = min(
            math.ceil(stroke_s / self._cycle_s - 1e-9), int(longest_s / self._cycle_s + 1e-9)
        )
        return max(1, scans) * self._cycle_s

    def order_s(self, stroke_s: float) -> float:
        """What to command, so that no jitter of the cycle can add a scan."""
        return stroke_s - self._cycle_s / 2

    def joinable_mm(self, stroke_s: float) -> float:
        """A command this soon after another's count finds the valve still energised."""
        return self.likely.lowest * (0.9 * stroke_s - self._spread_s)
