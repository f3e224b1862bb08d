"""What the tracker asks of a lookout, and what it gives one to work with."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sortd.model.alarms import AlarmSink
from sortd.model.reasons import Reason
from sortd.model.strips import FramePlaced, JudgedBelt, NewStrip
from sortd.settings.line import Line
from sortd.tracking.belt_map import BeltMap
from sortd.tracking.belt_motion import BeltMotion
from sortd.tracking.gates.client import Pulsing
from sortd.tracking.pairing import Pairing
from sortd.tracking.piece import Piece, Shadow
from sortd.tracking.strip_placer import StripPlacer
from sortd.tracking.tracker import Orders


@dataclass(frozen=True)
class Surroundings:
    """The tracker's parts that a lookout works with."""

    line: Line
    belt: BeltMotion
    belt_map: BeltMap
    pairing: Pairing
    alarms: AlarmSink
    counters: Counter[str]
    to_record: Callable[[Shadow], None]  # in the order that its pieces are to be recorded
    to_vision: Callable[[FramePlaced | NewStrip], None]

    def new_placer(self, most_drift_mm: float) -> StripPlacer:
        return StripPlacer(self.line, self.belt, self.counters, self.to_vision, most_drift_mm)


class Lookout(ABC):
    """It puts what it learns on the map, and keeps the belt's watched length up to date."""

    sightings = 0  # rises with each sign of a piece

    @property
    def is_watching(self) -> bool:
        return True

    @abstractmethod
    def change_picturing(self, strip_view_mm: float | None) -> Pulsing | None:
        """Says how the camera is now to be pulsed: None for once at each piece."""

    @abstractmethod
    def take(self, stretch: Shadow) -> None: ...

    @abstractmethod
    def lose_stretches(self, following: Shadow | None = None) -> None:
        """Some were never reported: those before `following`, or any number from now."""

    @abstractmethod
    def on_reply(self, orders: Orders) -> None:
        """Its stretches have all been taken."""

    @abstractmethod
    def on_judged(self, judged: JudgedBelt) -> None: ...

    @abstractmethod
    def pieces(self, decided_to_mm: float, now_s: float) -> Iterator[Piece]:
        """The newly judged. Whatever lies before that place can wait for a picture no longer."""

    @abstractmethod
    def start_epoch(self, reason: Reason) -> Iterator[Piece]:
        """Gives up on all that is not yet judged."""
