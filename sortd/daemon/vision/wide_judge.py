"""Reads a wide belt's placed pictures, and judges their pieces."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sortd.daemon.vision.detections import verdict_on
from sortd.daemon.vision.second_core import SecondCore
from sortd.daemon.vision.strip_places import PlacedPicture, StripRecipe, travel_of
from sortd.model.reasons import Reason
from sortd.model.strips import JudgedBelt, UnjudgedBelt
from sortd.model.verdicts import Detection, Verdict
from sortd.settings.line import Line
from sortd.tracking.clocks import MAX_FRAME_AGE_S
from sortd.vision.belt.judging import judge_found
from sortd.vision.belt.light import BeltLight
from sortd.vision.belt.pieces import BeltPiece
from sortd.vision.belt.reader import BeltReader, Glimpse
from sortd.vision.belt.sizes import PieceSizes
from sortd.vision.imaging.compiled import Colour
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.light import BLACK, patch_colour
from sortd.vision.sorter import Judgement
from sortd.vision.strips.joiner import Joiner, Travel
from sortd.vision.strips.reader import Strip, StripPiece

MOST_A_MESSAGE = 200  # detections
CAUGHT_UP_SHARE = 0.25  # of the age at which pictures are shed
HELD_SHARE = 0.5  # of that age, for belt that waits to be learned from: judging takes as long again
PATIENCE_SHARE = 0.4  # of that age, for a second core


class WideAnswer(NamedTuple):
    belt: JudgedBelt
    pieces: list[StripPiece[BeltPiece]]  # one for each detection, with what only pictures need
    judgements: list[Judgement]
    glimpses: list[Glimpse]
    across_mm: float
    is_shed: bool

    def messages(self) -> list[JudgedBelt]:
        """The belt is said to be judged only with the last of its pieces."""
        belt, messages = self.belt, []
        while len(belt.detections) > MOST_A_MESSAGE:
            some, rest = belt.detections[:MOST_A_MESSAGE], belt.detections[MOST_A_MESSAGE:]
            messages.append(replace(belt, judged_to_mm=-math.inf, detections=some, unjudged=()))
            belt = replace(belt, detections=rest)
        return [*messages, belt]


class _View(NamedTuple):
    """How a picture lies on the belt."""

    start_mm: float
    mm_per_line: float
    along_px: int
    across_px: int
    travel: Travel

    @classmethod
    def of(cls, picture: PlacedPicture, line: Line) -> "_View":
        travel, sides_px = travel_of(line.camera), (picture.frame.height, picture.frame.width)
        along_px, across_px = sides_px if travel in ("up", "down") else sides_px[::-1]
        return cls(picture.start_mm, line.mm_per_line, along_px, across_px, travel)

    def point_px(self, along_mm: float, column: float) -> tuple[float, float]:
        """It is outside the picture if an earlier one showed it."""
        row = (along_mm - self.start_mm) / self.mm_per_line
        row = self.along_px - row if self.travel in ("right", "down") else row
        return (column, row) if self.travel in ("up", "down") else (row, column)


class _Outlined(NamedTuple):
    """An answer that lacks only its verdicts."""

    answer: WideAnswer
    recipe: StripRecipe
    view: _View
    started_s: float

    @property
    def pieces(self) -> list[BeltPiece]:
        return [each.judgement for each in self.answer.pieces]

    def judged(self, judgements: list[Judgement] | None = None) -> WideAnswer:
        answer, recipe, view, started_s = self
        if judgements is None:
            judgements = judge_found(self.pieces, recipe.sorter or recipe.optics)
        blank = replace(answer.belt.blank, vision_s=time.monotonic() - started_s)
        detections = tuple(
            _detection(piece, judged, blank, view, answer.across_mm / 2)
            for piece, judged in zip(answer.pieces, judgements, strict=True)
        )
        belt = replace(answer.belt, blank=blank, detections=detections)
        return answer._replace(belt=belt, judgements=judgements)


class WideJudge:
    """`is_light_fit` is `LightWatch.observe`. Pictures older than `usable_age_s` are shed."""

    def __init__(
        self,
        line: Line,
        recipe: StripRecipe,
        is_light_fit: Callable[[Frame, Colour | None], bool],
        usable_age_s: float = math.inf,
        has_spare_core: bool = False,
    ) -> None:
        self.next_recipe = self._recipe = recipe
        self._line = line
        self._is_light_fit = is_light_fit
        # A piece's front has been waiting for the rest of the piece, and of its band.
        sizes = PieceSizes.on(line)
        held_mm = (sizes.band_px + sizes.longest_px) * line.mm_per_line
        self._usable_age_s = max(
            usable_age_s / 2, usable_age_s - held_mm / line.belt.max_speed_mm_per_s
        )
        most_held_px = HELD_SHARE * usable_age_s * line.belt.max_speed_mm_per_s / line.mm_per_line
        light = BeltLight(_taught_ground(recipe))
        self._reader = BeltReader(sizes, line.camera.mm_per_pixel, light, most_held_px)
        self._has_spare_core = has_spare_core
        self.second_core = self._second_core_for(recipe)
        self._coming: _Outlined | None = None  # with the second core
        self._strip: Strip[BeltPiece] | None = None
        self._number = 0
        self._from_mm = self._told_to_mm = -math.inf
        self._is_shedding = self._has_shed = False

    @property
    def is_busy(self) -> bool:
        return self._coming is not None

    def read(self, picture: PlacedPicture) -> list[WideAnswer]:
        """The answers that are ready, in order. `ready` gives a second core's later."""
        started_s, answers = time.monotonic(), []
        if self._strip is None or picture.strip != self._number:
            self._start_strip(picture)
        assert self._strip
        reader = self._reader
        if self.next_recipe is not self._recipe:
            answers = self._collect()
            self.close()
            self._recipe = self.next_recipe
            reader.light.compare_with(_taught_ground(self._recipe))
            self.second_core = self._second_core_for(self._recipe)
        view = _View.of(picture, self._line)
        end_mm = picture.start_mm + view.along_px * view.mm_per_line
        if self._is_too_old(started_s - picture.blank.arrived_s):
            self._has_shed = True
            found = self._strip.drop(picture.start_mm, end_mm)
        else:
            found = self._strip.add(picture.frame, picture.start_mm)
        unjudged = [self._blamed(belt) for belt in reader.take_unjudged()]
        self._has_shed = self._is_shedding or (self._has_shed and reader.is_learning)
        reason = Reason.NO_PIECE if self._recipe.sorter else Reason.NO_RECIPE
        if not (self._is_shedding or self._is_lit(picture.frame)):
            reason, found = Reason.LIGHT_LOST, []
            from_mm, self._told_to_mm = self._told_to_mm, max(end_mm, self._told_to_mm)
            unjudged = [UnjudgedBelt(from_mm, self._told_to_mm, reason, was_read=True)]
        self._told_to_mm = max(self._told_to_mm, reader.settled_to_mm)
        belt = JudgedBelt(
            strip=picture.strip,
            judged_to_mm=self._told_to_mm,
            blank=replace(picture.blank, reason=reason, recipe_version=self._recipe.version),
            unjudged=tuple(unjudged),
            judged_from_mm=self._from_mm,
            first_line_mm=picture.start_mm if self._line.camera.sensor == "line" else None,
        )
        across_mm = view.across_px * self._line.camera.mm_per_pixel
        answer = WideAnswer(belt, found, [], reader.take_glimpses(), across_mm, self._is_shedding)
        outlined = _Outlined(answer, self._recipe, view, started_s)
        answers += self._collect()
        if found and self.second_core and self.second_core.take(outlined.pieces):
            self._coming = outlined
            return answers
        return [*answers, outlined.judged()]

    def ready(self) -> list[WideAnswer]:
        return [] if self.second_core and self.second_core.is_working else self._collect()

    def close(self) -> None:
        if self.second_core:
            self.second_core.close()

    def look_at_light(self, frame: Frame) -> None:
        """For a picture that is no part of the strip."""
        if colour := patch_colour(frame, None):
            self._is_light_fit(frame, self._reader.light.judged_by(np.array(colour))[1])

    def note_shed_frame(self) -> None:
        """The frame loop gave up on one before it had a place."""
        self._has_shed = True

    def _second_core_for(self, recipe: StripRecipe) -> SecondCore | None:
        patience_s = min(MAX_FRAME_AGE_S, PATIENCE_SHARE * self._usable_age_s)
        sorter = recipe.sorter if self._has_spare_core else None
        return SecondCore(sorter, patience_s) if sorter else None

    def _collect(self) -> list[WideAnswer]:
        coming, self._coming = self._coming, None
        return [coming.judged(self.second_core.judgements())] if coming and self.second_core else []

    def _start_strip(self, first: PlacedPicture) -> None:
        line = self._line
        self._reader.start_again()
        # Blocks are placed by their lines' numbers, so that any gap between two is a real one.
        slack = {"slack_mm": line.mm_per_line / 2} if line.camera.sensor == "line" else {}
        joiner = Joiner(line.mm_per_line, travel_of(line.camera), None, **slack)
        self._strip, self._number = Strip(joiner, self._reader), first.strip
        self._from_mm = self._told_to_mm = first.start_mm

    def _is_too_old(self, age_s: float) -> bool:
        """Every gap costs the pieces that lie across it, so one long gap is better than many."""
        share = CAUGHT_UP_SHARE if self._is_shedding else 1.0
        self._is_shedding = age_s > share * self._usable_age_s
        return self._is_shedding

    def _blamed(self, belt: UnjudgedBelt) -> UnjudgedBelt:
        was_shed = self._has_shed and belt.reason is Reason.NO_FRAME
        return replace(belt, reason=Reason.OVERLOAD) if was_shed else belt

    def _is_lit(self, frame: Frame) -> bool:
        """An empty black belt looks the same with the lamp off."""
        light = self._reader.light
        if not (light.taught and light.guide) or max(light.taught) < 1.5 * BLACK:
            return True
        return self._is_light_fit(frame, light.guide)


def _taught_ground(recipe: StripRecipe) -> Colour | None:
    return recipe.sorter.taught_belt_colour if recipe.sorter else None


def _detection(
    piece: StripPiece[BeltPiece], judged: Judgement, blank: Verdict, view: _View, middle_mm: float
) -> Detection:
    (left, top), (right, _), (x, y), *_ = piece.judgement.place
    left_mm, right_mm = piece.left_mm - middle_mm, piece.right_mm - middle_mm
    centre_mm = piece.start_mm + (y - top) * view.mm_per_line
    return Detection(
        verdict=verdict_on(judged, blank, view.point_px(centre_mm, x)),
        start_mm=piece.start_mm,
        end_mm=piece.end_mm,
        centre_mm=centre_mm,
        left_mm=left_mm,
        right_mm=right_mm,
        open_start=piece.open_start,
        open_end=piece.open_end,
        centre_across_mm=left_mm + (right_mm - left_mm) * (x - left) / (right - left),
    )
