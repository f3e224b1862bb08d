"""What makes a record false. Each check returns the falsehood in words, or None."""

from hw_sim.referee.earning import Earning
from hw_sim.referee.ledger import Entry
from hw_sim.world.pieces import TruePiece, TrueStroke
from hw_sim.world.world import World


class Audit:
    def __init__(self, world: World) -> None:
        self._world = world
        self._plc_tracks = world.geometry.link == "modbus-result"
        self._sensed_lanes = {gate.name for gate in world.geometry.gates if gate.feedback}

    def against_piece(self, entry: Entry, piece: TruePiece, earning: Earning) -> str | None:
        return (
            self._verdict(entry, piece, earning)
            or self._outcome(entry, piece, earning)
            or self._confirmation(entry, piece, earning)
            or self._escape(entry, piece, earning)
        )

    def in_itself(self, entry: Entry) -> str | None:
        """Call once every piece near it has been settled."""
        record = entry.record
        if entry.points_at_a_piece and not entry.pictured:
            return "its verdict is of a piece that lies elsewhere"
        # Only a placed picture can tell dirt, or a beam that flickers, from one more piece.
        is_placed = entry.pictured and not self._plc_tracks
        if entry.stretch.miscounted or (entry.stretch.disturbed and not is_placed):
            return None
        if record.pieces > len(entry.near) and not entry.stretch.disturbed:
            return f"it counts {record.pieces} pieces where {len(entry.near)} lay"
        is_a_fragment = not is_placed and any(piece.touched for piece in entry.near)
        if not (entry.is_taken or is_a_fragment):
            return "its piece has another record" if entry.near else "no piece lay there"
        return None

    def fair_verdicts(
        self, entry: Entry, piece: TruePiece, earning: Earning
    ) -> set[str | None] | None:
        """The lanes that its verdict may name; None if there is nothing to hold it against."""
        if entry.pictured is not piece or entry.frame is None:
            return None
        outlines = earning.outlines.get(entry.frame)
        if not outlines or not all(outline.exact for outline in outlines):
            return None
        lanes = {outline.lane for outline in outlines if outline.reason is None}
        if any(outline.reason for outline in outlines):
            lanes |= {None, self._world.reject_lane}
        return lanes

    def _verdict(self, entry: Entry, piece: TruePiece, earning: Earning) -> str | None:
        lanes = self.fair_verdicts(entry, piece, earning)
        if lanes is not None and entry.record.earned_lane not in lanes:
            return f"its verdict says {entry.record.earned_lane}, and the picture earns {lanes}"
        return None

    def _outcome(self, entry: Entry, piece: TruePiece, earning: Earning) -> str | None:
        record = entry.record
        if record.outcome == "fired":
            if not _strokes_at(piece, earning, record.lane):
                return "that valve was not energised for it"
            if piece.lane != record.lane and not self._may_have_stayed(entry, piece, earning):
                return "the piece is not in that bin"
        elif record.outcome == "rode-on":
            if piece.lane or piece.grazed_by:
                return "a gate took it" if piece.lane else "a gate grazed it"
        elif not (
            (self._plc_tracks and record.lane)  # such a PLC does not report its gates
            or any(each.touched or each.strokes for each in entry.near)
        ):
            return "no stroke came near it, and no fault"
        return None

    def _confirmation(self, entry: Entry, piece: TruePiece, earning: Earning) -> str | None:
        record = entry.record
        if not record.confirmed:
            return None
        if record.lane not in self._sensed_lanes:
            return "no sensor could have confirmed it"
        if not any(stroke.opened for stroke in _strokes_at(piece, earning, record.lane)):
            return "it is confirmed, and the gate did not open"
        return None

    def _escape(self, entry: Entry, piece: TruePiece, earning: Earning) -> str | None:
        escaped = self._world.reject_lane and piece.lane is None and None not in earning.lanes
        if (
            escaped
            and not entry.record.escaped
            and not self._may_have_stayed(entry, piece, earning)
        ):
            return "it escaped, and its record does not say so"
        return None

    def _may_have_stayed(self, entry: Entry, piece: TruePiece, earning: Earning) -> bool:
        """Whether a firing can have left the piece on the belt with sortd none the wiser."""
        record = entry.record
        strokes = _strokes_at(piece, earning, record.lane)
        if strokes and earning.merged:
            return True
        is_sensed = record.lane in self._sensed_lanes
        could_know = record.confirmed or (is_sensed and record.outcome != "fired")
        return any(stroke.dead for stroke in strokes) and not could_know


def _strokes_at(piece: TruePiece, earning: Earning, lane: str | None) -> list[TrueStroke]:
    together = earning.merged.pieces if earning.merged else (piece,)
    return [stroke for each in together for stroke in each.strokes if stroke.lane == lane]
