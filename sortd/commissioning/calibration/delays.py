"""A gate's delays, from which pieces it catches on the running belt.

Each piece of a round gets a stroke that reaches it only if the delay is on one side of a trial
value. The trial values rise in steps, so the number of pieces caught says between which two the
delay lies, and the next round divides that step again.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from enum import Enum
from statistics import fmean

from sortd.commissioning.bench import Bench, Passing
from sortd.commissioning.budget import exchange_s, wide_seen_mm
from sortd.commissioning.calibration.belt import (
    TECHNICIAN_PATIENCE_S,
    no_piece_seen,
    running_speed_mm_per_s,
)
from sortd.commissioning.calibration.guide import Guide
from sortd.commissioning.findings import ms
from sortd.commissioning.firing import refusal
from sortd.model.errors import SortdError
from sortd.protocol.blocks import Result
from sortd.settings.line import Line
from sortd.settings.units import TIME
from sortd.settings.yaml.editing import Changes
from sortd.tracking.gates.banks import Bank
from sortd.tracking.gates.sweeps import output_delays_s, switching_delay_s

PIECES_A_ROUND = 8
LONGEST_DELAYS_S = {"air-jet": 0.03, "pusher": 0.25, "flap": 0.25}
PRECISION = 0.5  # of the belt's tolerance
FINEST_MM = 0.25
SPARE_S = 0.05  # this runs at no special priority
ATTEMPTS = 3

Watching = Callable[[], AbstractContextManager[None]]


class Edge(Enum):
    OPENING = "opening_delay"  # the stroke begins as the piece leaves the gate
    CLOSING = "closing_delay"  # the stroke ends as the piece reaches it


def calibrate_delays(
    line: Line, bench: Bench, guide: Guide, name: str, watching: Watching = nullcontext
) -> Changes:
    """On a wide belt, `watching` has the camera tell of the pieces."""
    guide.wait(f"Run the empty belt at its usual speed. {name} is about to move: stand clear.")
    bench.release_stop()
    ladder = _Ladder(line, bench, guide, name, running_speed_mm_per_s(line, bench), watching)
    low_s, high_s = ladder.bracket(Edge.OPENING, ladder.longest_s)
    opening_s = (low_s + high_s) / 2
    # Rounded up, because the sweep must hold all that a closing gate can touch.
    _, closing_s = ladder.bracket(Edge.CLOSING, max(0, high_s))
    return {
        ("gates", name, edge.value): TIME.show(round(max(0, delay_s), 4))
        for edge, delay_s in ((Edge.OPENING, opening_s), (Edge.CLOSING, closing_s))
    }


@dataclass
class _Ladder:
    line: Line
    bench: Bench
    guide: Guide
    name: str
    speed_mm_per_s: float
    watching: Watching

    def __post_init__(self) -> None:
        self.gate = gate = self.line.gates[self.name]
        stated_s = max(gate.opening_delay_s, gate.closing_delay_s)
        self.longest_s = (
            max(LONGEST_DELAYS_S[gate.kind], 2 * stated_s) + self.line.controller.scan_s
        )
        self.precision_mm = max(FINEST_MM, PRECISION * self.line.belt.tolerance_mm)

    def bracket(self, edge: Edge, opens_within_s: float) -> tuple[float, float]:
        """Two times that the delay lies between."""
        # An error in the gate's distance shows as a delay, which may even be below zero.
        lowest_s = -4 * self.precision_mm / self.speed_mm_per_s
        stroke_s, highest_s = opens_within_s + self.gate.stroke_s, self.longest_s
        if edge is Edge.CLOSING:
            highest_s = min(highest_s, self._notice_s() - stroke_s)
        if highest_s <= 0:
            raise refusal(self.name, self.gate.output, Result.LATE)
        low_s, high_s = lowest_s, highest_s
        while (high_s - low_s) * self.speed_mm_per_s > self.precision_mm:
            step_s = (high_s - low_s) / (PIECES_A_ROUND + 1)
            trials_s = [low_s + step_s * (index + 1) for index in range(PIECES_A_ROUND)]
            caught = self._round(edge, trials_s, stroke_s)
            below = PIECES_A_ROUND - caught if edge is Edge.OPENING else caught
            steps_s = [low_s, *trials_s, high_s]
            low_s, high_s = steps_s[below], steps_s[below + 1]
        if low_s == lowest_s or high_s == highest_s:
            raise SortdError(
                f"the {edge.name.lower()} delay of {self.name} is not between 0 and "
                f"{ms(highest_s)}, so nothing was saved for it",
                "Test-fire it, and check its output, distance and width. If it is slower than "
                "that, type a rough delay into the line file, and slow the belt.",
            )
        return low_s, high_s

    def _notice_s(self) -> float:
        """How long before a piece reaches the gate a command for it can be in place."""
        line = self.line
        seen_mm = wide_seen_mm(line) if line.is_wide else line.belt.longest_piece_mm
        clear_mm = self.gate.distance_mm - self.gate.width_mm / 2 - seen_mm
        return clear_mm / self.speed_mm_per_s - 3 * exchange_s(self.line.controller) - SPARE_S

    def _round(self, edge: Edge, trials_s: list[float], stroke_s: float) -> int:
        """How many pieces the gate caught."""
        self.bench.client.settings.update(camera_counts=0, max_on_ms=round(stroke_s * 1e3) + 1)
        # Far enough apart that no stroke can reach a neighbour, whatever the delays turn out to be.
        busy_s = stroke_s + 2 * self.longest_s + self.gate.recovery_s
        gap_mm = self.gate.width_mm + busy_s * self.speed_mm_per_s
        for _ in range(ATTEMPTS):
            self.guide.wait(f"Clear the belt, and empty the bin of {self.name}.")
            self.bench.catch_up()
            self.bench.passings.clear()
            self.bench.arm(True)
            with self.watching():
                self.guide.tell(f"Feed {len(trials_s)} pieces, at least {gap_mm + 1:.0f} mm apart.")
                spoilt = self._fire_at_each(edge, trials_s, stroke_s, gap_mm)
            self.bench.arm(False)
            if spoilt is None:
                question = f"How many did {self.name} take, or knock aside?"
                return self.guide.ask_count(question, len(trials_s))
            self.guide.tell(f"This round does not count: {spoilt.cause}. {spoilt.remedy}")
        assert spoilt is not None
        raise spoilt

    def _fire_at_each(
        self, edge: Edge, trials_s: list[float], stroke_s: float, gap_mm: float
    ) -> SortdError | None:
        """What spoilt the round, if anything did."""
        crowded = SortdError("the pieces were too many or too close", "Lay them on by hand.")
        bench, numbers, last = self.bench, [], None
        for trial_s in trials_s:
            if not bench.run_until(lambda: bench.passings, TECHNICIAN_PATIENCE_S):
                raise no_piece_seen(self.line)
            piece = bench.passings.popleft()
            if last and piece.lead_mm - last.trail_mm < gap_mm:
                return crowded
            position_mm = self._position_mm(edge, piece, trial_s, stroke_s)
            nozzles = Bank(self.gate, self.line.belt.tolerance_mm).covering(piece.across).numbers
            numbers.append(bench.client.command(self.gate.output, position_mm, stroke_s, nozzles))
            last = piece
        assert last is not None
        past_mm = last.trail_mm + self.gate.distance_mm + gap_mm
        travel_s = (past_mm - bench.belt.position_mm) / self.speed_mm_per_s
        bench.run_until(lambda: bench.belt.position_mm > past_mm, 2 * travel_s + 1)
        for number in numbers:
            if (result := bench.result(number)) is not Result.FIRED:
                return refusal(self.name, self.gate.output, result)
        return crowded if bench.passings else None

    def _position_mm(self, edge: Edge, piece: Passing, trial_s: float, stroke_s: float) -> float:
        """Where to energise the valve so that a gate with this delay just touches the piece."""
        gate, speed_mm_per_s = self.gate, self.bench.belt.speed_mm_per_s or self.speed_mm_per_s
        # A scan switches the valve half a scan late, and sees a fork as late. The planner allows
        # for that itself.
        scans = 0.5 if self.line.is_wide else 1
        trial_s += scans * switching_delay_s(self.line) + fmean(output_delays_s(self.line))
        if edge is Edge.OPENING:
            leaves_mm = piece.trail_mm + gate.distance_mm + gate.width_mm / 2
            return leaves_mm - trial_s * speed_mm_per_s
        arrives_mm = piece.lead_mm + gate.distance_mm - gate.width_mm / 2
        return arrives_mm - (trial_s + stroke_s) * speed_mm_per_s
