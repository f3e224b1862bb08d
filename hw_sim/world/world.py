"""The parts of the physical line, joined up."""

from collections import Counter, defaultdict
from collections.abc import Callable
from math import inf
from random import Random

from hw_sim.world.belt import Belt
from hw_sim.world.camera import SimulatedCamera
from hw_sim.world.feeder import Feeder
from hw_sim.world.fork import Fork
from hw_sim.world.gates import Gates
from hw_sim.world.geometry import Geometry
from hw_sim.world.pieces import Catalogue, Look, TruePiece, catalogue_without_pixels
from hw_sim.world.timeline import Timeline

AFTERMATH_S = 2.0


class World:
    def __init__(
        self, geometry: Geometry, seed: int = 0, catalogue: Catalogue | None = None
    ) -> None:
        self.geometry, self.seed = geometry, seed
        catalogue = catalogue or catalogue_without_pixels(geometry)
        self.on_landing: Callable[[TruePiece], None] = lambda piece: None
        self.fed = 0
        self.first_fed_s = self.last_fed_s = inf
        # By lane, then by true class. None is the default lane, or anything but a good piece.
        self.bins: defaultdict[str | None, Counter[str | None]] = defaultdict(Counter)
        self._exit_fork_mm = geometry.exit_fork_mm
        self._disturbances = 0
        self._calm_from_s = -inf
        self._touched_number = 0
        self.timeline = timeline = Timeline()
        self.advance = timeline.advance
        self.belt = belt = Belt(timeline, geometry, self.random_for("belt"))
        self.fork = Fork(belt.travel, 0.0)
        self.exit_fork = Fork(belt.travel, geometry.exit_fork_mm)
        self.gates = Gates(timeline, belt, geometry.gates, self._land)
        self.camera = SimulatedCamera(
            timeline, belt, geometry, catalogue.empty, self.random_for("camera"), self.touch
        )
        self.feeder = Feeder(
            belt, geometry, catalogue, self.random_for("feeder"), self.lay, self.touch
        )

    @property
    def now_s(self) -> float:
        return self.timeline.now_s

    def random_for(self, part: str) -> Random:
        """Each part draws from its own stream, so that a change in one leaves the others alone."""
        return Random(f"{self.seed}/{part}")

    def lay(self, look: Look, length_mm: float, lead_mm: float, hole_mm: float = 0.0) -> TruePiece:
        """Puts a piece on the belt, behind every other and short of the fork."""
        self.fed += 1
        touched = self.disturbed or self.fed == self._touched_number
        piece = TruePiece(self.fed, look, length_mm, lead_mm, touched)
        self.belt.pieces.append(piece)
        self.fork.expect(piece, hole_mm)
        self.belt.travel.at(lead_mm + self._exit_fork_mm - 0.01, self._near_exit_fork, piece)
        self.first_fed_s, self.last_fed_s = min(self.first_fed_s, self.now_s), self.now_s
        return piece

    def clear_belt(self) -> None:
        """Takes every piece off by hand. They reach no bin."""
        while self.belt.pieces:
            piece = self.belt.pieces.pop()
            piece.landed_s = self.now_s
            self.fork.shade(piece, False)
            self.exit_fork.shade(piece, False)

    @property
    def disturbed(self) -> bool:
        return self._disturbances > 0 or self.now_s < self._calm_from_s

    def disturb(self) -> None:
        """Marks as touched the pieces short of the last gate, and all fed until after `calm`."""
        self._disturbances += 1
        passed_mm = self.belt.travel.value - self.geometry.gates[-1].distance_mm
        for piece in self.belt.pieces_over(passed_mm, inf):
            piece.touched = True

    def calm(self) -> None:
        self._disturbances -= 1
        self._calm_from_s = self.now_s + AFTERMATH_S

    def touch(self, piece: TruePiece) -> None:
        """Marks a piece and its two neighbours."""
        self._touched_number = max(self._touched_number, piece.number + 1)
        for each in self.belt.pieces:
            each.touched |= abs(each.number - piece.number) <= 1

    def _near_exit_fork(self, piece: TruePiece) -> None:
        self.gates.sweep()
        if piece.landed_s is None:
            self.exit_fork.expect(piece)
            self.belt.travel.at(piece.centre_mm + self.geometry.end_mm, self._land, piece, None)

    def _land(self, piece: TruePiece, lane: str | None) -> None:
        if piece.landed_s is None:
            piece.landed_s, piece.lane = self.now_s, lane
            self.belt.remove(piece)
            self.bins[lane][piece.look.class_name] += 1
            self.on_landing(piece)
