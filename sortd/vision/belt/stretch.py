"""Belt that has been seen without a gap, and the blobs on it that are not yet complete."""

from typing import NamedTuple

import cv2
import numpy as np

from sortd.model.reasons import Reason
from sortd.vision.belt.blobs import RIM, Blob, contrasts, labelled
from sortd.vision.belt.grid import BandLook, BeltGrid
from sortd.vision.belt.light import BeltLight
from sortd.vision.belt.pieces import BeltPiece
from sortd.vision.belt.rows import BeltRows, RowQueue
from sortd.vision.belt.sizes import PieceSizes
from sortd.vision.belt.strongest import BORDER_PX
from sortd.vision.belt.tracing import Trace, trace
from sortd.vision.imaging.compiled import Array
from sortd.vision.segment.cutout import Place
from sortd.vision.segment.outlines import edge_contact, is_cut

_SAMPLED_SHARE = 0.5  # of a blob's area: the least that its samples may account for
_CUT_CRUMB_SHARE = 0.5  # of a crumb's area. A piece that runs out of view may be any size.
_CLOSED: tuple[bool, ...] = (False,) * 4


class _Severed(NamedTuple):
    """Where an outline was cut off. What goes on from there is the rest of it."""

    row: int
    left: float
    right: float

    def goes_on_in(self, start: tuple[int, int], end: tuple[int, int]) -> bool:
        is_at_row = start[1] - BORDER_PX <= self.row <= end[1]
        return is_at_row and self.left < end[0] and self.right > start[0]


class UnbrokenBelt:
    """Rows and columns of the grid are `v` and `u`. Those of the picture are `y` and `x`."""

    def __init__(self, rows: BeltRows, sizes: PieceSizes, light: BeltLight) -> None:
        self.rows = rows
        self._sizes, self._step, self._light = sizes, sizes.step, light
        self._marks = RowQueue((rows.width // sizes.step,))
        self._gains = RowQueue((3,), np.float32)
        self._first_y = 0  # of the belt that could be read
        self._severed: list[_Severed] = []

    @property
    def read_to_y(self) -> int:
        return self._marks.end * self._step

    @property
    def settled_to_y(self) -> int:
        """Every piece that begins before this row has been given."""
        return self._marks.start * self._step

    def add(self, look: BandLook, grid: BeltGrid, is_stale: bool) -> list[BeltPiece]:
        """Gives the pieces that end in the next band. A stale one's blobs are passed over."""
        pieces = self.finish(grid) if look.is_covered else []
        old_end_v = self._marks.end
        self._marks.extend(len(look.marks))[:] = look.marks
        done_v = self._marks.end if is_stale else old_end_v
        self._gains.extend(len(look.gains))[:] = look.gains
        if not look.is_covered:
            return self._pieces(grid, done_v, is_last=False)
        self._forget_before(self._marks.end)
        self._first_y = self.read_to_y
        return pieces

    def finish(self, grid: BeltGrid) -> list[BeltPiece]:
        """Gives what is left, which runs on into belt that is not seen."""
        end_v = self._marks.end
        pieces = self._pieces(grid, end_v, is_last=True) if self._marks.start < end_v else []
        self._forget_before(end_v)
        return pieces

    def _pieces(self, grid: BeltGrid, done_v: int, is_last: bool) -> list[BeltPiece]:
        """Of the blobs that end at `done_v` or after it."""
        sizes, step, first_v, end_v = self._sizes, self._step, self._marks.start, self._marks.end
        marks = self._marks[first_v:end_v]
        labels, stats = labelled(marks)
        tops = stats[:, cv2.CC_STAT_TOP] + first_v
        bottoms = tops + stats[:, cv2.CC_STAT_HEIGHT]
        bottoms[0] = -1  # the label of the belt itself
        goes_on = (bottoms == end_v) & (not is_last)
        is_too_long = goes_on & ((end_v - tops) * step > sizes.longest_outline_px)
        least_samples = _SAMPLED_SHARE * sizes.crumb_area_px / step**2
        is_complete = (bottoms >= done_v) & ~goes_on & (stats[:, -1] >= least_samples)
        needed_v = int(tops[goes_on & ~is_too_long].min(initial=end_v))
        pieces = []
        for label in np.flatnonzero(is_complete).tolist():
            pieces += self._in_blob(grid, labels, label, stats[label].tolist(), Reason.NO_FRAME)
        for label in np.flatnonzero(is_too_long).tolist():
            found = self._in_blob(grid, labels, label, stats[label].tolist(), Reason.TOUCHING)
            taken, rest_v = self._cut_off(found)
            marks[: rest_v - first_v][labels[: rest_v - first_v] == label] = 0
            pieces, needed_v = pieces + taken, min(needed_v, rest_v)
        self._forget_before(needed_v - 1)
        return pieces

    def _in_blob(
        self, grid: BeltGrid, labels: Array, label: int, stats: list[int], at_end: Reason
    ) -> list[BeltPiece]:
        """`at_end` is the flaw of a piece that runs on past the last row."""
        step, first_v, (u, v, width, height, _) = self._step, self._marks.start, stats
        left_u, top_v = max(0, u - 1), max(0, v - 1)
        # A view has another type if it spans the belt, and the line would wait for the compiler.
        own = labels[top_v : v + height + 1, left_u : u + width + 1].copy()
        top_v += first_v
        left, top, bottom = left_u * step, top_v * step, (top_v + len(own)) * step
        pixels, gains = self.rows.pixels[top:bottom], self._gains[top_v : top_v + len(own)]
        colours, middle = grid.bare.colours, u + width // 2
        planes = contrasts(pixels, colours, gains, own, label, left, step)
        right = left + planes.shape[2]
        on_frame = (
            left == 0,
            top <= self._first_y,
            right > self.rows.width - step,
            bottom >= self.read_to_y,
        )
        blob = Blob(planes, left, top, grid.ground_at(middle, gains.item(0, 1)), on_frame)
        return [
            piece for each in trace(blob, self._sizes) if (piece := self._piece(each, at_end, grid))
        ]

    def _piece(self, traced: Trace, at_end: Reason, grid: BeltGrid) -> BeltPiece | None:
        blob, seen, is_joined = traced
        (x, y, width, height), (rows, columns) = seen.rectangle, seen.margin.shape
        flaw, is_open = Reason.TOUCHING if is_joined else None, _CLOSED
        if any(blob.on_frame):
            contact = edge_contact(seen.outline, rows, columns)
            reaches = [length * on for length, on in zip(contact, blob.on_frame, strict=True)]
            is_open = tuple(length > 0 for length in reaches)
            if reaches[1] or reaches[3]:
                flaw = Reason.NO_FRAME if reaches[1] else at_end
            elif any(reaches) and is_cut(reaches, seen.area_px):
                flaw = flaw or Reason.CUT_BY_FRAME
        if any(is_open):
            if seen.area_px < _CUT_CRUMB_SHARE * self._sizes.crumb_area_px:
                return None
        elif self._sizes.is_crumb(seen.area_px, max(width, height)):
            return None
        left, top = blob.left + seen.left, blob.top + seen.top
        start, end = (left + x, top + y), (left + x + width, top + y + height)
        if self._severed and any(cut.goes_on_in(start, end) for cut in self._severed):
            flaw = flaw or Reason.TOUCHING
        centre = left + seen.centre[0] + 0.5, top + seen.centre[1] + 0.5
        open_start, open_end = (is_open[0], is_open[1]), (is_open[2], is_open[3])
        return BeltPiece(
            Place(start, end, centre, seen.area_px, open_start, open_end),
            flaw,
            (left, top),
            seen.outline,
            self.rows.pixels[top : top + rows][:, left : left + columns].copy(),
            seen.margin,
            grid.bare.colours[:, left : left + columns],
            self._light.at(centre[0]),
        )

    def _cut_off(self, found: list[BeltPiece]) -> tuple[list[BeltPiece], int]:
        """Takes the older pieces out of a blob that goes on, and says where the rest begins."""
        end_y, taken = self.read_to_y, []
        rest_y = end_y - self._sizes.shortest_px
        for piece in found:
            start, end = piece.place.start, piece.place.end
            if start[1] >= end_y - self._sizes.longest_outline_px / 2:
                rest_y = min(rest_y, start[1])
                continue
            taken.append(piece)
            self._paint_out(piece)
            if end[1] >= end_y:
                self._severed.append(_Severed(end_y, start[0], end[0]))
        return taken, max(self._marks.start, int(rest_y) // self._step)

    def _paint_out(self, piece: BeltPiece) -> None:
        (left, top), (rows, columns) = piece.corner, piece.margin.shape
        gains = self._gains[top // self._step : self._gains.end].mean(axis=0)
        belt = np.minimum(piece.belt.T * gains, 255).round().astype(np.uint8)
        covered = cv2.dilate((piece.margin > 0).astype(np.uint8), RIM)[..., None] > 0
        np.copyto(self.rows.pixels[top : top + rows][:, left : left + columns], belt, where=covered)
        step = self._step
        samples = covered[(step // 2 - top) % step :: step, (step // 2 - left) % step :: step, 0]
        v, u = (top + step // 2 - 1) // step, (left + step // 2 - 1) // step
        self._marks[v : v + len(samples)][:, u : u + samples.shape[1]][samples] = 0

    def _forget_before(self, v: int) -> None:
        self._marks.forget_before(v)
        self._gains.forget_before(v)
        self.rows.pixels.forget_before(self.settled_to_y)
        self._severed = [each for each in self._severed if each.row >= self.settled_to_y]
