"""Saves pictures as vision is given them, with no recipe."""

import math
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path

from sortd.commissioning.access import daemon_or_devices
from sortd.commissioning.bench import Bench
from sortd.commissioning.watching import BeltWatcher
from sortd.devices.camera.camera import Camera
from sortd.model.errors import InputError, SortdError
from sortd.records.kept_pictures import encode_png
from sortd.settings.line import Line
from sortd.tracking.dialects import dialect_of

FETCH_S = 0.002


def capture(
    line: Line, folder: Path, pieces: int | None, tell: Callable[[str], None]
) -> Iterator[Path]:
    """One picture now, or one of each of the next pieces. Earlier pictures are never replaced."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        taken = (re.fullmatch(r"capture-([0-9]+)\.png", path.name) for path in folder.iterdir())
        last = max((int(match[1]) for match in taken if match), default=0)
        for number, png in enumerate(_pictures(line, pieces, tell), last + 1):
            path = folder / f"capture-{number:05}.png"
            with path.open("xb") as file:
                file.write(png)
            yield path
    except OSError as error:
        cause = f"cannot save pictures here: {error.strerror}"
        raise InputError(cause, "Name a folder that this user may write.", str(folder)) from None


def _pictures(line: Line, pieces: int | None, tell: Callable[[str], None]) -> Iterator[bytes]:
    invitation = f"Feed {pieces} pieces."
    with daemon_or_devices(line) as daemon:
        if daemon and pieces:
            tell(invitation)
            yield from daemon.capture(pieces)
        elif daemon:
            yield daemon.snapshot()
        elif not pieces:
            with Camera(line.camera) as camera:
                yield encode_png(camera.snapshot().bgr())
        elif not dialect_of(line.controller).commands_gates:
            raise SortdError(
                "on this link the PLC pulses the camera only for a running daemon",
                "Start it with `sortd run LINE`, and capture again.",
            )
        elif line.camera.sensor == "line" and not line.is_wide:
            raise SortdError(
                "only a running daemon joins a line-scan camera's blocks into slabs",
                "Start it with `sortd run LINE`, and capture again.",
            )
        else:
            # The controller pulses the camera once it has been told the distance to it.
            with Bench(line) as bench, Camera(line.camera) as camera:
                bench.catch_up()
                passing = _passing_on_a_wide_belt if line.is_wide else _passing
                with closing(passing(line, bench, camera, partial(tell, invitation))) as pictures:
                    yield from islice(pictures, pieces)


def _passing_on_a_wide_belt(
    line: Line, bench: Bench, camera: Camera, invite: Callable[[], None]
) -> Generator[bytes, None, None]:
    """Each piece that lies whole and alone, on its own photo."""
    watcher = BeltWatcher(line, bench, camera)
    with watcher.watching():
        invite()
        while bench.run_until(lambda: watcher.pieces, math.inf):
            bench.passings.clear()
            if not (piece := watcher.pieces.popleft()).flaw:
                yield encode_png(piece.photo()[0])


def _passing(
    line: Line, bench: Bench, camera: Camera, invite: Callable[[], None]
) -> Generator[bytes, None, None]:
    invite()
    while True:
        bench.passings.clear()
        bench.exchange()
        if bench.passings and line.camera.trigger == "software":
            camera.fire()
        if shot := camera.fetch(FETCH_S):
            png = encode_png(shot.frame.bgr())
            camera.release(shot)
            yield png
