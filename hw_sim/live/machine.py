"""Which machine a scenario runs on, and its true geometry."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

from hw_sim import commands
from hw_sim.camera.features import Quirks
from hw_sim.errors import BadInput
from hw_sim.faults import FAULTS, Fault
from hw_sim.links.options import LinkOptions
from hw_sim.live import own_line
from hw_sim.pictures.parquet import FIVE_MEGAPIXELS
from hw_sim.pictures.scene import VGA
from hw_sim.scenario import ControllerSetup, Scenario
from hw_sim.supply.holdout import class_names
from hw_sim.world.geometry import MAX_GATES, Geometry
from hw_sim.world.machines import cell, fastest, parquet, wide_belt, workshop

NAMED: dict[str, Callable[[], Geometry]] = {
    "workshop": workshop,
    "cell": cell,
    "parquet": parquet,
    "wide-belt": wide_belt,
}
MOSAIC = "BayerRG8"
SINGLE_FILE_KEYS = {"regular", "sensors", "encoder"}
MOST_COVERED = 0.3  # of a wide belt, by squares as long as its pieces

# For `fastest`.
USUAL_RATES_PER_S = {"modbus-tcp": 50.0, "modbus-rtu": 15.0, "serial": 20.0, "modbus-result": 10.0}
SLAB_RATE_PER_S = 5.0
USUAL_GATES = 6
NUGGET_VIEW_ACROSS_MM, SLAB_VIEW_MM = 28.8, 256.0
LONGEST_MM = {"nugget": 12.0, "slab": 220.0}


@dataclass(frozen=True)
class Machine:
    name: str  # with whatever the scenario changed
    product: str
    geometry: Geometry
    controller: ControllerSetup
    quirks: Quirks
    line_keys: dict[str, Any] = field(default_factory=dict)  # for the line file that is written

    @property
    def link_options(self) -> LinkOptions:
        return LinkOptions(**self.controller.model_dump(), scan_s=self.geometry.scan_s)


def with_a_machine(scenario: Scenario, faults: Collection[str] = ()) -> tuple[Scenario, str | None]:
    """The demo's choice, where none was made: the product's own machine, or else `fastest`."""
    if scenario.machine or scenario.line_file:
        return scenario, None
    needs_a_bank = any(not each.applies_to(cell()) for each in _wanted_faults(scenario, faults))
    if scenario.recording or needs_a_bank:
        return scenario.model_copy(update={"machine": "wide-belt"}), None
    wants_strips = scenario.product == "slab" or scenario.flawed or scenario.sensor == "line"
    usual_name = "parquet" if wants_strips else "workshop"
    usual = NAMED[usual_name]()
    ruled_out = _changes(scenario, usual)
    if (scenario.rate_per_s or 0) > round(usual.rate_per_s, 6):
        ruled_out.append(f"more than {usual.rate_per_s:.2g} pieces a second")
    if scenario.photos and len(class_names(scenario.photos)) > len(usual.gates):
        ruled_out.append(f"more than {len(usual.gates)} classes")
    if scenario.camera.trigger != "hardware":
        ruled_out.append("a software trigger")
    ruled_out += [] if usual.sensors else _needing_sensors(scenario, faults)
    name = "fastest" if ruled_out else usual_name
    note = (
        f"The {usual_name} machine cannot honour {', '.join(ruled_out)}, so this runs on `fastest`:"
        " a line that is built to suit, and cannot be bought."
    )
    return scenario.model_copy(update={"machine": name}), note if ruled_out else None


async def build_machine(scenario: Scenario, faults: Collection[str] = ()) -> Machine:
    """A scenario that names no machine gets `fastest`."""
    if scenario.machine and scenario.line_file:
        raise BadInput("both a machine and a line file are named", "Give one of the two.")
    given = scenario.product if "product" in scenario.model_fields_set else None
    quirks = scenario.camera.quirks
    if scenario.line_file:
        settings = await commands.line_settings(scenario.line_file)
        product = given or own_line.product_of(settings)
        machine = Machine(
            str(scenario.line_file),
            product,
            own_line.geometry_of(settings, product, scenario.frame, scenario.line_file),
            own_line.controller_of(settings),
            quirks,
            own_line.kept_keys(settings),
        )
    elif scenario.machine in NAMED:
        slabs = scenario.machine == "parquet"
        geometry = NAMED[scenario.machine]()
        if scenario.sensor and geometry.joins_pictures:
            geometry = (parquet if slabs else wide_belt)(sensor=scenario.sensor)
        product, (width, height) = "slab" if slabs else "nugget", geometry.frame_px
        if given not in (None, product) or scenario.frame:
            raise BadInput(
                f"{scenario.machine} takes only {product}s, in frames of {width}×{height}",
                "Leave the machine out, or name `fastest`.",
            )
        if slabs and geometry.sensor == "area" and quirks.pixel_formats == Quirks().pixel_formats:
            quirks = replace(quirks, pixel_formats=(MOSAIC,))
        machine = Machine(scenario.machine, product, geometry, _usual_controller(geometry), quirks)
    else:
        geometry = _measured(_fastest(scenario), scenario)
        machine = Machine("fastest", scenario.product, geometry, scenario.controller, quirks)
    _check_it_suits(machine, scenario, faults)
    if machine.name == "fastest":
        return machine
    if machine.geometry.is_wide and quirks.pixel_formats == Quirks().pixel_formats:
        machine = replace(machine, quirks=replace(quirks, pixel_formats=("RGB8",)))
    machine = _changed(machine, scenario)
    if (needy := _needing_sensors(scenario, faults)) and not machine.geometry.sensors:
        raise BadInput(
            f"{machine.name} has no gate feedback or exit fork to detect {needy[0]} with",
            "Use `--machine cell`.",
        )
    return machine


def _check_it_suits(machine: Machine, scenario: Scenario, faults: Collection[str]) -> None:
    name, geometry = machine.name, machine.geometry
    if scenario.sensor == "line" and geometry.sensor != "line":
        raise BadInput(f"{name} has no line-scan camera", "Use `--machine parquet` or `wide-belt`.")
    if scenario.recording and not geometry.is_wide:
        raise BadInput(f"{name} cannot play a recording", "Use `--machine wide-belt`.")
    if scenario.recording and not scenario.photos:
        raise BadInput("a recording needs a recipe", "Add --photos, with pieces of the same size.")
    for fault in _wanted_faults(scenario, faults):
        if not fault.applies_to(geometry):
            other = "cell" if fault.applies_to(cell()) else "wide-belt"
            raise BadInput(f"{fault.name} needs {fault.needs}", f"Use `--machine {other}`.")
    if geometry.is_wide and (cannot := {*_changes(scenario, geometry)} & SINGLE_FILE_KEYS):
        raise BadInput(
            f"a wide belt cannot have other {', '.join(sorted(cannot))}", "Leave it out."
        )


def _wanted_faults(scenario: Scenario, faults: Collection[str]) -> list[Fault]:
    return [FAULTS[n] for n in dict.fromkeys([*faults, *(each.name for each in scenario.faults)])]


def _needing_sensors(scenario: Scenario, faults: Collection[str]) -> list[str]:
    return [fault.name for fault in _wanted_faults(scenario, faults) if fault.only_detected]


def _usual_controller(geometry: Geometry) -> ControllerSetup:
    return ControllerSetup(baud=geometry.baud) if geometry.baud else ControllerSetup()


def _changes(scenario: Scenario, geometry: Geometry) -> list[str]:
    """The scenario's keys that ask for something other than this machine."""
    figures = {
        "link": geometry.link,
        "scan_ms": geometry.scan_s * 1e3,
        "stamps": geometry.stamps,
        "encoder": geometry.encoder,
        "sensors": geometry.sensors,
        "regular": geometry.spacing == "even",
        "speed_variation": geometry.speed_variation,
        "gates": len(geometry.gates),
        "frame": geometry.frame_px,
        "geometry": Scenario().geometry,
    }
    given = {key: getattr(scenario, key) for key in scenario.model_fields_set}
    changes = [key for key in figures if given.get(key) not in (None, figures[key])]
    wiring = scenario.controller.model_dump(exclude_unset=True, exclude={"device"})
    if geometry.link == "serial" and wiring not in ({}, {"baud": geometry.baud}):
        changes.append("controller")
    return changes


def _changed(machine: Machine, scenario: Scenario) -> Machine:
    geometry = machine.geometry
    changes = _changes(scenario, geometry)
    figures: dict[str, Any] = {
        key: getattr(scenario, key)
        for key in ("link", "stamps", "encoder", "speed_variation")
        if key in changes
    }
    gates = geometry.gates[: scenario.gates]
    if len(gates) < (scenario.gates or 0):
        raise BadInput(f"{machine.name} has only {len(gates)} gates", "Name `fastest` instead.")
    if "scan_ms" in changes:
        figures["scan_s"] = scenario.scan_ms / 1e3
    if "regular" in changes:
        figures |= {"spacing": "even", "touching_share": 0.0}
    if "sensors" in changes:
        gates = tuple(replace(gate, feedback=scenario.sensors) for gate in gates)
        exit_fork_mm = geometry.past_gates_mm + 3 * geometry.longest_piece_mm
        figures["exit_fork_mm"] = exit_fork_mm if scenario.sensors else None
    if "speed_variation" in changes:
        top_mm_per_s = (1 + scenario.speed_variation) * geometry.speed_mm_per_s
        figures["max_speed_mm_per_s"] = max(geometry.max_speed_mm_per_s, top_mm_per_s)
    geometry = _measured(replace(geometry, gates=gates, **figures), scenario)
    if scenario.rate_per_s:
        geometry = _fed_at(geometry, scenario.rate_per_s, machine.name)
    wiring = scenario.controller.model_dump(exclude_unset=True)
    return replace(
        machine,
        name=f"{machine.name} with other {', '.join(changes)}" if changes else machine.name,
        geometry=geometry,
        controller=machine.controller.model_copy(update=wiring),
    )


def _fed_at(geometry: Geometry, rate_per_s: float, name: str) -> Geometry:
    mean_mm = (geometry.shortest_piece_mm + geometry.longest_piece_mm) / 2
    room_mm = geometry.longest_piece_mm if geometry.spacing == "even" else mean_mm
    most_per_s = geometry.speed_mm_per_s / (room_mm + 1)
    if geometry.is_wide:
        most_per_s = MOST_COVERED * geometry.speed_mm_per_s * geometry.view_across_mm / mean_mm**2
    if rate_per_s > most_per_s:
        raise BadInput(
            f"the belt of {name} has room for {round(most_per_s, 1):g} pieces a second at most",
            "Lower the rate, or use `--machine fastest`.",
        )
    return geometry.fed_at(rate_per_s)


def _fastest(scenario: Scenario) -> Geometry:
    slabs = scenario.product == "slab"
    width, height = scenario.frame or (FIVE_MEGAPIXELS if slabs else VGA)
    usual_scale = SLAB_VIEW_MM / width if slabs else NUGGET_VIEW_ACROSS_MM / min(width, height)
    mm_per_pixel = scenario.geometry.mm_per_pixel or round(usual_scale, 4)
    usual_per_s = SLAB_RATE_PER_S if slabs else USUAL_RATES_PER_S[scenario.link]
    if scenario.scan_ms:
        usual_per_s = min(usual_per_s, 100 / scenario.scan_ms)
    classes = len(class_names(scenario.photos)) if scenario.photos else USUAL_GATES
    return fastest(
        scenario.rate_per_s or usual_per_s,
        product=scenario.product,
        gates=scenario.gates or min(classes, MAX_GATES),
        link=scenario.link,
        longest_piece_mm=round(LONGEST_MM[scenario.product] * mm_per_pixel / usual_scale, 1),
        mm_per_pixel=mm_per_pixel,
        frame_width_px=width,
        frame_height_px=height,
        scan_s=scenario.scan_ms / 1e3,
        stamps=scenario.stamps,
        regular=scenario.regular,
        speed_variation=scenario.speed_variation,
        encoder=scenario.encoder,
        sensors=scenario.sensors,
    )


def _measured(usual: Geometry, scenario: Scenario) -> Geometry:
    """With the scenario's own `geometry`."""
    changes = scenario.geometry.model_dump(exclude_none=True)
    by_gate = changes.pop("gates")
    gates = tuple(replace(gate, **by_gate.pop(gate.name, {})) for gate in usual.gates)
    if by_gate:
        raise BadInput(
            f'geometry.gates: this line has no gate "{next(iter(by_gate))}"',
            f"Its gates are {', '.join(gate.name for gate in gates)}.",
        )
    if speed := changes.get("speed_mm_per_s"):
        scale = speed / usual.speed_mm_per_s
        changes["pitch_mm"] = usual.pitch_mm * scale
        changes.setdefault("max_speed_mm_per_s", usual.max_speed_mm_per_s * scale)
    if mm_per_pixel := changes.get("mm_per_pixel"):
        scale = mm_per_pixel / usual.mm_per_pixel
        changes |= {
            "view_mm": usual.view_mm * scale,
            "view_across_mm": usual.view_across_mm * scale,
        }
    geometry = replace(usual, gates=gates, **changes)
    if usual.exit_fork_mm is None:
        return geometry
    moved_mm = geometry.past_gates_mm - usual.past_gates_mm
    return replace(geometry, exit_fork_mm=round(usual.exit_fork_mm + moved_mm, 1))
