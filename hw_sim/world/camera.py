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

LATEST_S = 0.7
MAX_DRIFT = 60e-6
SHADOW_MM = 1.5  # beyond a piece. On a wide belt, it must not end where a picture does.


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
        self.blocks_to_drop = 0  # by a line-scan camera, which neither numbers nor sends them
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
        geometry = self._geometry
        self._touch_those_in_view()
        if glitch is Glitch.EXTRA:
            pulse_mm = geometry.view_mm if geometry.is_wide else geometry.pitch_mm
            self._timeline.after(severity * pulse_mm / geometry.speed_mm_per_s / 2, self.expose)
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
        frame = self._frame(self._belt.travel.value, self.clock_ns(self._geometry.stamp_delay_s))
        self._send(frame, late_s, lost)
        return frame

    def expose_by_software(self) -> Exposure | None:
        return self.expose()

    def end_run(self) -> None:
        """Makes a line-scan camera wait for a pulse again. An area camera always does."""

    @property
    def _mm_per_row(self) -> float:
        return self._geometry.mm_per_pixel

    def _touch_those_in_view(self) -> None:
        geometry = self._geometry
        if geometry.is_wide:
            # The pictures on either side, and whatever lies within a stroke of their ends.
            within_mm = 1.5 * geometry.view_mm + 2 * geometry.longest_piece_mm
            middle_mm = self._belt.travel.value - geometry.camera_mm
            for each in self._belt.pieces_over(middle_mm - within_mm, middle_mm + within_mm):
                each.touched = True
        # A line-scan camera is pulsed a little before its piece comes into view.
        elif piece := self._belt.nearest(
            geometry.camera_mm, max(geometry.view_mm, geometry.shortest_piece_mm) / 2
        ):
            self._touch(piece)

    def _frame(self, travel_mm: float, timestamp_ns: int) -> Exposure:
        self._frame_id += 1
        middle_mm, half_mm = travel_mm - self._geometry.camera_mm, self._geometry.view_mm / 2
        half_mm += SHADOW_MM * self._geometry.is_wide
        shown = tuple(
            Shown(piece, middle_mm - piece.centre_mm, piece.across_mm)
            for piece in self._belt.pieces_over(middle_mm - half_mm, middle_mm + half_mm)
        )
        brightness = prod(self.light.values(), start=1.0)
        frame = Exposure(self._frame_id, timestamp_ns, brightness, travel_mm, shown)
        frame.mm_per_row = self._mm_per_row
        frame.first_row = round(middle_mm / frame.mm_per_row - self._geometry.view_px[0] / 2)
        for each in shown:
            each.piece.frames.append(frame)
        return frame

    def _send(self, frame: Exposure, late_s: float, lost: bool) -> None:
        if not lost:
            delay_s = self._geometry.exposure_s + self._geometry.transfer_s + late_s
            delay_s = max(delay_s, self._geometry.stamp_delay_s)
            self._timeline.after(delay_s, self._deliver, frame)

    def _deliver(self, frame: Exposure) -> None:
        if self.plugged:
            frame.delivered_s = self._timeline.now_s
            self.on_frame(frame)


class LineScanCamera(SimulatedCamera):
    """A trigger starts a run of blocks, which follow with no gap, clocked by the encoder."""

    _run: object | None = None
    _trouble = (0.0, False)  # how late the next block is, and whether it is lost

    def expose(self, late_s: float = 0.0, lost: bool = False) -> None:
        if late_s or lost:
            self._trouble = late_s, lost
        if self.plugged and self._run is None:
            self._run = object()
            self._begin_block(self._run, 0, self._belt.encoder.value)

    def expose_by_software(self) -> Exposure | None:
        """A burst of one block on the camera's own line clock, even if the belt stands."""
        if frame := super().expose():
            frame.first_line = 0
        return frame

    def end_run(self) -> None:
        self._run = None

    @property
    def _mm_per_row(self) -> float:
        """The encoder's wheel is a little off, and so are the lines that it clocks."""
        stated = self._geometry.counts_per_mm
        return self._geometry.mm_per_pixel * stated / (self._belt.counts_per_mm or stated)

    def _begin_block(self, run: object, first_line: int, count: float) -> None:
        count += self._geometry.view_mm * self._geometry.counts_per_mm
        began = self._belt.travel.value, self.clock_ns(self._geometry.stamp_delay_s)
        self._belt.encoder.at(count, self._end_block, run, first_line, count, *began)

    def _end_block(
        self, run: object, first_line: int, count: float, from_mm: float, timestamp_ns: int
    ) -> None:
        if not (self.plugged and self.obeys_pulses):
            self.end_run()
        if run is not self._run:
            return
        if self.blocks_to_drop:
            self.blocks_to_drop -= 1
            self._begin_block(run, first_line, count)
            return
        frame = self._frame((from_mm + self._belt.travel.value) / 2, timestamp_ns)
        frame.first_line = first_line
        self._send(frame, *self._trouble)
        self._trouble = 0.0, False
        self._begin_block(run, first_line + self._geometry.view_px[0], count)
