"""Vision with no pixels, for slabs that outrun the view. It joins pictures where control says."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf

from hw_sim.campaign.vision import DARK, NOISE_PX, blank_verdict, stays_unparted
from hw_sim.referee.claims import Outline
from hw_sim.world.pieces import Exposure, TruePiece
from hw_sim.world.world import World
from sortd.model.reasons import REASONS, Reason
from sortd.model.strips import FramePlaced, JudgedBelt, NewStrip, Picturing
from sortd.model.verdicts import Detection, JudgedFrame, Verdict
from sortd.model.windows import Window

BARE_MM = 5.0  # of belt, to show that a slab has ended
FRAMES_HELD = 64  # until control places them
PIECES_REMEMBERED = 1024


@dataclass
class GrowingOutline:
    """Its places are the ones that control gave."""

    start_mm: float
    end_mm: float
    pieces: list[TruePiece]
    open_start: bool


class ModelledStripVision:
    hole_mm = 2.5  # less than this between two pictures is not missed

    def __init__(self, world: World) -> None:
        self._world, self._geometry = world, world.geometry
        self._random = world.random_for("vision")
        self._earned_by = lru_cache(PIECES_REMEMBERED)(self._earned)
        self._run_mm: float | None = None  # where a line-scan camera's run began
        self._held: dict[int, tuple[Exposure, Verdict]] = {}
        self._begin_strip(0)

    def on_set_up(self) -> list[object]:
        """Each method returns what the vision process would send to control."""
        self._begin_strip(0)
        self._end_run()
        return [Picturing(self._geometry.view_mm)]

    def on_frame(
        self, frame: Exposure, taken: Window | None, arrived_s: float, shed: bool = False
    ) -> list[object]:
        blank = blank_verdict(frame, taken, arrived_s, shed)
        if not frame.first_line:
            self._run_mm = None  # the camera may have ended the last run by itself
        if self._run_mm is not None:
            return self._join_block(frame, blank, self._run_mm)
        self._held[frame.frame_id] = frame, blank
        if len(self._held) > FRAMES_HELD:
            del self._held[next(iter(self._held))]
            if self._geometry.sensor == "line":
                self._end_run()  # its first block was never placed
        return [] if frame.first_line else [JudgedFrame(blank, self._geometry.view_mm)]

    def on_message(self, message: object) -> list[object]:
        if isinstance(message, NewStrip):
            self._begin_strip(message.strip)
            self._end_run()
        if not isinstance(message, FramePlaced) or message.frame_id not in self._held:
            return []
        if message.strip != self._strip:
            self._begin_strip(message.strip)
        if self._geometry.sensor == "area":
            return self._join(*self._held.pop(message.frame_id), message.centre_mm)
        self._run_mm, held, self._held = message.centre_mm, self._held, {}
        blocks = [block for frame_id, block in held.items() if frame_id >= message.frame_id]
        return [said for block in blocks for said in self._join_block(*block, message.centre_mm)]

    def outlines_in(self, frame: Exposure) -> list[Outline]:
        """For the referee, so from the true belt and not from control's places."""
        return [outline for shown in frame.shown for outline in self._earned_by(shown.piece)]

    def _begin_strip(self, strip: int) -> None:
        self._strip, self._joined_to_mm = strip, -inf
        self._growing: GrowingOutline | None = None
        self._run_mm = None

    def _end_run(self) -> None:
        self._world.camera.end_run()
        self._held.clear()

    def _join_block(self, block: Exposure, blank: Verdict, run_mm: float) -> list[object]:
        start_mm = run_mm + block.first_line * self._geometry.mm_per_pixel
        return self._join(block, blank, start_mm + self._geometry.view_mm / 2)

    def _join(self, frame: Exposure, blank: Verdict, centre_mm: float) -> list[object]:
        half_mm = self._geometry.view_mm / 2
        from_mm, to_mm = max(centre_mm - half_mm, self._joined_to_mm), centre_mm + half_mm
        if blank.reason is not Reason.NO_PIECE or to_mm <= from_mm:
            return []
        after_a_hole = from_mm > self._joined_to_mm + self.hole_mm
        ended = self._end_outline(blank, open_end=True) if after_a_hole else []
        for piece, along_mm, _ in frame.shown:
            start_mm = max(centre_mm - along_mm - piece.length_mm / 2, from_mm)
            end_mm = min(centre_mm - along_mm + piece.length_mm / 2, to_mm)
            if end_mm <= start_mm:
                continue
            if self._growing and start_mm > self._growing.end_mm + BARE_MM:
                ended += self._end_outline(blank)
            if self._growing is None:
                is_open = after_a_hole and start_mm == from_mm
                self._growing = GrowingOutline(start_mm, end_mm, [], is_open)
            self._growing.end_mm = max(self._growing.end_mm, end_mm)
            if piece not in self._growing.pieces:
                self._growing.pieces.append(piece)
        if self._growing and to_mm > self._growing.end_mm + BARE_MM:
            ended += self._end_outline(blank)
        self._joined_to_mm = to_mm
        judged = JudgedBelt(self._strip, to_mm - BARE_MM, blank, tuple(ended))
        if self._geometry.sensor == "line":
            judged = replace(judged, first_line_mm=to_mm - self._geometry.view_mm)
        return [judged]

    def _end_outline(self, blank: Verdict, open_end: bool = False) -> list[Detection]:
        growing, self._growing = self._growing, None
        if growing is None:
            return []
        outline = self._outline(tuple(growing.pieces))
        if open_end or growing.open_start:
            outline = Outline(outline.pieces, None, Reason.NO_FRAME)
        start_mm, end_mm = self._noisy(growing.start_mm), self._noisy(growing.end_mm)
        verdict = replace(
            blank,
            class_name=outline.best,
            best=outline.best,
            lane=outline.lane,
            reason=REASONS.get(outline.reason or ""),
            length_mm=None if open_end or growing.open_start else end_mm - start_mm,
        )
        sides_mm = self._sides_mm(outline.pieces)
        centre_mm = (start_mm + end_mm) / 2
        return [
            Detection(verdict, start_mm, end_mm, centre_mm, *sides_mm, growing.open_start, open_end)
        ]

    def _outline(self, pieces: tuple[TruePiece, ...]) -> Outline:
        """Slabs that touch make one outline, and one pair in ten passes for a single slab."""
        largest = max(pieces, key=lambda piece: piece.length_mm * piece.width_mm)
        if max(map(abs, self._sides_mm(pieces))) > self._geometry.view_across_mm / 2:
            return Outline(pieces, None, Reason.CUT_BY_FRAME)
        if not all(stays_unparted(self._world, behind) for behind in pieces[1:]):
            return Outline(pieces, None, Reason.TOUCHING)
        if largest.look.class_name is None:
            return Outline(pieces, None, Reason.FOREIGN)
        return Outline(pieces, self._world.lane_of(largest), None, largest.look.class_name)

    def _earned(self, piece: TruePiece) -> list[Outline]:
        """Its lane, if all of it was pictured. Doubt is fair too: control may place no picture."""
        beside = {shown.piece for frame in piece.frames for shown in frame.shown}
        pieces = tuple(
            other
            for other in sorted(beside, key=lambda each: each.number)
            if max(other.lead_mm - piece.trail_mm, piece.lead_mm - other.trail_mm) <= BARE_MM
        )
        doubt = Outline((piece,), None, Reason.NO_FRAME)
        return [doubt, self._outline(pieces)] if self._was_all_pictured(piece) else [doubt]

    def _was_all_pictured(self, piece: TruePiece) -> bool:
        seen_to_mm, half_mm = piece.lead_mm, self._geometry.view_mm / 2
        for frame in piece.frames:
            middle_mm = frame.travel_mm - self._geometry.camera_mm
            is_usable = frame.delivered_s is not None and frame.brightness >= DARK
            if is_usable and middle_mm - half_mm <= seen_to_mm + self.hole_mm:
                seen_to_mm = max(seen_to_mm, middle_mm + half_mm)
        return seen_to_mm + self.hole_mm >= piece.trail_mm

    def _noisy(self, place_mm: float) -> float:
        return place_mm + NOISE_PX * self._geometry.mm_per_pixel * self._random.uniform(-1, 1)

    @staticmethod
    def _sides_mm(pieces: tuple[TruePiece, ...]) -> tuple[float, float]:
        return (
            min(piece.across_mm - piece.width_mm / 2 for piece in pieces),
            max(piece.across_mm + piece.width_mm / 2 for piece in pieces),
        )
