"""Parts a wide belt's frames into the stretches that sortd read without a gap.

The simulator knows of new runs and lost blocks. Only sortd's records can say which blocks it shed.
"""

from dataclasses import dataclass

from hw_sim.camera.sensor import Readout
from hw_sim.live.recipes import SeenRecipe
from hw_sim.referee.claims import Record
from hw_sim.world.pieces import Exposure


@dataclass(slots=True)
class NewRows:
    """The rows of a frame that the frame before did not show."""

    frame: Exposure
    readout: Readout
    recipe: SeenRecipe | None
    skipped: int
    follows_a_gap: bool
    is_recorded: bool = False  # some record's verdict rests on its stretch
    top: int = 0  # in its batch's strip


class UnbrokenStretches:
    def __init__(self, rows: int, is_line_scan: bool) -> None:
        """An area camera's frames are all one stretch, since sortd joins them at its own places."""
        self._rows, self._is_line_scan = rows, is_line_scan
        self._waiting: dict[int, NewRows] = {}  # by frame id, in the order of their delivery
        self._frame_ids: dict[int, int] = {}  # by timestamp
        self._last: Exposure | None = None

    def delivered(self, frame: Exposure, readout: Readout, recipe: SeenRecipe | None) -> None:
        last, self._last = self._last, frame
        skipped, follows_a_gap = 0, last is None
        if last and self._is_line_scan:
            follows_a_gap = not frame.first_line or frame.frame_id != last.frame_id + 1
        elif last:
            overlap = last.first_row + self._rows - frame.first_row
            skipped = overlap * (0 < overlap < self._rows)
        self._waiting[frame.frame_id] = NewRows(frame, readout, recipe, skipped, follows_a_gap)
        self._frame_ids[frame.timestamp_ns] = frame.frame_id

    def recorded(self, record: Record) -> None:
        """Of a record, it takes only which lines were read."""
        if (frame_id := self._frame_ids.get(record.timestamp_ns or 0)) is None:
            return
        first = self._waiting.get(frame_id + (record.read_from_y or 0) // self._rows)
        if first:
            first.is_recorded = True
        for y in record.read_from_y, record.read_to_y:
            if y is not None and (band := self._waiting.get(frame_id + y // self._rows)):
                band.follows_a_gap = True

    def take(self) -> list[list[NewRows]]:
        """The first may go on from the last that was taken."""
        stretches: list[list[NewRows]] = []
        for band in self._waiting.values():
            if band.follows_a_gap or not stretches:
                stretches.append([])
            stretches[-1].append(band)
        self._waiting, self._frame_ids = {}, {}
        return stretches
