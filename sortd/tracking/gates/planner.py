"""Decides whether a piece that has earned a lane can be fired at, and where."""

from collections import defaultdict, deque
from collections.abc import Iterator

from sortd.model.reasons import Reason
from sortd.protocol.blocks import Command
from sortd.settings.line import Line
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.gates.sweeps import Aim, aim, busy_mm
from sortd.tracking.piece import Piece

# A trigger may be this much longer than the piece in its picture, since pale rims are easily lost.
LENGTH_ALLOWANCE = 1.2


class Planner:
    def __init__(self, line: Line, belt: BeltMotion) -> None:
        self._line = line
        self._belt = belt
        self._span_mm = max(gate.distance_mm + gate.width_mm for gate in line.gates.values())
        self._on_belt: deque[Piece] = deque()
        self._waiting: dict[Piece, Reason] = {}  # with the reason that stands if time runs out
        self._fired_at_mm: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=8))
        self.strokes_s: dict[str, float] = {}  # the recipe's, where they differ from the line's

    def stroke_s(self, lane: str) -> float:
        return self.strokes_s.get(lane, self._line.gates[lane].stroke_s)

    def add(self, piece: Piece) -> None:
        """Every piece is in the way of its neighbours, whatever becomes of it."""
        self._on_belt.append(piece)
        passed_mm = self._belt.position_mm - self._span_mm - piece.length_mm
        while len(self._on_belt) > 1 and self._on_belt[1].trail_mm < passed_mm:
            self._on_belt.popleft()

    def start_epoch(self) -> None:
        self.give_up(Reason.NEW_EPOCH)
        self._on_belt.clear()
        self._fired_at_mm.clear()

    def give_up(self, reason: Reason) -> None:
        for piece in self._waiting:
            piece.ride_on(reason)
        self._waiting.clear()

    def request(self, piece: Piece) -> None:
        """The piece's verdict names a lane."""
        if flaw := self._flaw(piece):
            piece.ride_on(flaw)
        else:
            self._waiting[piece] = Reason.LATE

    def commands(self, now_s: float) -> Iterator[tuple[Piece, Command]]:
        for piece in list(self._waiting):
            assert piece.verdict is not None and piece.verdict.lane is not None
            lane = piece.verdict.lane
            gate, stroke_s = self._line.gates[lane], self.stroke_s(lane)
            speed_mm_per_s = self._belt.speed_mm_per_s or self._line.belt.speed_mm_per_s
            centre_mm = (piece.lead_mm + piece.trail_mm) / 2
            target = aim(self._line, gate, stroke_s, centre_mm, speed_mm_per_s)
            neighbours = self._others_in(target, piece)
            if refusal := self._refusal(piece, lane, target, neighbours):
                piece.ride_on(refusal)
            elif self._is_uncertain(target, neighbours):
                self._waiting[piece] = Reason.CROWDED
                continue
            else:
                for neighbour in neighbours:
                    neighbour.swept = True
                self._fired_at_mm[lane].append(target.position_mm)
                piece.lane, piece.commanded_s = lane, now_s
                position = self._belt.to_count(target.position_mm)
                stroke_us = round(stroke_s * 1e6)
                yield piece, Command(piece.epoch, piece.sequence, gate.output, position, stroke_us)
            del self._waiting[piece]

    def _flaw(self, piece: Piece) -> Reason | None:
        """Why the verdict cannot be trusted to cover all that the fork saw."""
        assert piece.verdict is not None
        if piece.epoch != self._belt.epoch or piece.boot != self._belt.boot:
            return Reason.NEW_EPOCH
        if piece.lead_mm <= self._belt.watched_from_mm:
            return Reason.UNWATCHED
        longest_mm = self._line.belt.longest_piece_mm
        if piece.verdict.length_mm is not None:
            longest_mm = min(longest_mm, piece.verdict.length_mm * LENGTH_ALLOWANCE)
        if piece.length_mm > longest_mm + 2 * self._line.belt.tolerance_mm:
            return Reason.TOO_LONG
        return None

    def _others_in(self, target: Aim, piece: Piece) -> list[Piece]:
        others = []
        for other in reversed(self._on_belt):
            if other.trail_mm < target.sweep_start_mm:
                break
            if other is not piece and other.lead_mm <= target.sweep_end_mm:
                others.append(other)
        return others

    def _refusal(
        self, piece: Piece, lane: str, target: Aim, neighbours: list[Piece]
    ) -> Reason | None:
        if target.position_mm <= self._belt.position_mm:
            return self._waiting[piece]
        if target.sweep_start_mm <= self._belt.watched_from_mm:
            return Reason.UNWATCHED
        for other in neighbours:
            judged_otherwise = other.verdict and (other.verdict.lane != lane or self._flaw(other))
            if judged_otherwise or other.recorded:
                return Reason.CROWDED
        gap_mm = busy_mm(self._line, self._line.gates[lane], self.stroke_s(lane))
        if any(abs(target.position_mm - at_mm) < gap_mm for at_mm in self._fired_at_mm[lane]):
            return Reason.GATE_BUSY
        return None

    def _is_uncertain(self, target: Aim, neighbours: list[Piece]) -> bool:
        """Whether the sweep may yet turn out to hold a piece for another lane."""
        unreported = self._belt.reported_to_mm <= target.sweep_end_mm
        return unreported or any(other.verdict is None for other in neighbours)
