"""What the frames placed so far say of how the camera is mounted."""

VOTES_TO_KNOW = 6
FRAMES_TO_KNOW = 20
FRAMES_REMEMBERED = 1000
LEAST_DOUBT_MM = 0.05  # about a pixel


class Direction:
    """Which way pieces move in the picture: 1 towards higher pixel numbers, -1 towards lower.

    The line file's word holds until the frames confirm it, or speak against it.
    """

    def __init__(self, stated: int | None, is_proven: bool = False) -> None:
        self._stated = stated
        self._votes = (stated or 0) * VOTES_TO_KNOW * is_proven

    @property
    def is_proven(self) -> bool:
        return abs(self._votes) >= VOTES_TO_KNOW

    @property
    def sign(self) -> int | None:
        if self.is_proven:
            return 1 if self._votes > 0 else -1
        return self._stated if self._votes * (self._stated or 0) >= 0 else None

    def vote(self, sign: int) -> None:
        """A frame fitted the fork's shadows this way round, and not the other."""
        self._votes += sign


class Offset:
    """How far frames lie from where their pulses' counts and `camera.distance` put them.

    A scanned fork places each frame only roughly, but its errors cancel out over many.
    """

    def __init__(self) -> None:
        self.mean_mm = 0.0
        self._variance = 0.0
        self._frames = 0

    @property
    def is_known(self) -> bool:
        return self._frames >= FRAMES_TO_KNOW

    @property
    def doubt_mm(self) -> float:
        """Three standard errors of the mean."""
        return LEAST_DOUBT_MM + 3 * float((self._variance / max(1, self._frames)) ** 0.5)

    def add(self, offset_mm: float) -> None:
        self._frames = min(self._frames + 1, FRAMES_REMEMBERED)
        change_mm = offset_mm - self.mean_mm
        self.mean_mm += change_mm / self._frames
        self._variance += (change_mm * (offset_mm - self.mean_mm) - self._variance) / self._frames
