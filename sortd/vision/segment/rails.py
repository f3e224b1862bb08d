"""Guide rails and black bars: plain strips along a picture's sides, which are not the belt."""

import cv2

from sortd.vision.imaging.compiled import Array, compiled
from sortd.vision.imaging.frame import Box, Frame

_FINE_SAMPLES = 320
_STEP_LEVELS = 40  # between a rail and the belt, in any channel
_PLAIN_SHARE = 0.95  # of each of a rail's rows
_DEEPEST = 0.75  # of the picture
_BLUR = 2  # samples between a rail and clean belt


def box_between_rails(frame: Frame, rough: Array) -> Box | None:
    """None if there is no rail. `rough` is a small copy of the frame, for a first look."""
    if not any(_depths(rough)):
        return None
    step = frame.step_for(_FINE_SAMPLES)
    depths = _depths(frame.sampled(step))
    left, top, right, bottom = (depth and (depth + 1) * step for depth in depths)
    left, top = left + left % 2, top + top % 2
    box = Box(left, top, frame.width - left - right, frame.height - top - bottom)
    return box if any(depths) and min(box.width, box.height) > 16 * step else None


def _depths(bgr: Array) -> tuple[int, int, int, int]:
    """At the left, top, right and bottom, in samples."""
    top, bottom = _opposite_depths(bgr)
    left, right = _opposite_depths(cv2.transpose(bgr))
    return left, top, right, bottom


def _opposite_depths(bgr: Array) -> tuple[int, int]:
    first, last = _depth(bgr, 0, 1), _depth(bgr, len(bgr) - 1, -1)
    if first and last and first + last + 2 * _BLUR >= len(bgr):  # the deeper is bare belt
        return (first, 0) if first < last else (0, last)
    return first, last


@compiled
def _depth(bgr: Array, edge: int, inward: int) -> int:
    """Rows that are plain from end to end, up to one that is something else at both its ends."""
    rows, columns = bgr.shape[:2]
    rail = bgr[edge, columns // 2]
    for depth in range(int(_DEEPEST * rows) - _BLUR):
        row = edge + inward * depth
        if _share_like(bgr[row], rail) < _PLAIN_SHARE:
            beyond = bgr[row + inward * _BLUR]
            is_across = not (_is_like(beyond[0], rail) or _is_like(beyond[-1], rail))
            return depth if is_across and _share_like(beyond, rail) < 0.5 else 0
    return 0


@compiled
def _share_like(row: Array, colour: Array) -> float:
    count = 0
    for pixel in row:
        count += _is_like(pixel, colour)
    return count / len(row)


@compiled
def _is_like(pixel: Array, colour: Array) -> bool:
    most = 0.0
    for channel in range(3):
        most = max(most, abs(float(pixel[channel]) - float(colour[channel])))
    return most < _STEP_LEVELS
