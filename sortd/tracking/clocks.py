"""Bounds on a device's clock against the PC's, learnt from round trips and nothing else."""

import math

from sortd.model.windows import Window

DRIFT = 200e-6
SETTLING_S = 0.5
MAX_FRAME_AGE_S = 0.5


class BoundedClock:
    """Keeps the interval that must hold `PC time - device time`."""

    def __init__(self, drift: float = DRIFT) -> None:
        self._drift = drift
        self.contradictions = 0
        self.forget()

    def forget(self) -> None:
        self._low_s, self._high_s = -math.inf, math.inf
        self._read_at_s = 0.0  # on the device's clock
        self._first_read_s = math.inf  # on the PC's

    def observe(self, device_s: float, read: Window) -> bool:
        """The device's clock showed `device_s` at some moment in `read`.

        Returns False if that contradicts what was known, which is then forgotten.
        """
        known = self.window(device_s)
        agrees = known.earliest_s <= read.latest_s and read.earliest_s <= known.latest_s
        if not agrees:
            self.contradictions += 1
            self.forget()
            known = read
        self._low_s = max(known.earliest_s, read.earliest_s) - device_s
        self._high_s = min(known.latest_s, read.latest_s) - device_s
        self._read_at_s = device_s
        self._first_read_s = min(self._first_read_s, read.latest_s)
        return agrees

    def window(self, device_s: float) -> Window:
        """When, by the PC's clock, the device's clock showed `device_s`."""
        slack_s = self._drift * abs(device_s - self._read_at_s)
        return Window(device_s + self._low_s - slack_s, device_s + self._high_s + slack_s)

    def is_settled(self, now_s: float) -> bool:
        """Stamps made before a reset could still be arriving until the clock has settled."""
        return now_s - self._first_read_s >= SETTLING_S

    def frame_window(self, device_s: float, arrived_s: float) -> Window | None:
        """When a frame with this stamp was taken, or None if the stamp cannot be believed."""
        taken = self.window(device_s)
        plausible = arrived_s - MAX_FRAME_AGE_S <= taken.earliest_s <= arrived_s
        return taken if plausible and self.is_settled(arrived_s) else None

    @property
    def width_s(self) -> float:
        return self._high_s - self._low_s
