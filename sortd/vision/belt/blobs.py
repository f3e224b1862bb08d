"""Samples that stand out together, and the pixels around them at full size."""

from typing import NamedTuple

import cv2
import numpy as np

from sortd.vision.belt.bare import contrast_row
from sortd.vision.belt.ground import Ground
from sortd.vision.imaging.batch import copy_box
from sortd.vision.imaging.compiled import Array, compiled, inlined, u64

# A blob's planes: both contrasts, 0 on other blobs; the first with nothing set to 0; those blobs.
OVERALL, COLOUR, AROUND, OTHERS = range(4)
RIM = np.ones((5, 5), np.uint8)  # a blurred rim lies so far outside its outline
_AS_IT_IS = np.ones(3, np.float32)


class Blob(NamedTuple):
    planes: Array
    left: int
    top: int
    ground: Ground
    on_frame: tuple[bool, ...]  # whether its left, top, right and bottom are where the view ends

    def blank(self, mask: Array) -> None:
        self.planes[: COLOUR + 1] &= ~mask

    def part(self, outline: Array, others: list[Array], around_px: int) -> "Blob":
        """With the others blanked, so that none sways its threshold."""
        (x, y, width, height), (_, rows, columns) = cv2.boundingRect(outline), self.planes.shape
        left, right = max(0, x - around_px), min(columns, x + width + around_px)
        top, bottom = max(0, y - around_px), min(rows, y + height + around_px)
        at_edge = left == 0, top == 0, right == columns, bottom == rows
        on_frame = tuple(at and on for at, on in zip(at_edge, self.on_frame, strict=True))
        planes = self.planes[:, top:bottom, left:right].copy()
        part = Blob(planes, self.left + left, self.top + top, self.ground, on_frame)
        hidden = np.zeros(planes.shape[1:], np.uint8)
        for other in others:
            cv2.fillPoly(hidden, [other], (255,), offset=(-left, -top))
        rims = cv2.fillPoly(cv2.dilate(hidden, RIM), [outline], (0,), offset=(-left, -top))
        part.blank(rims)
        planes[OTHERS] |= rims
        return part


def labelled(marks: Array) -> tuple[Array, Array]:
    """As `cv2.connectedComponentsWithStats`, which spends most of its time on the bare belt."""
    count, labels = cv2.connectedComponents(marks)
    return labels, _boxes(labels, count)


@compiled
def _boxes(labels: Array, count: int) -> Array:
    """Each label's left, top, width, height and area."""
    boxes = np.zeros((count, 5), np.int32)
    lefts, tops, rights, bottoms, areas = boxes.T
    lefts[:], tops[:] = labels.shape[1], labels.shape[0]
    for v in range(labels.shape[0]):
        for u in range(labels.shape[1]):
            n = labels[v, u]
            if n:
                lefts[n], rights[n] = min(lefts[n], u), max(rights[n], u)
                tops[n], bottoms[n], areas[n] = min(tops[n], v), v, areas[n] + 1
    boxes[:, 2:4] += 1 - boxes[:, :2]
    return boxes


@compiled
def contrasts(
    pixels: Array, colours: Array, gains: Array, labels: Array, label: int, left: int, step: int
) -> Array:
    """A blob's planes, in the columns from `left` that a box of the grid's `labels` covers."""
    rows, columns = len(pixels), min(labels.shape[1] * step, pixels.shape[1] - left)
    planes = np.zeros((4, rows, columns), np.uint8)
    overall, colour, others = planes[OVERALL], planes[COLOUR], planes[OTHERS]
    # The box is made one long row, because only long rows run in vectors.
    bgr, belt = np.empty((rows, 3 * columns), np.uint8), np.empty((3, rows, columns), np.float32)
    copy_box(pixels.reshape(rows, -1), (0, 3 * left), bgr, (0, 0), bgr.shape)
    for c in range(3):
        for y in range(rows):
            gain = gains[y // step, c]
            for x in range(columns):
                belt[c, y, x] = colours[c, u64(left + x)] * gain
    whole, own = planes[AROUND].ravel(), overall.ravel()
    contrast_row(bgr.ravel(), belt.reshape(3, -1), _AS_IT_IS, own, colour.ravel())
    for i in range(len(own)):
        whole[i] = own[i]
    for v in range(labels.shape[0]):
        for u in range(labels.shape[1]):
            if not _is_own(labels, label, v, u):
                for y in range(u64(v * step), u64(min(rows, (v + 1) * step))):
                    for x in range(u64(u * step), u64(min(columns, (u + 1) * step))):
                        overall[y, x], colour[y, x], others[y, x] = 0, 0, labels[v, u] > 0
    return planes


@inlined
def _is_own(labels: Array, label: int, v: int, u: int) -> bool:
    """A piece's rim may reach into the squares beside its samples."""
    if labels[v, u]:
        return bool(labels[v, u] == label)
    for y in range(max(0, v - 1), min(labels.shape[0], v + 2)):
        for x in range(max(0, u - 1), min(labels.shape[1], u + 2)):
            if labels[y, x] == label:
                return True
    return False
