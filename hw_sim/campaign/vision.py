"""Vision with no pixels. It knows each class, and fails to part one touching pair in ten."""

from functools import lru_cache

from hw_sim.referee.claims import Outline
from hw_sim.world.pieces import Exposure, TruePiece
from hw_sim.world.world import World
from sortd.model.reasons import REASONS, Reason
from sortd.model.strips import Picturing
from sortd.model.verdicts import Detection, JudgedFrame, Verdict
from sortd.model.windows import Window

RECIPE_VERSION = "1"
DARK = 0.5
UNPARTED_ONE_IN = 10
TOUCHING_PX = 2.0  # a narrower gap does not show
NOISE_PX = 1.0  # either way, on each edge and on the centre
CRUMB_MM = 0.5  # less of a piece than this in view makes no outline
# An unparted pair is taken for one whole piece, unless it is this many times the longest.
PLAINLY_TWO = 1.5
FRAMES_REMEMBERED = 8192


def blank_verdict(frame: Exposure, taken: Window | None, arrived_s: float, shed: bool) -> Verdict:
    why = Reason.LIGHT_LOST if frame.brightness < DARK else Reason.NO_PIECE
    return Verdict(
        frame.frame_id, frame.timestamp_ns, taken, arrived_s, 0.0, RECIPE_VERSION,
        None, None, 0.0, None, Reason.OVERLOAD if shed else why, None,
    )  # fmt: skip


def stays_unparted(world: World, behind: TruePiece) -> bool:
    """Of a touching pair. The same pair fails in every frame."""
    return world.random_for(f"pair {behind.number}").randrange(UNPARTED_ONE_IN) == 0


class ModelledVision:
    def __init__(self, world: World) -> None:
        self._world, self._geometry = world, world.geometry
        self._random = world.random_for("vision")
        self.outlines_in = lru_cache(FRAMES_REMEMBERED)(self._outlines_in)

    def on_set_up(self) -> list[object]:
        """Each method returns what the vision process would send to control."""
        return [Picturing()]

    def on_frame(
        self, frame: Exposure, taken: Window | None, arrived_s: float, shed: bool = False
    ) -> list[object]:
        """A frame that is shed is not looked at."""
        blank = blank_verdict(frame, taken, arrived_s, shed)
        outlines = () if shed else self.outlines_in(frame)
        detections = [self._detection(frame, outline, blank) for outline in outlines]
        detections.sort(key=lambda detection: detection.start_mm)
        return [JudgedFrame(blank, self._geometry.view_mm, tuple(detections))]

    def on_message(self, message: object) -> list[object]:
        return []

    def _outlines_in(self, frame: Exposure) -> tuple[Outline, ...]:
        if frame.brightness < DARK:
            return ()
        groups: list[tuple[TruePiece, ...]] = []
        for piece, along_mm, _ in frame.shown:
            if abs(along_mm) - piece.length_mm / 2 > self._geometry.view_mm / 2 - CRUMB_MM:
                continue
            if groups and self._is_unparted(groups[-1][-1], piece):
                groups[-1] += (piece,)
            else:
                groups.append((piece,))
        return tuple([self._outline(frame, group) for group in groups])

    def _is_unparted(self, ahead: TruePiece, behind: TruePiece) -> bool:
        least_mm = TOUCHING_PX * self._geometry.mm_per_pixel
        return (
            behind.lead_mm - ahead.trail_mm < least_mm
            and abs(ahead.across_mm - behind.across_mm) - (ahead.width_mm + behind.width_mm) / 2
            < least_mm
            and stays_unparted(self._world, behind)
        )

    def _outline(self, frame: Exposure, pieces: tuple[TruePiece, ...]) -> Outline:
        geometry = self._geometry
        start_mm, end_mm, left_mm, right_mm = self._box(frame, pieces)
        largest = max(pieces, key=area_mm2) if len(pieces) > 1 else pieces[0]
        if (
            max(-start_mm, end_mm) >= geometry.view_mm / 2
            or max(-left_mm, right_mm) >= geometry.view_across_mm / 2
        ):
            return Outline(pieces, None, Reason.CUT_BY_FRAME)
        if end_mm - start_mm > PLAINLY_TWO * geometry.longest_piece_mm:
            return Outline(pieces, None, Reason.TOUCHING)
        if largest.look.class_name is None:
            return Outline(pieces, None, Reason.FOREIGN)
        return Outline(pieces, self._world.lane_of(largest), None, largest.look.class_name)

    def _box(
        self, frame: Exposure, pieces: tuple[TruePiece, ...]
    ) -> tuple[float, float, float, float]:
        """Its ends downstream of the frame's centre, and its sides, whether in view or not."""
        middle_mm, first = frame.travel_mm - self._geometry.camera_mm, pieces[0]
        trail_mm = first.trail_mm
        left_mm, right_mm = (
            first.across_mm - first.width_mm / 2,
            first.across_mm + first.width_mm / 2,
        )
        for piece in pieces[1:]:
            trail_mm = max(trail_mm, piece.trail_mm)
            left_mm = min(left_mm, piece.across_mm - piece.width_mm / 2)
            right_mm = max(right_mm, piece.across_mm + piece.width_mm / 2)
        return middle_mm - trail_mm, middle_mm - first.lead_mm, left_mm, right_mm

    def _detection(self, frame: Exposure, outline: Outline, blank: Verdict) -> Detection:
        geometry, pieces = self._geometry, outline.pieces
        half_mm, half_across_mm = geometry.view_mm / 2, geometry.view_across_mm / 2
        start_mm, end_mm, left_mm, right_mm = self._box(frame, pieces)
        open_start, open_end = start_mm <= -half_mm, end_mm >= half_mm
        start_mm = -half_mm if open_start else max(self._noisy(start_mm), -half_mm)
        end_mm = half_mm if open_end else min(self._noisy(end_mm), half_mm)
        left_mm, right_mm = max(left_mm, -half_across_mm), min(right_mm, half_across_mm)
        if len(pieces) == 1 or open_start or open_end:
            centre_mm = self._noisy((start_mm + end_mm) / 2)
        else:
            moment = sum(area_mm2(piece) * piece.centre_mm for piece in pieces)
            centre_mm = frame.travel_mm - geometry.camera_mm - moment / sum(map(area_mm2, pieces))
        verdict = Verdict(
            blank.frame_id, blank.timestamp_ns, blank.taken, blank.arrived_s, 0.0, RECIPE_VERSION,
            outline.best, outline.best, 1.0, outline.lane,
            REASONS.get(outline.reason or ""),
            None if open_start or open_end else end_mm - start_mm,
            geometry.pixel_of(centre_mm, (left_mm + right_mm) / 2),
        )  # fmt: skip
        if geometry.direction < 0:
            start_mm, end_mm, centre_mm = -end_mm, -start_mm, -centre_mm
            open_start, open_end = open_end, open_start
        return Detection(
            verdict, start_mm, end_mm, centre_mm, left_mm, right_mm, open_start, open_end
        )

    def _noisy(self, place_mm: float) -> float:
        return place_mm + NOISE_PX * self._geometry.mm_per_pixel * (2 * self._random.random() - 1)


def area_mm2(piece: TruePiece) -> float:
    return piece.length_mm * piece.width_mm
