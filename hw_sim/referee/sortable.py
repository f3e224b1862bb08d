"""Which pieces a planner with perfect knowledge could sort safely.

It knows each piece's class and its place at the camera, and the belt's speed. It does not know
how a piece will shift, how a valve will jitter, or where in a scan a firing will fall.
"""

from dataclasses import dataclass
from math import ceil, inf

from hw_sim.world.belt import Row
from hw_sim.world.geometry import GateGeometry, Geometry
from hw_sim.world.pieces import TruePiece
from hw_sim.world.world import World


@dataclass(frozen=True)
class Room:
    """The belt that a stroke needs about a piece's centre, clear of pieces for other lanes."""

    each_side_mm: float
    in_all_mm: float

    def fits(self, ahead_mm: float, behind_mm: float) -> bool:
        return (
            min(ahead_mm, behind_mm) >= self.each_side_mm and ahead_mm + behind_mm >= self.in_all_mm
        )


def room_for(gate: GateGeometry, geometry: Geometry) -> Room:
    scan_s = geometry.scan_s if geometry.stamps == "scan" else 0.0
    stroke_s = ceil(round(gate.stroke_s / scan_s, 6)) * scan_s if scan_s else gate.stroke_s
    open_s = stroke_s + gate.closing_delay_s - gate.opening_delay_s
    # What a stroke may touch reaches this far beyond what it surely covers, at either end.
    doubt_mm = geometry.speed_mm_per_s * (2 * gate.jitter_s + scan_s)
    may_touch_mm = gate.width_mm + geometry.speed_mm_per_s * open_s + doubt_mm
    # The piece and its neighbour may each shift towards the other.
    each_side_mm = doubt_mm + 2 * geometry.shift_mm
    return Room(each_side_mm, max(may_touch_mm + 2 * geometry.shift_mm, 2 * each_side_mm))


class PerfectPlanner:
    def __init__(self, world: World, pieces: Row) -> None:
        self._world, self._pieces, self._lane_of = world, pieces, world.lane_of
        geometry = world.geometry
        self._gates = {gate.name: gate for gate in geometry.gates}
        self._rooms = {gate.name: room_for(gate, geometry) for gate in geometry.gates}

    def can_sort(self, piece: TruePiece) -> bool:
        lane, reject_lane = self._lane_of(piece), self._world.reject_lane
        if lane == reject_lane:
            return True
        if reject_lane and self._goes_with_a_reject(piece, reject_lane):
            return False
        return lane is None or self._rooms[lane].fits(*self._clear_about(piece, lane))

    def _in_line_with(self, piece: TruePiece, lane: str) -> tuple[float, float]:
        """Across the belt, all that may be hit by the nozzles that surely cover its centre."""
        gate, shift_mm = self._gates[lane], self._world.geometry.shift_mm
        sides_mm = [
            *gate.across_mm(gate.nozzle_at(piece.across_mm - shift_mm)),
            *gate.across_mm(gate.nozzle_at(piece.across_mm + shift_mm)),
        ]
        return min(sides_mm) - shift_mm, max(sides_mm) + shift_mm

    def _clear_about(self, piece: TruePiece, lane: str) -> tuple[float, float]:
        """From its centre to the nearest piece in the way, ahead and behind."""
        centre_mm, reach_mm = piece.centre_mm, self._rooms[lane].in_all_mm
        ahead_mm = behind_mm = inf
        sides_mm = self._in_line_with(piece, lane)
        for other in self._pieces.over(centre_mm - reach_mm, centre_mm + reach_mm):
            if other is piece or not (
                _is_within(other, *sides_mm) and self._is_in_the_way(other, lane)
            ):
                continue
            if other.centre_mm < centre_mm:
                ahead_mm = min(ahead_mm, centre_mm - other.trail_mm)
            else:
                behind_mm = min(behind_mm, other.lead_mm - centre_mm)
        return ahead_mm, behind_mm

    def _is_in_the_way(self, piece: TruePiece, of_lane: str) -> bool:
        """A piece for an earlier gate has gone only if a sensor there can say so."""
        lane = self._lane_of(piece)
        if lane is None or lane == of_lane:
            return lane is None
        gate = self._gates[lane]
        is_earlier = gate.distance_mm < self._gates[of_lane].distance_mm
        if not (is_earlier and gate.feedback):
            return True
        return lane != self._world.reject_lane and not self._rooms[lane].fits(
            *self._clear_about(piece, lane)
        )

    def _goes_with_a_reject(self, piece: TruePiece, reject_lane: str) -> bool:
        """A reject gate always fires. Where either neighbour would do, it takes the one behind."""
        room = self._rooms[reject_lane]
        near = self._pieces.over(piece.lead_mm - room.in_all_mm, piece.trail_mm + room.in_all_mm)
        for reject in near:
            if self._lane_of(reject) != reject_lane:
                continue
            if not _is_within(piece, *self._in_line_with(reject, reject_lane)):
                continue
            if reject.centre_mm > piece.centre_mm:
                if reject.centre_mm - piece.trail_mm < room.each_side_mm:
                    return True
                continue
            ahead_mm, _ = self._clear_about(reject, reject_lane)
            if ahead_mm < room.each_side_mm:
                ahead_mm = inf  # that neighbour is lost already
            if not room.fits(ahead_mm, piece.lead_mm - reject.centre_mm):
                return True
        return False


def _is_within(piece: TruePiece, left_mm: float, right_mm: float) -> bool:
    """Even partly."""
    return left_mm - piece.width_mm / 2 < piece.across_mm < right_mm + piece.width_mm / 2
