"""Settles each piece once its record has had time to come."""

from collections import deque
from collections.abc import Mapping
from math import inf

from hw_sim.referee.audit import Audit
from hw_sim.referee.claims import Record
from hw_sim.referee.earning import Earning, OutlinesIn, earning_of
from hw_sim.referee.ledger import Entry, Ledger
from hw_sim.referee.score import Score
from hw_sim.referee.sortable import PerfectPlanner
from hw_sim.world.belt import Row
from hw_sim.world.pieces import TruePiece
from hw_sim.world.world import World

FINDINGS_KEPT = 10
NEIGHBOURS_KEPT = 256


class Referee:
    """Holds a piece only until it and its neighbours are settled, so its memory is bounded."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.score = Score()
        self.findings: list[str] = []  # the first few, to start an inquiry from
        self.outlines_in: OutlinesIn = lambda frame: None
        self.unsettled: deque[TruePiece] = deque()  # in the order of their landing
        self._pieces = Row()
        self._open: deque[Entry] = deque()
        self._said: set[tuple[object, ...]] = set()  # what the open entries are about
        self._settled_before_s = -inf
        self._ledger, self._audit = Ledger(world, self._pieces), Audit(world)
        self._planner = PerfectPlanner(world, self._pieces)
        world.on_laying = self._pieces.add
        world.on_landing = self.unsettled.append
        world.on_stretch = self._ledger.add_stretch

    @property
    def lanes(self) -> Mapping[str, str | None]:
        """Where each true class belongs."""
        return self._world.lanes

    @lanes.setter
    def lanes(self, lanes: Mapping[str, str | None]) -> None:
        self._world.lanes = lanes

    @property
    def reject_lane(self) -> str | None:
        return self._world.reject_lane

    @reject_lane.setter
    def reject_lane(self, lane: str | None) -> None:
        self._world.reject_lane = lane

    def recorded(self, record: Record) -> None:
        self.score.records += 1
        is_repeated = _subject(record) in self._said
        if is_repeated or (entry := self._ledger.enter(record)) is None:
            self.score.false_records += 1
            why = "it is said twice" if is_repeated else "there was no such pulse"
            self._note(f"false record: {why}: {record}")
            return
        # A piece that was settled without its record has been counted as unrecorded already.
        entry.is_taken = any(self._is_settled(piece) for piece in entry.near)
        self._open.append(entry)
        if not self._ledger.plc_tracks:
            self._said.add(_subject(record))

    def gap_shown(self, pieces: int | None) -> None:
        """sortd says that this many pieces have no record, or None if it does not know how many."""
        self._ledger.add_gap(pieces)

    def awaits_records(self, landed_before_s: float = inf, landed_after_s: float = -inf) -> bool:
        return any(
            self._ledger.is_owed_a_record(piece) and not self._ledger.entries_of(piece)
            for piece in self.unsettled
            if landed_after_s < (piece.landed_s or 0) < landed_before_s
        )

    def settle(self, landed_before_s: float = inf) -> Score:
        """Scores the pieces that landed long enough ago for their records to have come."""
        while self.unsettled and (self.unsettled[0].landed_s or 0) < landed_before_s:
            self._settle(self.unsettled.popleft())
        self._settled_before_s = max(
            self._settled_before_s, min(landed_before_s, self._world.now_s + 1e-9)
        )
        while self._open and self._can_close(self._open[0]):
            entry = self._open.popleft()
            self._said.discard(_subject(entry.record))
            self._falsify(entry, self._audit.in_itself(entry))
        self._forget_old_pieces()
        return self.score

    def _settle(self, piece: TruePiece) -> None:
        true_lane = self._world.lane_of(piece)
        earning = earning_of(piece, true_lane, self.outlines_in)
        self._score_bin(piece, true_lane)
        self._score_route(piece, earning)
        if self._world.reject_lane:
            self._score_ejection(piece, earning)
        self._check_record(piece, earning)

    def _score_bin(self, piece: TruePiece, true_lane: str | None) -> None:
        score, reject_lane, untouched = self.score, self._world.reject_lane, not piece.touched
        has_a_bin = piece.look.class_name in self.lanes or reject_lane is not None
        right = has_a_bin and piece.lane == true_lane
        sortable = has_a_bin and self._planner.can_sort(piece)
        score.fed += 1
        score.right_bin += right
        score.default_lane += not right and piece.lane is None
        score.wrong_bin += not right and piece.lane not in (None, reject_lane)
        score.sortable += sortable
        score.untouched += untouched
        score.untouched_right += untouched and right
        score.untouched_sortable += untouched and sortable

    def _score_route(self, piece: TruePiece, earning: Earning) -> None:
        harmless = (None, self._world.reject_lane)
        # A piece that was grazed and stayed might as well have gone.
        if {piece.lane, piece.grazed_by}.difference(harmless, earning.lanes):
            self.score.misrouted += 1
            self._note(f"misrouted: {_described(piece)}, and earned {earning.lanes or 'no lane'}")
        was_judged = any(frame.delivered_s is not None for frame in piece.frames)
        due = earning.lanes or ({self._world.reject_lane} if was_judged else set())
        if piece.lane in harmless and piece.lane not in due:
            self.score.missed += 1
            self.score.untouched_missed += not piece.touched
        if (merged := earning.merged) and merged.lane not in harmless:
            self.score.merged += any(each.lane == merged.lane for each in merged.pieces)

    def _score_ejection(self, piece: TruePiece, earning: Earning) -> None:
        score, reject_lane = self.score, self._world.reject_lane
        ejected = piece.lane == reject_lane
        unwanted = earning.lanes <= {reject_lane}
        escaped = piece.lane is None and None not in earning.lanes
        score.unwanted += unwanted
        score.unwanted_ejected += unwanted and ejected
        score.good_ejected += ejected and None in earning.lanes
        score.escaped += escaped
        score.untouched_unwanted += unwanted and not piece.touched
        # A stroke at the middle of what vision took for one piece can miss one of the two.
        pair = earning.merged.pieces if earning.merged else ()
        if escaped and not piece.touched and not any(each.lane for each in pair):
            score.untouched_escaped += 1
            self._note(f"escaped with no fault: {_described(piece)}")

    def _check_record(self, piece: TruePiece, earning: Earning) -> None:
        ledger = self._ledger
        entries = ledger.entries_of(piece)
        if self._world.geometry.is_wide:  # where a record's place may fit all of a clump
            entries = [each for each in entries if not _is_a_neighbours(each, earning)]
        if entries:
            # A belt that runs back brings a piece past the fork twice: either record will do.
            rivals = entries if any(each.stretch.miscounted for each in entries) else entries[:1]
            falsehoods = [self._audit.against_piece(entry, piece, earning) for entry in rivals]
            entries[0].is_taken = True
            if (lanes := self._audit.fair_verdicts(entries[0], piece, earning)) is not None:
                self.score.verdicts_checked += 1
                self.score.verdicts_disputed += entries[0].record.earned_lane not in lanes
            if all(falsehoods):
                self._falsify(entries[0], f"{falsehoods[0]}: {_described(piece)}")
        elif not ledger.is_owed_a_record(piece):
            return
        elif ledger.take_from_a_gap(piece):
            self.score.in_gaps += 1
            self.score.untouched_in_gaps += not piece.touched
        else:
            self.score.unrecorded += 1
            self._note(f"neither a record nor a gap: {_described(piece)}")

    def _falsify(self, entry: Entry, falsehood: str | None) -> None:
        if falsehood and not entry.is_false:
            entry.is_false = True
            self.score.false_records += 1
            place = f"{entry.from_mm:.1f} to {entry.to_mm:.1f} mm at {entry.stretch.at_s:.3f} s"
            self._note(f"false record of {place}: {falsehood}: {entry.record}")

    def _note(self, finding: str) -> None:
        if len(self.findings) < FINDINGS_KEPT:
            self.findings.append(finding)

    def _is_settled(self, piece: TruePiece) -> bool:
        return piece.landed_s is not None and piece.landed_s < self._settled_before_s

    def _can_close(self, entry: Entry) -> bool:
        is_old = entry.stretch.at_s < self._settled_before_s
        return is_old and all(map(self._is_settled, entry.near))

    def _forget_old_pieces(self) -> None:
        pieces = self._pieces
        settled = next((n for n, p in enumerate(pieces) if not self._is_settled(p)), len(pieces))
        old = slice(max(0, settled - NEIGHBOURS_KEPT))
        for piece in pieces[old]:
            self._ledger.forget(piece)
            piece.frames.clear()  # each shows a neighbour, and so would keep the whole shift alive
            piece.beside = ()
        del pieces[old]


def _is_a_neighbours(entry: Entry, earning: Earning) -> bool:
    is_placed = not entry.stretch.miscounted
    return is_placed and entry.pictured is not None and earning.is_parted_from(entry.pictured)


def _subject(record: Record) -> tuple[object, ...]:
    place = record.offset_mm, record.length_mm, record.across_mm
    return record.boot, record.sequence, *place, record.centre_px


def _described(piece: TruePiece) -> str:
    return (
        f"piece {piece.number} ({piece.look.class_name or 'foreign'}, {piece.lead_mm:.1f} to "
        f"{piece.trail_mm:.1f} mm, {piece.across_mm:+.1f} across, shifted {piece.shift_mm:+.2f}"
        f"{', touched by a fault' * piece.touched}"
        f"{f', grazed by {piece.grazed_by}' if piece.grazed_by else ''}) "
        f"landed in {piece.lane or 'the default lane'} at {piece.landed_s:.3f} s"
    )
