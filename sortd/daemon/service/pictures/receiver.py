"""Receives vision's pictures, shows the latest, and keeps those that are wanted."""

import asyncio
import contextlib
import pickle
import socket
import threading
import time
from collections.abc import Callable
from pathlib import Path

import structlog

from sortd.daemon.service.control_channel import ControlChannel, NotNowError
from sortd.daemon.service.pictures.gallery import Gallery
from sortd.daemon.service.recording.recorder import RECORDS_SHARE, Recorder
from sortd.ipc.messages import KeepPictures, Picture, Status, TakePicture
from sortd.model.errors import CameraError, InputError
from sortd.model.states import Mode
from sortd.model.verdicts import Verdict
from sortd.records.kept_pictures import KeptPictures, encode_png
from sortd.settings.line import Line

SNAPSHOT_WITHIN_S = 5.0
CAPTURE_WAIT_S = 5.0
CAPTURE_ABANDONED_S = 60.0
LOOK_EVERY_S = 0.02
# A run of rejections must not take a core from sorting, just to keep near-identical pictures.
REJECTED_SHARE_OF_CORE = 0.05
REJECTED_BURST_S = 1.0

log = structlog.get_logger()


class Pictures:
    def __init__(
        self,
        line: Line,
        control: ControlChannel,
        recorder: Recorder,
        recipe_name: Callable[[str | None], str],
    ) -> None:
        self._settings = line.records
        self._control = control
        self._recorder = recorder
        self._recipe_name = recipe_name
        limit_bytes = int(line.records.disk_limit_bytes * (1 - RECORDS_SHARE))
        self.kept = KeptPictures(line.state, limit_bytes)
        self.gallery = Gallery()
        self.on_picture: list[Callable[[Picture], None]] = []  # called on the receiving thread
        self.on_unlabelled: list[Callable[[Picture, str], None]] = []  # with its name in `kept`
        self._mode = Mode.STOP
        self._asked: KeepPictures | None = None
        self._snapshots: list[list[Picture]] = []  # a box for each request that waits
        self._captured: list[str] = []
        self._capture_count = 0
        self._capture_read_s = 0.0
        self._rejected_paid_to_s = 0.0

    def on_status(self, status: Status) -> None:
        self._mode = status.mode
        if status.at_s - self._capture_read_s > CAPTURE_ABANDONED_S:
            self._capture_count = 0
        self._ask_vision()

    async def snapshot(self) -> Picture:
        """What the camera sees. While pieces flow, that is the next piece."""
        box: list[Picture] = []
        self._snapshots.append(box)
        try:
            self._control.send(TakePicture())
            await _until(lambda: bool(box), SNAPSHOT_WITHIN_S)
        finally:
            self._snapshots = [other for other in self._snapshots if other is not box]
        if not box:
            raise CameraError(
                "the camera gave no picture", "See the alarms, or run `sortd doctor`."
            )
        return box[0]

    def start_capture(self, count: int) -> None:
        self._captured, self._capture_count = [], count
        self._capture_read_s = time.monotonic()
        self._ask_vision()

    async def captured(self, index: int) -> Path | None:
        """None if the piece has not come yet."""
        if index >= max(self._capture_count, len(self._captured)):
            raise NotNowError("no such capture is under way", "Start the capture again.")
        self._capture_read_s = time.monotonic()
        await _until(lambda: index < len(self._captured), CAPTURE_WAIT_S)
        return self.kept.path(self._captured[index]) if index < len(self._captured) else None

    def _ask_vision(self) -> None:
        every = self._mode is Mode.TEACH or self._is_capturing()
        spent_s = (self._rejected_paid_to_s - time.monotonic()) * REJECTED_SHARE_OF_CORE
        rejected = self._settings.keep_rejected and spent_s < REJECTED_BURST_S
        wanted = KeepPictures(every, rejected, self._settings.sample)
        if wanted != self._asked:
            self._asked = wanted
            self._control.send(wanted)

    def _is_capturing(self) -> bool:
        return len(self._captured) < self._capture_count

    def listen(self, path: Path) -> socket.socket:
        """Receives on a thread of its own, until the socket that is returned is shut down."""
        path.unlink(missing_ok=True)
        server = socket.create_server(str(path), family=socket.AF_UNIX)
        threading.Thread(target=self._receive, args=[server], name="pictures", daemon=True).start()
        return server

    def _receive(self, server: socket.socket) -> None:
        self.kept.take_stock()
        with contextlib.suppress(OSError):
            while True:
                vision, _ = server.accept()
                hung_up = contextlib.suppress(EOFError, OSError, pickle.UnpicklingError)
                with vision, vision.makefile("rb") as stream, hung_up:
                    while True:
                        self._take(pickle.load(stream))

    def _take(self, picture: Picture) -> None:
        try:
            self.gallery.add(picture)
            if picture.verdict is None:
                for box in self._snapshots:
                    box.append(picture)
            for listener in self.on_picture:
                listener(picture)
            if picture.keep and picture.verdict:
                self._keep(picture, picture.verdict)
        except (OSError, InputError):
            pass  # the records meet the same full disk, and raise the alarm
        except Exception:
            log.exception("a picture could not be handled")

    def _keep(self, picture: Picture, verdict: Verdict) -> None:
        def save(*folders: str) -> str:
            seen = self._recorder.wall_time(verdict.arrived_s)
            png = encode_png(picture.pixels)
            return self.kept.keep(list(folders), seen, verdict.timestamp_ns, png)

        recipe = self._recipe_name(verdict.recipe_version)
        if self._is_capturing():
            self._captured.append(save("captured"))
        elif self._mode is Mode.TEACH or verdict.recipe_version is None:
            kept = save("unlabelled")
            for listener in self.on_unlabelled:
                listener(picture, kept)
        elif verdict.class_name is not None:
            save("sorted", recipe, verdict.class_name)
        elif self._settings.keep_rejected:
            began_s = time.thread_time()
            save("rejected", recipe, verdict.reason or "")
            cost_s = (time.thread_time() - began_s) / REJECTED_SHARE_OF_CORE
            self._rejected_paid_to_s = max(self._rejected_paid_to_s, time.monotonic()) + cost_s


async def _until(happened: Callable[[], bool], within_s: float) -> None:
    """For what the receiving thread does. It gives up quietly."""
    deadline_s = time.monotonic() + within_s
    while not happened() and time.monotonic() < deadline_s:
        await asyncio.sleep(LOOK_EVERY_S)
