"""Says when each frame was taken, and takes the pictures that sortd wants for itself."""

import math
import time
from collections import deque
from dataclasses import dataclass

from sortd.devices.camera.camera import Camera
from sortd.devices.camera.stream import Shot
from sortd.model.errors import CameraError
from sortd.model.windows import Window
from sortd.tracking.clocks import MAX_FRAME_AGE_S, BoundedClock

HEARTBEAT_S = 0.2  # between two of them, drift widens the clock's bounds by 0.08 ms
SETTLING_HEARTBEAT_S = 0.02
# A jump of the clock shows as a change in how old frames seem on arrival. To reach another piece's
# pulse it must be as long as the time between two pieces.
SUSPECT_AGE_CHANGE_S = 1e-3
CLOCK_PICTURE_S = 5.0  # with no latch. Each one hides the belt for a moment, so they are rare.
QUIET_S = 1.0  # while pieces come closer together than this, their own frames serve as pictures


@dataclass(frozen=True, slots=True)
class TimedShot:
    shot: Shot
    taken: Window | None  # when its exposure began
    is_piece: bool  # else sortd fired it for itself
    is_wanted: bool  # it answers `want_picture`


class Shutter:
    """A picture of its own goes: divert the trigger, let frames in transit arrive, fire, restore.

    The next frame is then surely that picture, so its round trip can bound the camera's clock.
    """

    def __init__(self, camera: Camera) -> None:
        if not camera.has_trigger:
            raise CameraError(
                f"camera {camera.serial} has no trigger",
                "sortd needs one that takes a picture on a hardware or software trigger.",
                "camera.trigger",
            )
        if camera.settings.sensor == "line" and not camera.has_latch:
            raise CameraError(
                f"camera {camera.serial} has no TimestampLatch",
                "A line-scan camera needs one: a picture to read its clock by would end a run.",
                "camera.sensor",
            )
        self.camera = camera
        self.clock = BoundedClock()
        self._round_trip_s = 0.0
        self._heartbeat_s = self._clock_read_s = self._last_piece_s = -math.inf
        self._last_lag_s = 0.0
        self._is_wanted = False
        self._is_diverted = False
        self._fire_at_s: float | None = None
        self._fired_s: deque[float] = deque()  # software triggers that no frame has answered

    @property
    def awaits_frame(self) -> bool:
        return self._is_diverted or bool(self._fired_s)

    def want_picture(self) -> None:
        self._is_wanted = True

    def fire_for_piece(self) -> None:
        if not self._is_diverted:
            self._fire()

    def poll(self, now_s: float) -> None:
        """Called often, when no frame is waiting. Raises CameraError if the camera has gone."""
        settled = self.clock.is_settled(now_s)
        if now_s - self._heartbeat_s >= (HEARTBEAT_S if settled else SETTLING_HEARTBEAT_S):
            self._beat()
        while self._fired_s and now_s - self._fired_s[0] > MAX_FRAME_AGE_S + self._transit_s:
            self._fired_s.popleft()

        if not self._is_diverted:
            stale = not settled or now_s - self._clock_read_s > CLOCK_PICTURE_S
            quiet = now_s - self._last_piece_s > QUIET_S
            if (stale and not self.camera.has_latch) or (self._is_wanted and quiet):
                self.camera.divert_trigger(to_software=True)
                self._is_diverted = True
                self._fire_at_s = time.monotonic() + self._transit_s
        elif self._fire_at_s is not None:
            if now_s >= self._fire_at_s:
                self._fire_at_s = None
                self._fired_s.clear()
                self._fire()
        elif not self._fired_s:  # its frame has come, or never will
            self._is_diverted = False
            self.camera.divert_trigger(to_software=False)

    def fetch(self, timeout_s: float) -> TimedShot | None:
        if (shot := self.camera.fetch(timeout_s)) is None:
            return None
        if shot.timestamp_ns is None:
            raise CameraError(
                "the camera's frames have no timestamps",
                "sortd needs them to tell which piece a frame shows.",
                "camera",
            )
        stamp_s = shot.timestamp_ns / 1e9
        # A line-scan camera with no burst length answers sortd's trigger with a whole run.
        may_be_own = self._fired_s or shot.first_line is not None
        is_piece = not (self._is_diverted and self._fire_at_s is None and may_be_own)
        if self._fired_s:
            # Frames come in order, so this one is no older than the oldest unanswered trigger.
            round_trip = Window(self._fired_s.popleft(), shot.arrived_s)
            if not self.camera.has_latch:
                self._observe(stamp_s, round_trip)
            if not is_piece:
                self._round_trip_s = round_trip.width_s
        lag_s = shot.arrived_s - stamp_s
        if self.camera.has_latch and abs(lag_s - self._last_lag_s) > SUSPECT_AGE_CHANGE_S:
            self._beat()
        self._last_lag_s = lag_s
        if is_piece:
            self._last_piece_s = shot.arrived_s
        is_wanted, self._is_wanted = self._is_wanted, False
        if taken := self.clock.frame_window(stamp_s, shot.arrived_s):
            # A camera may stamp either end of its exposure, or any moment between.
            late_s, exposure_s = self.camera.settings.stamp_delay_s, self.camera.exposure_s
            taken = Window(taken.earliest_s - late_s - exposure_s, taken.latest_s - late_s)
        return TimedShot(shot, taken, is_piece, is_wanted)

    @property
    def _transit_s(self) -> float:
        """How long a frame can be on its way, with a margin."""
        stated_s = self.camera.exposure_s + self.camera.settings.transfer_time_s
        return 2 * max(stated_s, min(self._round_trip_s, MAX_FRAME_AGE_S / 2))

    def _fire(self) -> None:
        self._fired_s.append(time.monotonic())
        self.camera.fire()

    def _beat(self) -> None:
        if reading := self.camera.read_clock():
            self._observe(*reading)
        self._heartbeat_s = time.monotonic()

    def _observe(self, camera_s: float, read: Window) -> None:
        self.clock.observe(camera_s, read)
        self._clock_read_s = read.latest_s
