"""Turns a frame into a verdict, under the present recipe and the present light."""

import gc
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import structlog

from sortd.devices.camera.camera import Camera
from sortd.devices.camera.shutter import TimedShot
from sortd.ipc.messages import SetUpLoaded
from sortd.ipc.set_ups import SetUp
from sortd.model.errors import SortdError
from sortd.model.reasons import Reason
from sortd.model.verdicts import Verdict
from sortd.recipes.sorters import load_sorter
from sortd.settings.line import Line
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.light import LightWatch, patch_colour
from sortd.vision.sorter import Judgement, Sorter

log = structlog.get_logger()

CORRECTION_PAUSE_S = 0.05


class Judge:
    def __init__(self, line: Line, camera: Camera) -> None:
        self.light = LightWatch(None)
        self._next_correction_s = 0.0
        self._line = line
        self._camera = camera
        self._set_up = SetUp(0, None)
        self._sorter: Sorter | None = None
        self._loader = ThreadPoolExecutor(1, "recipes")
        self._loading: deque[tuple[SetUp, Future[Sorter | None]]] = deque()

    @property
    def is_loading(self) -> bool:
        return bool(self._loading)

    def load(self, set_up: SetUp) -> None:
        """Reads and warms it on another thread, while the present recipe goes on sorting."""
        self._loading.append((set_up, self._loader.submit(self._warm_sorter, set_up)))

    def take_over(self) -> Iterator[SetUpLoaded]:
        """Called between two frames."""
        while self._loading and self._loading[0][1].done():
            set_up, loaded = self._loading.popleft()
            try:
                self._change_to(set_up, loaded.result())
            except Exception as error:  # the present recipe must go on, whatever the cause
                self._camera.read_clock()  # raises if the camera is at fault, and not the recipe
                if not isinstance(error, SortdError):
                    log.exception("recipe failed to load", recipe=set_up.recipe)
                yield SetUpLoaded(set_up.id, str(error))
            else:
                yield SetUpLoaded(set_up.id)

    def verdict(self, timed: TimedShot) -> tuple[Verdict, Judgement | None]:
        """With the rest of what was seen, which the page shows."""
        if self._sorter is None:
            return self.unjudged(timed, Reason.NO_RECIPE), None
        started_s = time.monotonic()
        frame = timed.shot.frame
        seen = self._sorter.judge(frame)
        if not self.light.observe(frame, seen.belt_colour):
            return self.unjudged(timed, Reason.LIGHT_LOST), None
        verdict = replace(
            self.unjudged(timed, Reason.NO_PIECE),
            vision_s=time.monotonic() - started_s,
            class_name=seen.class_name,
            best=seen.best,
            confidence=seen.confidence,
            lane=seen.lane,
            reason=seen.reason,
            length_mm=seen.length_mm,
        )
        return verdict, seen

    def unjudged(self, timed: TimedShot, reason: Reason) -> Verdict:
        return Verdict(
            frame_id=timed.shot.frame_id,
            timestamp_ns=timed.shot.timestamp_ns or 0,
            taken=timed.taken,
            arrived_s=timed.shot.arrived_s,
            vision_s=0.0,
            recipe_version=self._set_up.recipe.version if self._set_up.recipe else None,
            class_name=None,
            best=None,
            confidence=0.0,
            lane=None,
            reason=reason,
            length_mm=None,
        )

    def look_at_light(self, frame: Frame) -> None:
        """For a picture that no piece asked for, which may show nothing but belt."""
        if self._sorter is not None:
            guide = self._sorter.judge(frame).belt_colour
            guide = guide or patch_colour(frame, self._line.camera.reference_patch)
            self.light.observe(frame, guide)

    def correct_light(self, now_s: float) -> None:
        if self._sorter is not None and now_s >= self._next_correction_s:
            self._next_correction_s = now_s + CORRECTION_PAUSE_S
            self.light.estimate()
            self._sorter.gains = self.light.gains

    def close(self) -> None:
        self._loader.shutdown(wait=False, cancel_futures=True)

    def _warm_sorter(self, set_up: SetUp) -> Sorter | None:
        if (recipe := set_up.recipe) is None:
            return None
        sorter = load_sorter(recipe.path, self._line, recipe.pass_name)
        sorter.warm(self._camera.blank_frame(set_up.camera))
        return sorter

    def _change_to(self, set_up: SetUp, sorter: Sorter | None) -> None:
        if set_up.camera != self._set_up.camera:
            self._camera.apply(set_up.camera)
            self.light = LightWatch(None)
        if sorter is None:
            self.light = LightWatch(None)
        else:
            self.light.compare_with(sorter.taught_belt_colour)
        if not gc.get_freeze_count():
            gc.freeze()  # a full collection of all that numba has loaded would cost many frames
        self._set_up, self._sorter = set_up, sorter
        self._next_correction_s = 0.0
        self.correct_light(time.monotonic())
