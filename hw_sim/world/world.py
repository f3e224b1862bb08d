"""The parts of the physical line, joined up."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping
from math import cos, inf, radians, sin
from random import Random

from hw_sim.world.belt import Belt
from hw_sim.world.camera import LineScanCamera, SimulatedCamera
from hw_sim.world.feeder import Feeder
from hw_sim.world.fork import Fork
from hw_sim.world.gates import Gates
from hw_sim.world.geometry import Geometry
from hw_sim.world.pieces import Catalogue, Look, TruePiece, catalogue_without_pixels, clump_of
from hw_sim.world.scatter import ScatterFeeder
from hw_sim.world.timeline import Timeline

# Long enough for the belt to regain its speed, and for sortd to hear that all is well.
AFTERMATH_S = 1.0
DISTURBANCES_KEPT = 100


class World:
    def __init__(
        self,
        geometry: Geometry,
        seed: int = 0,
        catalogue: Catalogue | None = None,
        lanes: Mapping[str, str | None] | None = None,
        reject_lane: str | None = None,
    ) -> None:
        self.geometry, self.seed = geometry, seed
        catalogue = catalogue or catalogue_without_pixels(geometry)
        # Where each true class belongs, and where all else does. None is the end of the belt.
        self.lanes = lanes or {gate.name: gate.name for gate in geometry.gates}
        self.reject_lane = reject_lane
        self.on_laying: Callable[[TruePiece], None] = lambda piece: None
        self.on_landing: Callable[[TruePiece], None] = lambda piece: None
        # The controller tells what belt each of its reports is about: boot, sequence, lead, trail.
        self.on_stretch: Callable[[int, int, float, float], None] = lambda *_: None
        self.fed = 0
        self.first_fed_s = self.last_fed_s = inf
        # By lane, then by true class. None is the default lane, or a foreign object.
        self.bins: defaultdict[str | None, Counter[str | None]] = defaultdict(Counter)
        self._end_mm = geometry.end_mm
        self._shifts, self._skews = self.random_for("shifts"), self.random_for("skews")
        self.disturbed_at_s: deque[float] = deque(maxlen=DISTURBANCES_KEPT)  # when each began
        self._disturbances = 0
        self._calm_from_s = -inf
        self._touched_number = 0
        self.timeline = timeline = Timeline()
        self.advance = timeline.advance
        self.belt = belt = Belt(timeline, geometry, self.random_for("belt"))
        self.fork = Fork(belt.travel, 0.0)
        self.exit_fork = Fork(belt.travel, geometry.exit_fork_mm or inf)
        self.gates = Gates(
            timeline, belt, geometry, self.random_for("valves"), self.lane_of, self._land
        )
        camera = LineScanCamera if geometry.sensor == "line" else SimulatedCamera
        self.camera = camera(timeline, belt, geometry, self.random_for("camera"), self.touch)
        self.feeder = (ScatterFeeder if geometry.is_wide else Feeder)(
            belt, geometry, catalogue, self.random_for("feeder"), self.lay, self.touch
        )

    @property
    def now_s(self) -> float:
        return self.timeline.now_s

    def random_for(self, part: str) -> Random:
        """Each part draws from its own stream, so that a change in one leaves the others alone."""
        return Random(f"{self.seed}/{part}")

    def lane_of(self, piece: TruePiece) -> str | None:
        """Where it belongs, by its true class."""
        return self.lanes.get(piece.look.class_name or "", self.reject_lane)

    def lay(
        self, look: Look, lead_mm: float, across_mm: float = 0.0, hole_mm: float = 0.0
    ) -> TruePiece:
        """Puts a piece on the belt, short of the fork, with its front behind every other's."""
        self.fed += 1
        width_mm, skew_deg = look.width_mm or look.length_mm, self.geometry.skew_deg
        skew_deg *= self._skews.uniform(-1, 1)
        piece = TruePiece(
            self.fed,
            look,
            look.length_mm * cos(radians(skew_deg)) + width_mm * abs(sin(radians(skew_deg))),
            width_mm,
            lead_mm,
            across_mm,
            shift_mm=self.geometry.shift_mm * self._shifts.uniform(-1, 1),
            skew_deg=skew_deg,
            touched=self.disturbed or self.fed == self._touched_number,
            fed_s=self.now_s,
        )
        self.belt.pieces.add(piece)
        if self.geometry.is_wide:
            piece.shift_across_mm = self.geometry.shift_mm * self._shifts.uniform(-1, 1)
        else:
            self.fork.expect(piece, hole_mm=hole_mm)
        if (exit_fork_mm := self.geometry.exit_fork_mm) is not None:
            nearly_mm = lead_mm + piece.shift_mm + exit_fork_mm - 0.01
            self.belt.travel.at(nearly_mm, self._near_exit_fork, piece)
        self.belt.travel.at(piece.centre_mm + self._end_mm, self._at_the_end, piece)
        self.first_fed_s, self.last_fed_s = min(self.first_fed_s, self.now_s), self.now_s
        self.on_laying(piece)
        return piece

    def clear_belt(self) -> None:
        """Takes every piece off by hand. They reach no bin."""
        while self.belt.pieces:
            piece = self.belt.pieces.pop()
            piece.landed_s, piece.touched = self.now_s, True
            self.fork.shade(piece, False)
            self.exit_fork.shade(piece, False)

    @property
    def disturbed(self) -> bool:
        return self._disturbances > 0 or self.now_s < self._calm_from_s

    def disturb(self) -> None:
        """Marks as touched the pieces short of the last gate, and all fed until after `calm`."""
        self._disturbances += 1
        self.disturbed_at_s.append(self.now_s)
        passed_mm = self.belt.travel.value - self.geometry.past_gates_mm
        for piece in self.belt.pieces_over(passed_mm, inf):
            piece.touched = True

    def calm(self) -> None:
        self._disturbances -= 1
        self._calm_from_s = self.now_s + AFTERMATH_S

    def touch(self, piece: TruePiece) -> None:
        """Marks a piece and its neighbours: in single file, the one before and the one after."""
        if self.geometry.is_wide:
            for each in clump_of(piece):
                each.touched = True
            return
        self._touched_number = max(self._touched_number, piece.number + 1)
        for each in self.belt.pieces:
            each.touched |= abs(each.number - piece.number) <= 1

    def _near_exit_fork(self, piece: TruePiece) -> None:
        if self._is_on_the_belt(piece):
            self.exit_fork.expect(piece, piece.shift_mm)

    def _at_the_end(self, piece: TruePiece) -> None:
        if self._is_on_the_belt(piece):
            self._land(piece, None)

    def _is_on_the_belt(self, piece: TruePiece) -> bool:
        if piece.landed_s is None:
            self.gates.keep_up()
        return piece.landed_s is None

    def _land(self, piece: TruePiece, lane: str | None) -> None:
        piece.landed_s, piece.lane = self.now_s, lane
        self.belt.pieces.take(piece)
        self.bins[lane][piece.look.class_name] += 1
        self.on_landing(piece)
