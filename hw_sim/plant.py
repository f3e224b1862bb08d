"""A world, its controller, its faults and its referee: all that virtual time needs."""

from collections.abc import Mapping

from hw_sim.controller.asking import AskingController
from hw_sim.controller.commanded import CommandedController
from hw_sim.controller.core import Controller
from hw_sim.faults import Injector
from hw_sim.referee.referee import Referee
from hw_sim.world.geometry import Geometry
from hw_sim.world.pieces import Catalogue
from hw_sim.world.world import World


class Plant:
    def __init__(
        self,
        geometry: Geometry,
        seed: int = 0,
        catalogue: Catalogue | None = None,
        lanes: Mapping[str, str | None] | None = None,
        reject_lane: str | None = None,
    ) -> None:
        """`lanes` is where each true class belongs: a gate, or None for the end of the belt."""
        self.world = World(geometry, seed, catalogue, lanes, reject_lane)
        asks = geometry.link == "modbus-result"
        self.controller: Controller = (AskingController if asks else CommandedController)(
            self.world
        )
        self.faults = Injector(self.controller)
        self.referee = Referee(self.world)
