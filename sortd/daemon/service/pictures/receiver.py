"""Receives vision's pictures, shows the latest, and keeps those that are wanted."""

import asyncio
import socket
import threading
import time
from collections.abc import Callable
from pathlib import Path

import structlog

from sortd.daemon.service.control_channel import ControlChannel, NotNowError
from sortd.daemon.service.pictures.belt_view import BeltView
from sortd.daemon.service.pictures.gallery import Gallery, LivePicture, label_of
from sortd.daemon.service.pictures.ration import Ration
from sortd.daemon.service.recording.recorder import Recorder
from sortd.ipc.messages import Status, TakePicture
from sortd.ipc.pictures import KeepPictures, Picture, Purpose, listen_for_pictures, read_pictures
from sortd.model.errors import CameraError, InputError
from sortd.model.states import LineState, Mode
from sortd.model.verdicts import Verdict
from sortd.photos.line_notes import LineNote, with_note
from sortd.recipes.versions import Version
from sortd.records.kept_pictures import KeptPictures, encode_png
from sortd.records.room import pictures_limit_bytes
from sortd.settings.line import Line

SNAPSHOT_WITHIN_S = 5.0
CAPTURE_WAIT_S = 5.0
CAPTURE_ABANDONED_S = 60.0
LOOK_EVERY_S = 0.02
# A run of rejections must not take a core from sorting, just to keep near-identical pictures.
MOST_REJECTED_PER_S = 10
REJECTED_SHARE_OF_CORE = 0.05
MOST_SAMPLES_PER_S = 50  # more than any single file feeds

log = structlog.get_logger()


class Pictures:
    def __init__(
        self,
        line: Line,
        control: ControlChannel,
        recorder: Recorder,
        version_of: Callable[[str | None], Version | None],
    ) -> None:
        self._settings = line.records
        self._control = control
        self._recorder = recorder
        self._version_of = version_of
        self.kept = KeptPictures(line.state, pictures_limit_bytes(line))
        self.gallery = Gallery()
        self.belt = BeltView()
        self.on_picture: list[Callable[[Picture], None]] = []  # called on the receiving thread
        self.on_unlabelled: list[Callable[[Picture, str], None]] = []  # with its name in `kept`
        self._mode = Mode.STOP
        self._is_stopped = True
        self._asked: KeepPictures | None = None
        self._snapshots: list[list[Picture]] = []  # a box for each request that waits
        self._captured: list[str] = []
        self._capture_count = 0
        self._capture_read_s = 0.0
        self._rejected = Ration(MOST_REJECTED_PER_S, REJECTED_SHARE_OF_CORE)
        self._samples = Ration(MOST_SAMPLES_PER_S, share_of_core=1)

    def on_status(self, status: Status) -> None:
        self._mode = status.mode
        self._is_stopped = status.mode is Mode.STOP and status.state is not LineState.STOPPING
        if status.at_s - self._capture_read_s > CAPTURE_ABANDONED_S:
            self._capture_count = 0
        self._ask_vision()

    async def snapshot(self) -> Picture:
        """What the camera sees. A line that runs keeps its trigger, and gives its next piece."""
        box: list[Picture] = []
        self._snapshots.append(box)
        try:
            if self._is_stopped:
                self._control.send(TakePicture())
            self._ask_vision()
            await _until(lambda: bool(box), SNAPSHOT_WITHIN_S)
        finally:
            self._snapshots = [other for other in self._snapshots if other is not box]
        if not box and not self._is_stopped:
            raise CameraError("no piece came to the camera", "Stop the line to see the empty belt.")
        if not box:
            raise CameraError(
                "the camera gave no picture", "See the alarms, or run `sortd doctor`."
            )
        return box[0]

    async def refresh_live_view(self) -> LivePicture | None:
        if self._is_stopped:
            await self.snapshot()
        return await asyncio.to_thread(self.gallery.live)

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
        wants_every = {
            Purpose.CAPTURED: self._is_capturing(),
            Purpose.UNLABELLED: self._mode is Mode.TEACH,
            Purpose.SNAPSHOT: bool(self._snapshots) and not self._is_stopped,
        }
        every = next((purpose for purpose, wanted in wants_every.items() if wanted), None)
        rejected = self._settings.keep_rejected and self._rejected.has_more
        sample = self._settings.sample if self._samples.has_more else 0.0
        wanted = KeepPictures(every, rejected, sample)
        if wanted != self._asked:
            self._asked = wanted
            self._control.send(wanted)

    def _is_capturing(self) -> bool:
        return len(self._captured) < self._capture_count

    def listen(self, path: Path) -> socket.socket:
        """Receives on a thread of its own, until the socket that is returned is shut down."""
        server = listen_for_pictures(path)
        threading.Thread(target=self._receive, args=[server], name="pictures", daemon=True).start()
        return server

    def _receive(self, server: socket.socket) -> None:
        self.kept.take_stock()
        for picture in read_pictures(server):
            if picture.purpose is Purpose.BELT:
                self.belt.add(picture)
                continue
            try:
                self.gallery.add(picture)
                for listener in self.on_picture:
                    listener(picture)
                self._file(picture)
            except (OSError, InputError):
                pass  # the records meet the same full disk, and raise the alarm
            except Exception:
                log.exception("a picture could not be handled")

    def _file(self, picture: Picture) -> None:
        if self._asked and picture.purpose in (Purpose.SNAPSHOT, self._asked.every):
            for box in self._snapshots:
                box.append(picture)
        if (verdict := picture.verdict) is None:
            return

        version = self._version_of(verdict.recipe_version)

        def save(*folders: str) -> str:
            seen = self._recorder.wall_time(verdict.arrived_s)
            png = encode_png(picture.pixels)
            if version and picture.purpose is not Purpose.UNLABELLED:  # those teach a new light
                png = with_note(png, self._note_on(picture, verdict, version))
            return self.kept.keep(list(folders), seen, label_of(verdict), png)

        recipe = version.name if version else "unknown"
        match picture.purpose:
            case Purpose.CAPTURED if self._is_capturing():  # vision hears of its end a little late
                self._captured.append(save("captured"))
            case Purpose.UNLABELLED:
                kept = save("unlabelled")
                for listener in self.on_unlabelled:
                    listener(picture, kept)
            case Purpose.SAMPLE:
                with self._samples.one_picture():
                    save("sorted", recipe, verdict.class_name or "")
            case Purpose.REJECTED:
                with self._rejected.one_picture():
                    save("rejected", recipe, verdict.reason or "")

    def _note_on(self, picture: Picture, verdict: Verdict, version: Version) -> LineNote:
        status = self._control.status
        return LineNote(
            lane=verdict.lane,
            reason=verdict.reason,
            gains=picture.gains,
            taught_belt=version.taught_belt,
            is_part=bool(verdict.slab and status and status.joins_pictures),
        )


async def _until(happened: Callable[[], bool], within_s: float) -> None:
    """For what the receiving thread does. It gives up quietly."""
    deadline_s = time.monotonic() + within_s
    while not happened() and time.monotonic() < deadline_s:
        await asyncio.sleep(LOOK_EVERY_S)
