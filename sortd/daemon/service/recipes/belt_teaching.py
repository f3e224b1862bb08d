"""Teaching on the belt: passing pieces become a class's photos, or a batch to find tones in."""

import asyncio
import time
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query
from pydantic import Field

from sortd.daemon.service.control_channel import NotNowError
from sortd.daemon.service.http.routes.bodies import Body
from sortd.daemon.service.service import Service
from sortd.ipc.pictures import Picture
from sortd.model.alarms import ALARMS, Alarm
from sortd.model.errors import InputError, SortdError
from sortd.model.states import Mode
from sortd.photos.names import checked_name
from sortd.recipes.sorters import line_optics
from sortd.settings.files import load_recipe
from sortd.settings.fit import check_recipe_on_line
from sortd.settings.recipe import Product, Recipe
from sortd.settings.templates import new_recipe_text
from sortd.teaching.tones import propose_tones, slab_colour
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame
from sortd.vision.segment.cutout import Optics, Rejection, cut_out

MOST_PIECES = 500  # at one go: photos are under no disk limit, so a forgotten feeder must stop
LOOK_EVERY_S = 0.05

Json = dict[str, Any]


class NewRecipe(Body):
    name: str
    product: Product


class Order(Body):
    recipe: str
    class_name: str | None = Field(None, alias="class", description="None for a mixed batch.")
    pieces: int = Field(ge=1, le=MOST_PIECES)


@dataclass
class Gathering:
    """One run of the feeder. Only the thread that receives pictures adds to it."""

    order: Order
    product: str
    optics: Optics
    started_s: float = field(default_factory=time.monotonic)
    active: bool = True
    taken: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    slabs: list[tuple[str, Array]] = field(default_factory=list)  # kept picture, and colour
    error: str | None = None

    @property
    def wants_more(self) -> bool:
        return self.active and self.taken < self.order.pieces and self.error is None

    def describe(self) -> Json:
        return self.order.model_dump(by_alias=True) | {
            "active": self.active,
            "taken": self.taken,
            "skipped": dict(self.skipped),
            "error": self.error,
        }


class BeltTeaching:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._one_at_a_time = asyncio.Lock()
        self._watch: asyncio.Task[None] | None = None
        self.gathering: Gathering | None = None
        service.pictures.on_unlabelled.append(self._take)

    async def gather(self, order: Order) -> None:
        """Starts the feeder with no gate armed, and stops it when enough pieces have passed."""
        service = self._service
        async with self._one_at_a_time:
            if self._mode() is not Mode.STOP or (self.gathering and self.gathering.active):
                raise NotNowError("the line is in use", "Stop it, and let the belt run empty.")
            recipe = await asyncio.to_thread(self._recipe_for, order)
            optics = await asyncio.to_thread(line_optics, service.line)
            await service.changeover.set_camera_only(recipe.camera.overrides())
            self.gathering = gathering = Gathering(order, recipe.product, optics)
            try:
                await service.control.set_mode(Mode.TEACH)
            finally:
                self._watch = asyncio.create_task(self._stop_when_done(gathering))
            if self._mode() is Mode.STOP:
                raise NotNowError("the line did not start", ALARMS[Alarm.EMERGENCY_STOP].remedy)

    def _recipe_for(self, order: Order) -> Recipe:
        folder = self._service.folder
        recipe = load_recipe(folder.existing(order.recipe))
        check_recipe_on_line(recipe, self._service.line)
        folder.photos(order.recipe)  # refuses photos that lie outside the folder
        if order.class_name is not None:
            checked_name(order.class_name, "class")
        elif recipe.product != "slab":
            raise InputError("tones are proposed only for slabs", "Name the class that you feed.")
        return recipe

    def _mode(self) -> Mode | None:
        status = self._service.control.status
        return status.mode if status else None

    async def _stop_when_done(self, gathering: Gathering) -> None:
        while gathering.wants_more and self._mode() is Mode.TEACH:
            await asyncio.sleep(LOOK_EVERY_S)
        try:
            if self._mode() is Mode.TEACH:
                await self._service.control.set_mode(Mode.STOP)
        finally:
            gathering.active = False

    def _take(self, picture: Picture, kept: str) -> None:
        gathering, verdict = self.gathering, picture.verdict
        if not (gathering and gathering.wants_more and verdict):
            return
        if verdict.arrived_s < gathering.started_s:
            return  # a picture that waited in a queue is of the class that was fed before
        piece = cut_out(Frame(picture.pixels), gathering.product, gathering.optics)
        if isinstance(piece, Rejection):
            gathering.skipped[piece.reason.value] += 1
            return
        if (class_name := gathering.order.class_name) is None:
            gathering.slabs.append((kept, slab_colour(piece)))
        else:
            try:
                self._service.label(kept, gathering.order.recipe, class_name)
            except SortdError as error:
                gathering.error = str(error)
                return
        gathering.taken += 1


def routes(service: Service) -> APIRouter:
    router, teaching = APIRouter(prefix="/api"), BeltTeaching(service)

    @router.post("/recipes", status_code=201)
    def create_recipe(new: NewRecipe) -> Json:
        path = service.folder.path(new.name)
        if path.exists():
            raise NotNowError(f'there is a recipe "{path.stem}" already', "Choose another name.")
        text = new_recipe_text(new.product, {}, photos=f"photos/{path.stem}")
        service.folder.save(path.stem, text.encode())
        return {"name": path.stem}

    @router.get("/gathering")
    async def gathering() -> Json | None:
        return teaching.gathering.describe() if teaching.gathering else None

    @router.post("/gathering")
    async def gather(order: Order) -> Json | None:
        await teaching.gather(order)
        return await gathering()

    @router.get("/gathering/tones")
    def proposed_tones(count: Annotated[int | None, Query(ge=2, le=4)] = None) -> Json:
        slabs = list(teaching.gathering.slabs) if teaching.gathering else []
        proposal = propose_tones(np.array([colour for _, colour in slabs]), count)
        return {
            "tones": [
                asdict(tone) | {"slabs": [slabs[number][0] for number in tone.slabs]}
                for tone in proposal.tones
            ],
            "strays": [slabs[number][0] for number in proposal.strays],
            "separation": proposal.separation,
        }

    return router
