"""Turns a frame into verdicts, under the present recipe and the present light."""

import gc
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import structlog

from sortd.daemon.vision.detections import judged_frame
from sortd.devices.camera.camera import Camera
from sortd.devices.camera.shutter import TimedShot
from sortd.ipc.messages import SetUpLoaded
from sortd.ipc.set_ups import SetUp
from sortd.model.errors import SortdError
from sortd.model.reasons import Reason
from sortd.model.verdicts import JudgedFrame, Verdict
from sortd.recipes.sorters import line_optics, load_sorter
from sortd.settings.line import Line
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.light import LightWatch, patch_colour
from sortd.vision.imaging.optics import Optics
from sortd.vision.sorter import Judgement, Sorter, outline_all, warming_frame

log = structlog.get_logger()

CORRECTION_PAUSE_S = 0.05
LONGEST_NUGGET_MM = 100  # with no recipe to name the product, a line of longer pieces carries slabs


class Answer(NamedTuple):
    frame: JudgedFrame
    judgements: list[Judgement]  # one for each detection, with what only pictures need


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
        self._optics: Optics | None = None  # set once nuggets can be outlined with no recipe
        self._warming = self._loader.submit(self._warm_outlining, camera.blank_frame({}))

    @property
    def is_loading(self) -> bool:
        return bool(self._loading) or not self._warming.done()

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

    def answer(self, timed: TimedShot) -> Answer:
        started_s, frame = time.monotonic(), timed.shot.frame
        if self._sorter is None:
            # Outlines alone still tell the pieces apart, for pictures to teach from.
            judgements = outline_all(frame, "nugget", self._optics) if self._optics else []
            blank = self._blank(timed, Reason.NO_RECIPE)
        else:
            judgements, belt_colour = self._sorter.judge_all(frame)
            if not self.light.observe(frame, belt_colour):
                return Answer(self.unjudged(timed, Reason.LIGHT_LOST), [])
            blank = self._blank(timed, Reason.NO_PIECE, time.monotonic() - started_s)
        return Answer(judged_frame(self._line, frame, blank, judgements), judgements)

    def unjudged(self, timed: TimedShot, reason: Reason) -> JudgedFrame:
        return judged_frame(self._line, timed.shot.frame, self._blank(timed, reason), [])

    def look_at_light(self, frame: Frame) -> None:
        """For a picture that no piece asked for, which may show nothing but belt."""
        if self._sorter is not None:
            guide = self._sorter.judge_all(frame).belt_colour
            guide = guide or patch_colour(frame, self._line.camera.reference_patch)
            self.light.observe(frame, guide)

    def correct_light(self, now_s: float) -> None:
        if self._sorter is not None and now_s >= self._next_correction_s:
            self._next_correction_s = now_s + CORRECTION_PAUSE_S
            self.light.estimate()
            self._sorter.gains = self.light.gains

    def close(self) -> None:
        self._loader.shutdown(wait=False, cancel_futures=True)

    def _blank(self, timed: TimedShot, reason: Reason, vision_s: float = 0.0) -> Verdict:
        return Verdict(
            frame_id=timed.shot.frame_id,
            timestamp_ns=timed.shot.timestamp_ns or 0,
            taken=timed.taken,
            arrived_s=timed.shot.arrived_s,
            vision_s=vision_s,
            recipe_version=self._set_up.recipe.version if self._set_up.recipe else None,
            class_name=None,
            best=None,
            confidence=0.0,
            lane=None,
            reason=reason,
            length_mm=None,
        )

    def _warm_outlining(self, like: Frame) -> None:
        if self._line.belt.longest_piece_mm <= LONGEST_NUGGET_MM:
            optics = line_optics(self._line)  # if this fails, so will a recipe, which is reported
            outline_all(warming_frame(like), "nugget", optics)
            self._optics = optics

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
