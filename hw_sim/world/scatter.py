"""Spreads pieces at random over a wide belt. Some are laid against another, and none overlap."""

from hw_sim.world import shapes
from hw_sim.world.feeder import Feeder, Mishap
from hw_sim.world.pieces import BESIDE_MM, Look, TruePiece

BATCH_MM = 10.0  # of belt, laid in one event
EDGE_MM = 1.0  # the side guides keep pieces this far in
TRIES = 30  # to find a bare spot; a piece that finds none stays in the hopper
WIDEST_CLOSE_GAP_MM = 2.0
ROUNDING_MM = 1e-9


class ScatterFeeder(Feeder):
    _next_lead_mm = 0.0
    _touches_owed = 0  # each waits for a piece that has another abreast of it

    def _meter(self, place_mm: float) -> None:
        end_mm = place_mm + BATCH_MM
        lead_mm = max(self._next_lead_mm, place_mm)
        while lead_mm < end_mm and self.running and self.remaining > 0:
            self._scatter(lead_mm)
            lead_mm += self._random.expovariate(self.surge / self.pitch_mm)
        self._next_lead_mm = lead_mm
        self._belt.travel.at(end_mm + self._feeder_mm, self._meter, end_mm)

    def _scatter(self, lead_mm: float) -> None:
        random = self._random
        mishap, severity = self.mishaps[0] if self.mishaps else (None, 0.0)
        look = self.pick(self.catalogue.foreign if mishap is Mishap.FOREIGN else self._hopper)
        row = self._belt.pieces_over(lead_mm - BESIDE_MM, lead_mm + look.length_mm + BESIDE_MM)
        self._touches_owed += random.random() < self._geometry.touching_share
        piece = None
        if mishap not in (None, Mishap.FOREIGN):
            gap_mm = WIDEST_CLOSE_GAP_MM * (1 - severity / 2) * (mishap is Mishap.CLOSE)
            piece = self._lay_against_one(look, lead_mm, row, gap_mm)
        elif self._touches_owed:
            piece = self._lay_against_one(look, lead_mm, row, 0.0)
            self._touches_owed -= piece is not None
        has_happened = piece is not None or mishap is Mishap.FOREIGN
        piece = piece or self._lay_anywhere(look, lead_mm, row)
        if piece and mishap and has_happened:
            self.mishaps.popleft()
            self._touch(piece)

    def _lay_anywhere(self, look: Look, lead_mm: float, row: list[TruePiece]) -> TruePiece | None:
        most_mm = self._furthest_across_mm(look)
        for _ in range(TRIES):
            across_mm = most_mm * (2 * self._random.random() - 1)
            if piece := self._lay_if_bare(look, lead_mm, across_mm, row):
                return piece
        return None

    def _lay_against_one(
        self, look: Look, lead_mm: float, row: list[TruePiece], gap_mm: float
    ) -> TruePiece | None:
        abreast = [each for each in row if each.lead_mm <= lead_mm < each.trail_mm]
        if not abreast:
            return None
        other, side = self._random.choice(abreast), self._random.choice((-1, 1))
        behind_mm = lead_mm + look.length_mm / 2 - other.centre_mm
        beside_mm = shapes.beside_mm(other.look.reach_mm, look.reach_mm, behind_mm, side, gap_mm)
        across_mm = other.across_mm + beside_mm
        if abs(across_mm) > self._furthest_across_mm(look):
            return None
        return self._lay_if_bare(look, lead_mm, across_mm, row)

    def _lay_if_bare(
        self, look: Look, lead_mm: float, across_mm: float, row: list[TruePiece]
    ) -> TruePiece | None:
        centre_mm, reach_mm = lead_mm + look.length_mm / 2, look.width_mm / 2 + BESIDE_MM
        gaps_mm = {}
        for other in row:
            if abs(beside_mm := across_mm - other.across_mm) < reach_mm + other.width_mm / 2:
                behind_mm = centre_mm - other.centre_mm
                gap_mm = shapes.gap_mm(other.look.reach_mm, look.reach_mm, behind_mm, beside_mm)
                if gap_mm < -ROUNDING_MM:
                    return None
                if gap_mm < BESIDE_MM:
                    gaps_mm[other] = gap_mm
        self._across_mm = across_mm
        self.remaining -= 1
        piece = self._place(look, lead_mm)
        for other, gap_mm in gaps_mm.items():
            piece.beside += ((other, gap_mm),)
            other.beside += ((piece, gap_mm),)
        return piece

    def _furthest_across_mm(self, look: Look) -> float:
        return (self._geometry.view_across_mm - look.width_mm) / 2 - EDGE_MM
