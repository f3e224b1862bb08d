"""The pieces that pass the camera of a wide belt, for a bench that has no fork to tell of them."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import numpy as np

from sortd.commissioning.bench import PAUSE_S, Bench, Passing
from sortd.devices.camera.camera import Camera
from sortd.devices.camera.shutter import Shutter, TimedShot
from sortd.model.errors import SortdError
from sortd.settings.line import Line
from sortd.tracking.lookouts.wide import wide_pulsing
from sortd.tracking.spans import Span
from sortd.vision.belt.light import BeltLight
from sortd.vision.belt.pieces import BeltPiece
from sortd.vision.belt.reader import BeltReader
from sortd.vision.belt.sizes import PieceSizes
from sortd.vision.imaging.frame import Frame
from sortd.vision.strips.joiner import Joiner, Travel
from sortd.vision.strips.reader import Strip, StripPiece

PIECES_KEPT = 1000
MOST_STRAY_PICTURES = 5


def pieces_in(frame: Frame, sizes: PieceSizes) -> list[StripPiece[BeltPiece]]:
    """The whole pieces of one picture, in its own pixels."""
    strip = Strip(Joiner(1.0), BeltReader(sizes, 1.0, BeltLight()))
    return [each for each in (*strip.add(frame, 0.0), *strip.finish()) if not each.judgement.flaw]


class BeltWatcher:
    """Places each picture by its pulse, and outlines it, as the daemon does."""

    def __init__(self, line: Line, bench: Bench, camera: Camera) -> None:
        self._line, self._bench, self._camera = line, bench, camera
        self._shutter = Shutter(camera)
        self._sizes = PieceSizes.on(line)
        self._travel = cast(Travel, "up" if line.camera.sensor == "line" else line.camera.travel)
        region = camera.read_back().region
        assert region
        sides_px = (region.width, region.height)
        across_px, along_px = sides_px if self._travel in ("up", "down") else sides_px[::-1]
        self._middle_mm = across_px * line.camera.mm_per_pixel / 2
        self._view_mm = along_px * line.mm_per_line
        self.pieces: deque[BeltPiece] = deque(maxlen=PIECES_KEPT)
        self._compile()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Meanwhile, whenever the bench waits, each piece that passes joins its `passings`."""
        while not self._shutter.clock.is_settled(time.monotonic()):
            self._bench.exchange()
            self._next_shot()
        line = self._line
        reader = BeltReader(self._sizes, line.camera.mm_per_pixel, BeltLight())
        self._strip = Strip(Joiner(line.mm_per_line, self._travel), reader)
        self._run_mm: float | None = None
        self._strays = 0
        with self._bench.pulsing(wide_pulsing(line, self._view_mm).stretch_mm):
            self._camera.end_run()
            with self._bench.doing(self._look):
                yield

    def _compile(self) -> None:
        """The first picture that is read takes seconds, in which the belt would run on."""
        side_px = round(self._sizes.longest_px)
        pixels = np.zeros((2 * self._sizes.opening_px, 8 * side_px, 3), np.uint8)
        pixels[-4 * side_px : -3 * side_px, side_px : 2 * side_px] = 200
        for piece in pieces_in(Frame(pixels + 30), self._sizes):
            piece.judgement.photo()

    def _next_shot(self) -> TimedShot | None:
        if (timed := self._shutter.fetch(PAUSE_S)) is None:
            self._shutter.poll(time.monotonic())
        elif not timed.is_piece:
            self._camera.release(timed.shot)
            return None
        return timed

    def _look(self) -> None:
        if (timed := self._next_shot()) is None:
            return
        start_mm = self._start_mm(timed)
        pieces = [] if start_mm is None else self._strip.add(timed.shot.frame, start_mm)
        self._camera.release(timed.shot)
        if start_mm is None:
            self._pass_over(timed)
        for piece in pieces:
            across = Span(piece.left_mm, piece.right_mm).moved(-self._middle_mm)
            self._bench.passings.append(
                Passing(self._bench.belt.epoch, piece.start_mm, piece.end_mm, across)
            )
            self.pieces.append(piece.judgement)

    def _start_mm(self, timed: TimedShot) -> float | None:
        """The place of the picture's downstream edge."""
        first_line = timed.shot.first_line
        if first_line and self._run_mm is not None:
            return self._run_mm + first_line * self._line.mm_per_line
        self._bench.catch_up()
        for stretch in self._bench.pulses if timed.taken and not first_line else ():
            assert stretch.pulsed and timed.taken
            apart_s = abs(stretch.pulsed.latest_s - timed.taken.latest_s)
            if (
                apart_s
                <= stretch.pulsed.width_s + timed.taken.width_s + self._line.controller.scan_s
            ):
                self._run_mm, self._strays = stretch.pulse_mm - self._line.camera.distance_mm, 0
                return self._run_mm - (self._view_mm / 2 if first_line is None else 0.0)
        return None

    def _pass_over(self, timed: TimedShot) -> None:
        self._strays += 1
        if self._strays > MOST_STRAY_PICTURES:
            raise SortdError(
                "the camera's pictures fit none of the controller's pulses",
                "Run `sortd calibrate timestamp`, and then begin again.",
            )
        if timed.shot.first_line is not None:
            self._camera.end_run()
