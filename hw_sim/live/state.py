"""The simulated line as JSON, for the technician's page."""

import math
from collections import defaultdict
from dataclasses import asdict
from typing import Any

from hw_sim.faults import FAULTS
from hw_sim.live.line import LiveLine
from hw_sim.world.world import World


def bins(world: World) -> dict[str, dict[str, int]]:
    lanes = [*(gate.name for gate in world.geometry.gates), None]
    return {
        lane or "default": {name or "other": n for name, n in world.bins[lane].most_common()}
        for lane in lanes
    }


def state(line: LiveLine) -> dict[str, Any]:
    world, controller = line.world, line.plant.controller
    geometry, belt, feeder = world.geometry, world.belt, world.feeder
    supply: dict[str, dict[str | None, None]] = defaultdict(dict)
    for look in feeder.catalogue.good:
        supply[look.family][look.class_name] = None
    return {
        "time_s": world.now_s,
        "machine": line.machine.name,
        "product": line.machine.product,
        "link": geometry.link,
        "belt": {
            "travel_mm": belt.travel.value,
            "speed_mm_per_s": belt.travel.rate,
            "set_speed_mm_per_s": belt.set_speed_mm_per_s,
            "max_speed_mm_per_s": geometry.max_speed_mm_per_s,
            "feeder_mm": geometry.feeder_mm,
            "camera_mm": geometry.camera_mm,
            "view_across_mm": geometry.view_across_mm,
            "exit_fork_mm": geometry.exit_fork_mm,
            "end_mm": geometry.end_mm,
            "fork_blocked": None if geometry.is_wide else world.fork.blocked,
        },
        "pieces": [
            {
                "number": piece.number,
                "centre_mm": belt.travel.value - piece.centre_mm,
                "length_mm": piece.length_mm,
                "width_mm": piece.width_mm,
                "across_mm": piece.across_mm,
                "class": piece.look.class_name,
                "colour": line.supply.stock.swatches[piece.look.picture],
            }
            for piece in belt.pieces
        ],
        "gates": [
            {
                "name": gate.name,
                "kind": gate.kind,
                "distance_mm": gate.distance_mm,
                "width_mm": gate.width_mm,
                "nozzles": gate.nozzles,
                "first_nozzle_mm": gate.first_nozzle_mm,
                "last_nozzle_mm": gate.last_nozzle_mm,
                "open": any(valve.is_open for valve in bank),
                "open_nozzles": [nozzle for nozzle, valve in enumerate(bank) if valve.is_open],
                "firings": sum(valve.firings for valve in bank),
                "knocked": line.knocked[gate.name],
            }
            for gate, bank in zip(geometry.gates, world.gates.banks, strict=True)
        ],
        "bins": bins(world),
        "feeder": {
            "running": feeder.running,
            "fed": world.fed,
            "rate_per_s": belt.set_speed_mm_per_s / feeder.pitch_mm,
            "remaining": None if math.isinf(feeder.remaining) else feeder.remaining,
            "classes": line.hopper[0],
            "family": line.hopper[1],
        },
        "supply": {family: list(classes) for family, classes in supply.items()},
        "registers": {
            "written": asdict(controller.written) if controller.written else {},
            "read": asdict(controller.read()),
        },
        "faults": [
            {
                "name": name,
                "group": fault.group,
                "description": fault.description,
                "active": name in line.plant.faults.active,
                "available": line.can_inject(name),
            }
            for name, fault in FAULTS.items()
        ],
        "score": line.plant.referee.score.as_dict(),
        "sortd_url": f"http://127.0.0.1:{port}" if (port := line.scenario.sortd_port) else None,
    }
