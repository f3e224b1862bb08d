"""Reads placed pictures as one strip of belt, and judges each slab once all of it has passed."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from sortd.daemon.vision.detections import verdict_on
from sortd.daemon.vision.strip_places import PlacedPicture, StripRecipe, travel_of
from sortd.model.reasons import Reason
from sortd.model.strips import JudgedBelt
from sortd.model.verdicts import Detection, Verdict
from sortd.settings.line import Line
from sortd.vision.imaging.compiled import Colour
from sortd.vision.imaging.frame import Frame
from sortd.vision.imaging.light import is_black, patch_colour
from sortd.vision.segment.cutout import cut_out
from sortd.vision.slabs.reader import SlabReader
from sortd.vision.sorter import Judgement
from sortd.vision.strips.joiner import Joiner
from sortd.vision.strips.reader import Strip, StripPiece

UNREAD_MM = 10.0  # a reader holds back this much at most, when no slab is passing


class PassedSlab(NamedTuple):
    verdict: Verdict
    judgement: Judgement
    views: list[Frame]  # one frame, or blocks of lines to be put together: the picture to keep


class StripAnswer(NamedTuple):
    belt: JudgedBelt
    slabs: list[PassedSlab]


class StripJudge:
    """`is_light_fit` is `LightWatch.observe`."""

    def __init__(
        self,
        line: Line,
        recipe: StripRecipe,
        is_light_fit: Callable[[Frame, Colour | None], bool],
    ) -> None:
        self.next_recipe = self._recipe = recipe  # it takes over between two slabs
        self._camera = line.camera
        self._is_light_fit = is_light_fit
        self._most_held_mm = 1.5 * line.belt.longest_piece_mm
        self._is_line_scan = line.camera.sensor == "line"
        self._direction = -1 if self._is_line_scan else line.camera.direction
        self._number: int | None = None
        self._reader: SlabReader | None = None
        self._strip: Strip[Judgement] | None = None
        self._finished_at_mm = -math.inf
        self._views: deque[PlacedPicture] = deque()  # of the slab that is passing

    def read(self, picture: PlacedPicture) -> StripAnswer:
        started_s, frame, pieces = time.monotonic(), picture.frame, []
        if picture.strip != self._number:
            self._number, self._strip = picture.strip, None
            self._views.clear()
            self._finished_at_mm = -math.inf
        has_turned = picture.shows_front and self._learn_direction(frame)
        is_new_recipe = self.next_recipe is not self._recipe and self._is_between_slabs(picture)
        if self._strip and (has_turned or is_new_recipe):
            pieces, self._strip = self._strip.finish(), None
        if self._strip is None:
            self._recipe = self.next_recipe
            self._strip = self._new_strip(frame)

        reason = Reason.NO_PIECE if self._recipe.sorter else Reason.NO_RECIPE
        if self._is_lit(frame):
            self._views.append(picture)
            pieces += self._strip.add(frame, picture.start_mm)
            # A frame that may be mirrored cannot be joined. And a line-scan run has no gaps, at
            # which the belt's colour would be read afresh.
            if not self._direction or (pieces and self._is_between_slabs(picture)):
                pieces += self._strip.finish()
                self._finished_at_mm = self._end_mm(picture)
        else:
            reason = Reason.LIGHT_LOST
        blank = replace(
            picture.blank,
            reason=reason,
            recipe_version=self._recipe.version,
            vision_s=time.monotonic() - started_s,
        )
        slabs = [self._passed(piece, blank) for piece in pieces]
        detections = tuple(map(self._detection, pieces, slabs))
        settled_mm = self._settled_to_mm()
        self._forget_views(settled_mm, picture)
        first_line_mm = picture.start_mm if self._is_line_scan else None
        judged = JudgedBelt(
            picture.strip, settled_mm, blank, detections, first_line_mm=first_line_mm
        )
        return StripAnswer(judged, slabs)

    def _new_strip(self, like: Frame) -> Strip[Judgement]:
        camera, (optics, sorter, _) = self._camera, self._recipe
        blind_px = 0, 0
        if patch := camera.reference_patch:
            first, size = (patch.y, patch.height) if camera.axis == "x" else (patch.x, patch.width)
            blind_px = max(0, first - size // 2), first + size * 3 // 2  # the card is larger
        frame_px = 0 if self._is_line_scan else max(like.width, like.height)
        self._reader = SlabReader(sorter or optics, frame_px=frame_px, blind_px=blind_px)
        travel = travel_of(camera, self._direction)
        return Strip(Joiner(camera.mm_per_pixel, travel, optics.flat_field), self._reader)

    def _learn_direction(self, front: Frame) -> bool:
        """A slab's front points downstream. Says whether that is news."""
        if self._is_line_scan or self._camera.direction:
            return False
        place = cut_out(front, "slab", self._recipe.optics).place
        axis = "xy".index(self._camera.axis)
        shown = place.open_start[axis] - place.open_end[axis]
        before, self._direction = self._direction, shown or self._direction
        return self._direction != before

    def _is_lit(self, frame: Frame) -> bool:
        """With no patch, the belt beside each slab is the guide, once the slab has passed."""
        if patch := self._camera.reference_patch:
            return self._is_light_fit(frame, patch_colour(frame, patch))
        return not (self._recipe.sorter and is_black(frame)) or self._is_light_fit(frame, None)

    def _is_between_slabs(self, picture: PlacedPicture) -> bool:
        if not self._views or self._end_mm(self._views[-1]) < picture.start_mm - UNREAD_MM:
            return True
        return self._settled_to_mm() > self._end_mm(self._views[-1]) - UNREAD_MM

    def _settled_to_mm(self) -> float:
        settled_mm = self._reader.settled_to_mm if self._reader else None
        return self._finished_at_mm if settled_mm is None else settled_mm

    def _forget_views(self, settled_mm: float, newest: PlacedPicture) -> None:
        needed_mm = max(settled_mm, newest.start_mm - self._most_held_mm)
        while len(self._views) > 1 and self._end_mm(self._views[0]) < needed_mm:
            self._views.popleft()

    def _passed(self, piece: StripPiece[Judgement], blank: Verdict) -> PassedSlab:
        judged, views = piece.judgement, self._views_of(piece)
        # The record names the picture that is kept.
        named = views[len(views) // 2].blank
        blank = replace(
            blank, frame_id=named.frame_id, timestamp_ns=named.timestamp_ns, taken=named.taken
        )
        verdict = replace(verdict_on(judged, blank), in_part=piece.open_start or piece.open_end)
        is_guided_by_belt = self._recipe.sorter and not self._camera.reference_patch
        if is_guided_by_belt and not self._is_light_fit(views[0].frame, judged.belt_colour):
            verdict = replace(blank, reason=Reason.LIGHT_LOST, length_mm=judged.length_mm)
        return PassedSlab(verdict, judged, [view.frame for view in views])

    def _views_of(self, piece: StripPiece[Judgement]) -> list[PlacedPicture]:
        """Around its largest defect, or else its middle. All of it at full size is too much."""
        middle_mm = (piece.start_mm + piece.end_mm) / 2
        if (slab := piece.judgement.slab) and slab.defects:
            middle_mm = piece.start_mm + max(slab.defects, key=lambda d: d.size_mm).along_mm

        def off_mm(view: PlacedPicture) -> float:
            return abs((view.start_mm + self._end_mm(view)) / 2 - middle_mm)

        nearest = min(self._views, key=off_mm)
        reach_mm = self._across_mm(nearest.frame) / 2 if self._is_line_scan else 0.0
        return [view for view in self._views if view is nearest or off_mm(view) < reach_mm]

    def _detection(self, piece: StripPiece[Judgement], slab: PassedSlab) -> Detection:
        half_mm = self._across_mm(slab.views[0]) / 2
        return Detection(
            verdict=slab.verdict,
            start_mm=piece.start_mm,
            end_mm=piece.end_mm,
            centre_mm=(piece.start_mm + piece.end_mm) / 2,
            left_mm=piece.left_mm - half_mm,
            right_mm=piece.right_mm - half_mm,
            open_start=piece.open_start,
            open_end=piece.open_end,
        )

    def _end_mm(self, picture: PlacedPicture) -> float:
        along_px = picture.frame.width if self._camera.axis == "x" else picture.frame.height
        return picture.start_mm + along_px * self._camera.mm_per_pixel

    def _across_mm(self, frame: Frame) -> float:
        return (
            frame.height if self._camera.axis == "x" else frame.width
        ) * self._camera.mm_per_pixel
