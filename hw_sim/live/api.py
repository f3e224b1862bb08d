"""The technician's controls, over HTTP."""

import asyncio
import math
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from fastapi.responses import JSONResponse
from pydantic import Field

from hw_sim.errors import BadInput
from hw_sim.faults import fault_named
from hw_sim.live.line import LiveLine
from hw_sim.live.scorer import Scorer
from hw_sim.live.state import state
from hw_sim.referee.score import Score
from hw_sim.scenario import NotNegative, Positive, Rate, ScenarioSection

JOG_MM_PER_S = 200.0
OVERSPEED_ALLOWED = 2.0


class BeltOrder(ScenarioSection):
    speed_mm_per_s: NotNegative


class Jog(ScenarioSection):
    mm: Annotated[float, Field(gt=0, le=10_000)]


class FeederOrder(ScenarioSection):
    """What is left out stays as it is."""

    rate_per_s: Rate | None = None
    pieces: Annotated[int, Field(ge=0)] | None = None  # null for no end
    classes: tuple[str, ...] = ()  # empty for all
    family: str | None = None  # null for all


class OnePiece(ScenarioSection):
    class_name: str | None = Field(None, alias="class")
    length_mm: Annotated[float, Field(ge=1, le=10_000)] | None = None
    across_mm: float = 0.0  # from the belt's middle


class FaultOrder(ScenarioSection):
    duration_s: Positive | None = None
    held: bool = False  # until it is cleared


async def _caught_up(request: Request) -> LiveLine:
    line: LiveLine = request.app.state.line
    line.catch_up()
    return line


Line = Annotated[LiveLine, Depends(_caught_up)]
router = APIRouter(prefix="/api")


@router.get("/state")
async def read_state(line: Line) -> JSONResponse:
    return JSONResponse(state(line))


@router.get("/line-file")
async def read_line_file(line: Line) -> dict[str, Any]:
    return line.line_file()


@router.get("/score")
async def read_score(line: Line, request: Request) -> dict[str, int | float]:
    scorer: Scorer = request.app.state.scorer
    return (await scorer.score()).as_dict()


@router.post("/belt")
async def set_speed(line: Line, order: BeltOrder) -> None:
    limit = OVERSPEED_ALLOWED * line.world.geometry.max_speed_mm_per_s
    if order.speed_mm_per_s > limit:
        raise BadInput(f"this belt cannot run faster than {limit:g} mm/s")
    line.world.belt.set_speed(order.speed_mm_per_s)


@router.post("/belt/jog")
async def jog(line: Line, order: Jog) -> None:
    belt = line.world.belt
    belt.jog(order.mm, JOG_MM_PER_S)
    while belt.travel.rate and belt.set_speed_mm_per_s == JOG_MM_PER_S:
        await asyncio.sleep(0.01)


@router.post("/belt/clear")
async def clear_belt(line: Line) -> None:
    line.world.clear_belt()


@router.post("/feeder")
async def set_feeder(line: Line, order: FeederOrder) -> None:
    world, given = line.world, order.model_fields_set
    if given & {"classes", "family"}:
        family = order.family if "family" in given else line.hopper[1]
        if not line.fill_hopper(list(order.classes), family):
            raise BadInput("the supply has no such pieces", "GET /api/state lists what it has.")
    if order.rate_per_s:
        speed_mm_per_s = world.belt.set_speed_mm_per_s or world.geometry.speed_mm_per_s
        world.feeder.pitch_mm = speed_mm_per_s / order.rate_per_s
    if "pieces" in given:
        world.feeder.remaining = math.inf if order.pieces is None else order.pieces


@router.post("/pieces")
async def lay_piece(line: Line, order: OnePiece | None = None) -> dict[str, int]:
    order, feeder = order or OnePiece(), line.world.feeder
    looks = [look for look in feeder.hopper if order.class_name in (None, look.class_name)] or [
        look for look in feeder.catalogue.good if look.class_name == order.class_name
    ]
    if not looks:
        raise BadInput("the supply has no such class", "GET /api/state lists what it has.")
    if abs(order.across_mm) > (half_mm := line.world.geometry.view_across_mm / 2):
        raise BadInput(f"the belt reaches only {half_mm:g} mm to each side")
    look = feeder.pick(looks)
    if length_mm := order.length_mm:
        nearest = min(looks, key=lambda each: abs(each.length_mm - length_mm))
        look = line.supply.stock.stretched(nearest, length_mm)
    return {"number": feeder.lay_by_hand(look, order.across_mm).number}


@router.post("/faults/{name}")
async def inject(line: Line, name: str, order: FaultOrder | None = None) -> None:
    if not line.can_inject(fault_named(name).name):
        raise BadInput(
            f"{name} acts only on a sortd that the simulator started",
            "Use `hw-sim demo --keep-running`.",
        )
    order = order or FaultOrder()
    is_held = order.held and fault_named(name).can_be_held
    line.plant.faults.inject(name, math.inf if is_held else order.duration_s)


@router.delete("/faults/{name}")
async def clear_fault(line: Line, name: str) -> None:
    line.plant.faults.clear(name)


@router.post("/bins/empty")
async def empty_bins(line: Line, request: Request) -> None:
    await request.app.state.scorer.score()  # or these pieces would count towards the next score
    line.world.bins.clear()
    line.knocked.clear()
    line.plant.faults.clear("bin-full")
    line.plant.referee.score = Score()
