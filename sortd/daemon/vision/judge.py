"""Turns a frame into verdicts, under the present recipe and the present light."""

import gc
import math
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import structlog

from sortd.daemon.vision.detections import blank_verdict, judged_frame
from sortd.daemon.vision.second_core import has_spare_core
from sortd.daemon.vision.strip_judge import StripAnswer, StripJudge
from sortd.daemon.vision.strip_places import PlacedPicture, StripPlaces, StripRecipe
from sortd.daemon.vision.strips import strip_view_mm, warm_strip, warm_wide
from sortd.daemon.vision.wide_judge import WideAnswer, WideJudge
from sortd.devices.camera.camera import Camera
from sortd.devices.camera.shutter import TimedShot
from sortd.ipc.messages import SetUpLoaded
from sortd.ipc.set_ups import SetUp
from sortd.model.errors import InputError, SortdError
from sortd.model.reasons import Reason
from sortd.model.strips import FramePlaced, NewStrip, Picturing
from sortd.model.verdicts import JudgedFrame, Verdict
from sortd.recipes.sorters import line_optics, load_sorter
from sortd.settings.line import Line
from sortd.vision.imaging.compiled import Colour
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.light import LightWatch, patch_colour
from sortd.vision.imaging.optics import Optics
from sortd.vision.sorter import Judgement, Sorter, outline_all, warming_frame

log = structlog.get_logger()

CORRECTION_PAUSE_S = 0.05
LONGEST_NUGGET_MM = 100  # with no recipe to name the product, a line of longer pieces carries slabs


_NO_SET_UP = SetUp(0, None)


class _Warmed(NamedTuple):
    sorter: Sorter | None
    optics: Optics
    strip_view_mm: float | None


class _JoinedPictures(NamedTuple):
    places: StripPlaces
    judge: StripJudge | WideJudge

    def read(self, pictures: list[PlacedPicture]) -> list[StripAnswer | WideAnswer]:
        if isinstance(judge := self.judge, StripJudge):
            return [*map(judge.read, pictures)]
        return [answer for picture in pictures for answer in judge.read(picture)]


class FrameAnswer(NamedTuple):
    frame: JudgedFrame
    judgements: list[Judgement]  # one for each detection, with what only pictures need


class Judge:
    def __init__(self, line: Line, camera: Camera, usable_age_s: float = math.inf) -> None:
        self._usable_age_s = usable_age_s
        self.light = LightWatch(None)
        self._next_correction_s = 0.0
        self._line = line
        self._camera = camera
        self._set_up = _NO_SET_UP
        self._sorter: Sorter | None = None
        self._loader = ThreadPoolExecutor(1, "recipes")
        self._loading: deque[tuple[SetUp, Future[_Warmed]]] = deque()
        self._optics: Optics | None = None  # None until the first set-up has been warmed
        self._carries_slabs = line.belt.longest_piece_mm > LONGEST_NUGGET_MM
        self._strip: _JoinedPictures | None = None
        self.load(_NO_SET_UP)

    @property
    def is_loading(self) -> bool:
        return bool(self._loading)

    @property
    def joins_pictures(self) -> bool:
        return self._strip is not None

    @property
    def is_waiting(self) -> bool:
        """For a picture's place, or for a second core's verdicts."""
        is_busy = self._wide is not None and self._wide.is_busy
        return is_busy or (self._strip is not None and self._strip.places.is_waiting)

    @property
    def _wide(self) -> WideJudge | None:
        judge = self._strip.judge if self._strip else None
        return judge if isinstance(judge, WideJudge) else None

    def load(self, set_up: SetUp) -> None:
        """Reads and warms it on another thread, while the present recipe goes on sorting."""
        self._loading.append((set_up, self._loader.submit(self._warmed, set_up)))

    def take_over(self) -> Iterator[Picturing | SetUpLoaded]:
        """Called between two frames."""
        while self._loading and self._loading[0][1].done():
            set_up, loaded = self._loading.popleft()
            failure = None
            try:
                self._change_to(set_up, loaded.result())
            except Exception as error:  # the present recipe must go on, whatever the cause
                self._camera.read_clock()  # raises if the camera is at fault, and not the recipe
                if not isinstance(error, SortdError):
                    log.exception("recipe failed to load", recipe=set_up.recipe)
                failure = str(error)
            yield Picturing(self._strip.places.view_mm if self._strip else None)
            if set_up is not _NO_SET_UP:
                yield SetUpLoaded(set_up.id, failure)

    def answer(self, timed: TimedShot) -> FrameAnswer:
        """For a frame that is not joined to others."""
        started_s, frame = time.monotonic(), timed.shot.frame
        if self._sorter is None:
            # Outlines alone still tell the pieces apart, for pictures to teach from.
            optics = None if self._carries_slabs else self._optics
            judgements = outline_all(frame, "nugget", optics) if optics else []
            blank = self._blank(timed, Reason.NO_RECIPE)
        else:
            judgements, belt_colour = self._sorter.judge_all(frame)
            if not self.light.observe(frame, belt_colour):
                return FrameAnswer(self.unjudged(timed, Reason.LIGHT_LOST), [])
            vision_s = time.monotonic() - started_s
            blank = replace(self._blank(timed, Reason.NO_PIECE), vision_s=vision_s)
        return FrameAnswer(judged_frame(self._line, frame, blank, judgements), judgements)

    def join(self, timed: TimedShot) -> list[StripAnswer | WideAnswer]:
        """For a picture of a strip, which is read once its place is known."""
        assert self._strip
        blank = self._blank(timed, Reason.NO_PIECE)
        return self._strip.read(self._strip.places.add(timed.shot, blank))

    def place(self, message: FramePlaced | NewStrip) -> list[StripAnswer | WideAnswer]:
        if self._strip is None:
            return []
        if isinstance(message, NewStrip):
            self._strip.places.start_again()
            return []
        return self._strip.read(self._strip.places.place(message))

    def ready(self) -> list[WideAnswer]:
        """What a second core has finished meanwhile."""
        return self._wide.ready() if self._wide else []

    def note_shed_frame(self) -> None:
        if self._wide:
            self._wide.note_shed_frame()

    def take_stray_run(self, now_s: float) -> bool:
        return self._strip is not None and self._strip.places.take_stray_run(now_s)

    def unjudged(self, timed: TimedShot, reason: Reason) -> JudgedFrame:
        return judged_frame(self._line, timed.shot.frame, self._blank(timed, reason), [])

    def look_at_light(self, frame: Frame) -> None:
        """For a picture that no piece asked for, which may show nothing but belt."""
        if self._wide:
            self._wide.look_at_light(frame)
        elif self._sorter is not None:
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
        self._end_strip()

    def _end_strip(self) -> None:
        if self._wide:
            self._wide.close()
        self._strip = None

    def _blank(self, timed: TimedShot, reason: Reason) -> Verdict:
        recipe = self._set_up.recipe
        return blank_verdict(reason, timed, recipe.version if recipe else None)

    def _warmed(self, set_up: SetUp) -> _Warmed:
        line, like = self._line, self._camera.blank_frame(set_up.camera)
        sorter = None
        if recipe := set_up.recipe:
            sorter = load_sorter(recipe.path, line, recipe.pass_name)
            if not line.is_wide:
                sorter.warm(like)
        optics = sorter.optics if sorter else line_optics(line)
        if line.is_wide:
            if sorter and sorter.slabs:
                raise InputError("a wide belt carries nuggets", "choose another recipe", "product")
            warm_wide(line, StripRecipe(optics, sorter), like)
            return _Warmed(sorter, optics, line.camera.along_mm(like.width, like.height))
        if sorter.method.product == "slab" if sorter else self._carries_slabs:
            if view_mm := strip_view_mm(line, like):
                warm_strip(line, StripRecipe(optics, sorter), like, view_mm)
            return _Warmed(sorter, optics, view_mm)
        if sorter is None:
            outline_all(warming_frame(like), "nugget", optics)
        return _Warmed(sorter, optics, None)

    def _join_pictures(self, warmed: _Warmed) -> None:
        """A strip that is under way goes on, if its pictures stay the same."""
        sorter, optics, view_mm = warmed
        version = self._set_up.recipe.version if self._set_up.recipe else None
        recipe = StripRecipe(optics, sorter, version)
        if view_mm is None:
            self._end_strip()
        elif self._strip:
            self._strip.judge.next_recipe = recipe
        else:
            line = self._line
            places = StripPlaces(view_mm, line.mm_per_line, keeps_frames=not line.is_wide)
            judge = (
                WideJudge(line, recipe, self._is_light_fit, self._usable_age_s, has_spare_core())
                if line.is_wide
                else StripJudge(line, recipe, self._is_light_fit)
            )
            self._strip = _JoinedPictures(places, judge)

    def _is_light_fit(self, frame: Frame, guide: Colour | None) -> bool:
        return self.light.observe(frame, guide)

    def _change_to(self, set_up: SetUp, warmed: _Warmed) -> None:
        sorter = warmed.sorter
        if set_up.camera != self._set_up.camera:
            self._camera.apply(set_up.camera)
            self._end_strip()
            self.light = LightWatch(None)
        if sorter is None:
            self.light = LightWatch(None)
        else:
            self.light.compare_with(sorter.taught_belt_colour)
        if set_up is not _NO_SET_UP and not gc.get_freeze_count():
            gc.freeze()  # a full collection of all that numba has loaded would cost many frames
        self._set_up, self._sorter, self._optics = set_up, sorter, warmed.optics
        self._join_pictures(warmed)
        self._next_correction_s = 0.0
        self.correct_light(time.monotonic())
