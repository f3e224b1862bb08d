"""When a frame exists, what it shows, and how the camera's own clock stamps it."""

from collections import deque
from collections.abc import Callable
from enum import Enum, auto
from math import prod
from random import Random

from hw_sim.world.belt import Belt
from hw_sim.world.geometry import Geometry
from hw_sim.world.pieces import Exposure, Shown, TruePiece
from hw_sim.world.timeline import Timeline

TRIGGER_DELAY_S = 10e-6
LATEST_S = 0.7
MAX_DRIFT = 60e-6


class Glitch(Enum):
    """What goes wrong with the next hardware trigger."""

    LOST = auto()
    MISSED = auto()
    EXTRA = auto()
    LATE = auto()


class SimulatedCamera:
    def __init__(
        self,
        timeline: Timeline,
        belt: Belt,
        geometry: Geometry,
        random: Random,
        touch: Callable[[TruePiece], None],
    ) -> None:
        self._timeline, self._belt, self._geometry = timeline, belt, geometry
        self._touch = touch
        self.on_frame: Callable[[Exposure], None] = lambda frame: None
        self.plugged = True
        self.obeys_pulses = True  # it is acquiring, and set to its hardware trigger
        self.light: dict[str, float] = {}  # factors, by cause
        self.glitches: deque[tuple[Glitch, float]] = deque()  # with its severity
        self._frame_id = 0
        self._busy_until_s = 0.0
        self._clock_zero_s = -random.uniform(10, 1e5)
        self._clock_rate = 1 + random.uniform(-MAX_DRIFT, MAX_DRIFT)

    def clock_ns(self, ahead_s: float = 0.0) -> int:
        return int((self._timeline.now_s + ahead_s - self._clock_zero_s) * self._clock_rate * 1e9)

    def reset_clock(self) -> None:
        self._clock_zero_s = self._timeline.now_s

    def pulse(self) -> Exposure | None:
        """The hardware trigger."""
        if not self.obeys_pulses:
            return None
        if not self.glitches:
            return self.expose()
        glitch, severity = self.glitches.popleft()
        if piece := self._belt.nearest(self._geometry.camera_mm, self._geometry.view_mm / 2):
            self._touch(piece)
        if glitch is Glitch.EXTRA:
            self._timeline.after(severity / self._geometry.rate_per_s / 2, self.expose)
        if glitch is Glitch.MISSED:
            return None
        late_s = severity * LATEST_S if glitch is Glitch.LATE else 0.0
        return self.expose(late_s, lost=glitch is Glitch.LOST)

    def expose(self, late_s: float = 0.0, lost: bool = False) -> Exposure | None:
        """A camera that is busy ignores the trigger, and does not count it."""
        now_s, geometry = self._timeline.now_s, self._geometry
        if not self.plugged or now_s < self._busy_until_s:
            return None
        self._busy_until_s = now_s + geometry.exposure_s + geometry.readout_s
        self._frame_id += 1
        travel_mm = self._belt.travel.value
        middle_mm, half_mm = travel_mm - geometry.camera_mm, geometry.view_mm / 2
        shown = tuple(
            Shown(piece, middle_mm - piece.centre_mm, piece.across_mm)
            for piece in self._belt.pieces_over(middle_mm - half_mm, middle_mm + half_mm)
        )
        brightness = prod(self.light.values(), start=1.0)
        frame = Exposure(
            self._frame_id, self.clock_ns(TRIGGER_DELAY_S), brightness, travel_mm, shown
        )
        for each in shown:
            each.piece.frames.append(frame)
        if not lost:
            delay_s = geometry.exposure_s + geometry.transfer_s + late_s
            self._timeline.after(delay_s, self._deliver, frame)
        return frame

    def _deliver(self, frame: Exposure) -> None:
        if self.plugged:
            frame.delivered_s = self._timeline.now_s
            self.on_frame(frame)
