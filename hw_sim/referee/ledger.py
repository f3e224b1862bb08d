"""Finds which true pieces each of sortd's records is about."""

from bisect import bisect
from collections import defaultdict, deque
from dataclasses import dataclass, field, replace
from math import hypot, inf

from hw_sim.referee.claims import Record
from hw_sim.world.belt import Row
from hw_sim.world.pieces import Exposure, Shown, TruePiece, clump_of
from hw_sim.world.world import World

STRETCHES_KEPT = 60_000  # fewer than there are sequence numbers
GAPS_KEPT = 1000
RECORDING_S = 1.0  # for a record to reach the disk
# How far a record's place may be out, beyond what a scan blurs: counts and pixels are finite.
SLACK_MM = 1.0


@dataclass(frozen=True, slots=True)
class TrueStretch:
    """The belt that one of the controller's reports was about."""

    lead_mm: float
    trail_mm: float
    at_s: float
    disturbed: bool  # by any lasting fault
    miscounted: bool  # the count stood or ran back within it, so a record's place means little


@dataclass(slots=True, eq=False)
class Entry:
    """A record, placed on the true belt."""

    record: Record
    stretch: TrueStretch
    from_mm: float
    to_mm: float
    near: list[TruePiece] = field(default_factory=list)
    frame: Exposure | None = None  # of its verdict, and
    pictured: TruePiece | None = None  # the piece that its verdict points at there
    is_taken: bool = False  # it is some piece's record
    is_false: bool = False

    def overlap_mm(self, piece: TruePiece) -> float:
        return min(self.to_mm, piece.trail_mm) - max(self.from_mm, piece.lead_mm)

    def centres_apart_mm(self, piece: TruePiece) -> float:
        along_mm = (self.from_mm + self.to_mm) / 2 - piece.centre_mm
        return hypot(along_mm, (self.record.across_mm or 0.0) - piece.across_mm)

    def misfit_mm(self, piece: TruePiece) -> float:
        """The ends count too, since the middle of a clump may be nearest to a piece beside it."""
        ends_mm = abs(self.from_mm - piece.lead_mm) + abs(self.to_mm - piece.trail_mm)
        return self.centres_apart_mm(piece) + ends_mm

    @property
    def points_at_a_piece(self) -> bool:
        return self.record.centre_px is not None or self.record.earned_lane is not None


@dataclass(slots=True)
class ShownGap:
    at_s: float
    pieces: int  # not yet accounted for


class Ledger:
    def __init__(self, world: World, pieces: Row) -> None:
        self._world, self._pieces = world, pieces
        # A PLC that asks for lanes tells sortd neither its boot nor where a piece lies.
        self.plc_tracks = world.geometry.link == "modbus-result"
        self._slack_mm = SLACK_MM + world.geometry.scan_mm
        self._stretches: dict[tuple[int, int], TrueStretch] = {}
        self._stretch_keys: deque[tuple[int, int]] = deque()
        self._entries: defaultdict[TruePiece, list[Entry]] = defaultdict(list)
        self._gaps: deque[ShownGap] = deque(maxlen=GAPS_KEPT)
        self._asked: set[TruePiece] = set()
        self._recorded_s = deque([-inf], maxlen=STRETCHES_KEPT)  # when those with records passed

    def add_stretch(self, boot: int, sequence: int, lead_mm: float, trail_mm: float) -> None:
        key, world = self._key(boot, sequence), self._world
        if key not in self._stretches:
            self._stretch_keys.append(key)
        miscounted = min(lead_mm, trail_mm) <= world.belt.misled_to_mm + SLACK_MM
        self._stretches[key] = TrueStretch(
            lead_mm, trail_mm, world.now_s, world.disturbed, miscounted
        )
        if len(self._stretch_keys) > STRETCHES_KEPT:
            del self._stretches[self._stretch_keys.popleft()]
        if self.plc_tracks:
            self._asked.update(self._pieces.over(lead_mm + SLACK_MM, trail_mm - SLACK_MM))

    def add_gap(self, pieces: int | None) -> None:
        self._gaps.append(ShownGap(self._world.now_s, pieces or 0))

    def enter(self, record: Record) -> Entry | None:
        """None if the controller never reported the record's pulse."""
        stretch = self._stretches.get(self._key(record.boot, record.sequence))
        if stretch is None:
            return None
        from_mm, to_mm = stretch.lead_mm, stretch.trail_mm
        if record.length_mm is not None and not self.plc_tracks:
            from_mm += record.offset_mm
            to_mm = from_mm + record.length_mm
        stretch = self._extended(stretch, to_mm)
        entry = Entry(record, stretch, from_mm, to_mm)
        if stretch.miscounted:
            from_mm = min(from_mm, stretch.lead_mm, stretch.trail_mm)
            to_mm = max(to_mm, stretch.lead_mm, stretch.trail_mm)
        entry.near = self._pieces.over(from_mm - self._slack_mm, to_mm + self._slack_mm)
        if self._world.geometry.is_wide:
            self._find_across(entry)
            if stretch.at_s > self._recorded_s[-1]:
                self._recorded_s.append(stretch.at_s)
        elif entry.points_at_a_piece:
            self._find_pictured(entry)
        for piece in entry.near:
            self._entries[piece].append(entry)
        return entry

    def entries_of(self, piece: TruePiece) -> list[Entry]:
        """The records that could be its own, the likeliest first."""
        near = self._entries.get(piece, [])
        if pictured := [entry for entry in near if entry.pictured is piece]:
            return pictured
        fitting = [entry for entry in near if self._spans(entry, piece)]
        if self._world.geometry.is_wide:  # where a whole clump may lie abreast
            return sorted(fitting, key=lambda entry: entry.centres_apart_mm(piece))
        return sorted(fitting, key=lambda entry: -entry.overlap_mm(piece))

    def is_owed_a_record(self, piece: TruePiece) -> bool:
        """sortd cannot know of a piece that a tracking PLC let by without asking."""
        return not self.plc_tracks or piece in self._asked

    def take_from_a_gap(self, piece: TruePiece) -> bool:
        """Whether a gap accounts for it. After a fault, sortd may not know how many went by."""
        world = self._world
        # Records come in order, so one can wait for a piece that rides the whole belt.
        due_s = (piece.landed_s or 0) + world.geometry.end_mm / world.geometry.speed_mm_per_s
        met_a_fault = piece.touched or any(
            piece.fed_s <= at_s <= due_s + RECORDING_S for at_s in world.disturbed_at_s
        )
        for gap in self._gaps:
            if gap.at_s >= piece.fed_s and (met_a_fault or gap.pieces > 0):
                gap.pieces -= not met_a_fault
                return True
        if not world.geometry.is_wide:
            return False
        # With no fork nothing counts them, and one gap stands for all between two records.
        since_s = self._recorded_s[max(0, bisect(self._recorded_s, piece.fed_s) - 1)]
        return any(since_s <= gap.at_s <= due_s + RECORDING_S for gap in self._gaps)

    def forget(self, piece: TruePiece) -> None:
        self._entries.pop(piece, None)
        self._asked.discard(piece)

    def _extended(self, stretch: TrueStretch, to_mm: float) -> TrueStretch:
        """A slab's record runs on over later stretches, and a fault may have begun in those."""
        world = self._world
        if not world.geometry.joins_pictures or to_mm <= stretch.trail_mm:
            return stretch
        until_s = stretch.at_s + (to_mm - stretch.trail_mm) / world.geometry.speed_mm_per_s
        if not any(stretch.at_s <= at_s <= until_s for at_s in world.disturbed_at_s):
            return stretch
        miscounted = stretch.lead_mm <= world.belt.misled_to_mm
        return replace(stretch, disturbed=True, miscounted=miscounted)

    def _key(self, boot: int, sequence: int) -> tuple[int, int]:
        return 0 if self.plc_tracks else boot, sequence

    def _spans(self, entry: Entry, piece: TruePiece) -> bool:
        if entry.stretch.miscounted:
            return piece in entry.near
        if self.plc_tracks:  # its shadow may be any part of a piece
            return entry.overlap_mm(piece) > 0
        # A record whose verdict is of another piece speaks for this one only if it truly holds it.
        slack_mm = self._slack_mm if entry.pictured in (None, piece) else SLACK_MM
        return entry.from_mm - slack_mm <= piece.centre_mm <= entry.to_mm + slack_mm

    def _find_across(self, entry: Entry) -> None:
        """Of all that lie abreast on a wide belt, keeps the clump at the record's centre."""
        if (across_mm := entry.record.across_mm) is None:
            entry.near = []
            return
        piece = min(
            (e for e in entry.near if abs(e.across_mm - across_mm) < e.width_mm / 2 + SLACK_MM),
            key=entry.misfit_mm,
            default=None,
        )
        entry.near = list(clump_of(piece)) if piece and piece.beside else [piece] if piece else []
        if piece:
            entry.pictured, entry.frame = piece, _first_frame_of(piece)

    def _find_pictured(self, entry: Entry) -> None:
        """Leaves `pictured` None if the verdict is of a piece that lies somewhere else."""
        record, geometry = entry.record, self._world.geometry
        if geometry.joins_pictures:
            # No one frame holds a slab, so only the record's place says which it is.
            entry.pictured = max(entry.near, key=entry.overlap_mm, default=None)
            entry.frame = _first_frame_of(entry.pictured) if entry.pictured else None
            return
        frames = (frame for piece in entry.near for frame in piece.frames)
        entry.frame = next((f for f in frames if f.timestamp_ns == record.timestamp_ns), None)
        if entry.frame is None:
            return
        along_mm, across_mm = geometry.place_of(*record.centre_px) if record.centre_px else (0, 0)

        def remoteness(shown: Shown) -> tuple[float, float]:
            along, across = abs(along_mm - shown.along_mm), abs(across_mm - shown.across_mm)
            outside = max(along - shown.piece.length_mm / 2, across - shown.piece.width_mm / 2, 0)
            return outside, hypot(along, across)

        piece = min(entry.frame.shown, key=remoteness).piece
        if self.plc_tracks and not self._spans(entry, piece):
            # The shadow may be the far end of an unparted pair.
            piece = next((each for each in entry.near if _abut(each, piece)), piece)
        # A doubtful outline may be any part of its piece, as when the frame cuts it.
        least_mm = inf if record.earned_lane else -self._slack_mm
        if self._spans(entry, piece) or entry.overlap_mm(piece) > least_mm:
            entry.pictured = piece


def _first_frame_of(piece: TruePiece) -> Exposure | None:
    return next((frame for frame in piece.frames if frame.delivered_s is not None), None)


def _abut(one: TruePiece, other: TruePiece) -> bool:
    return one.lead_mm == other.trail_mm or other.lead_mm == one.trail_mm
