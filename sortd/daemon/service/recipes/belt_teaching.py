"""Teaching on the belt: passing pieces become a class's photos, a sack, a sample or a batch."""

import asyncio
import time
from collections import Counter
from dataclasses import asdict, dataclass, field

import cv2
import numpy as np
from pydantic import Field

from sortd.daemon.service.control_channel import ControlChannel, NotNowError
from sortd.daemon.service.line_orders import LineOrders
from sortd.daemon.service.recipes.changeover import Changeover
from sortd.daemon.service.recipes.folder import RecipeFolder
from sortd.daemon.service.recipes.photos import RecipePhotos
from sortd.daemon.service.recipes.sack import MOST_IN_A_SACK, Sacks
from sortd.daemon.service.recipes.sample_check import SampleCheck
from sortd.ipc.messages import SetMode
from sortd.ipc.pictures import Picture
from sortd.model.errors import InputError, SortdError
from sortd.model.reasons import Reason
from sortd.model.states import Mode
from sortd.model.verdicts import Verdict
from sortd.photos.names import checked_name
from sortd.recipes.sorters import line_optics
from sortd.records.answers import Described
from sortd.records.writer import RecordWriter
from sortd.settings.files import load_recipe
from sortd.settings.fit import check_recipe_on_line
from sortd.settings.line import Line
from sortd.settings.mistakes import folded
from sortd.settings.recipe import Recipe
from sortd.teaching.tones import propose_tones
from sortd.vision.imaging.compiled import Array
from sortd.vision.imaging.frame import Frame
from sortd.vision.methods.colour.descriptors import mean_lab
from sortd.vision.segment.cutout import CutOut, Optics, Rejection, cut_out

MOST_PIECES = 500  # at one go: photos are under no disk limit, so a forgotten feeder must stop
MOST_SKIPPED_IN_A_ROW = 30
LONGEST_WAIT_S = 300.0  # for the next piece
LOOK_EVERY_S = 0.05


class GatheringProgress(Described):
    recipe: str
    class_name: str | None = Field(alias="class")
    check: bool
    pieces: int
    active: bool
    taken: int
    skipped: dict[str, int]
    error: str | None


class ProposedTone(Described):
    name: str
    slabs: list[str] = Field(description="Their kept pictures, the most typical first.")
    spread_delta_e: float


class ToneProposal(Described):
    tones: list[ProposedTone]
    strays: list[str]
    separation: float


@dataclass
class Gathering:
    """One run of the feeder. Only the thread that receives pictures adds to it."""

    recipe: str
    class_name: str | None  # None for a mixed batch
    check: bool  # it is a sample, to check the recipe in use by
    pieces: int
    product: str
    optics: Optics
    started_s: float = field(default_factory=time.monotonic)
    last_taken_s: float = field(default_factory=time.monotonic)
    active: bool = True
    taken: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    skipped_in_a_row: int = 0
    error: str | None = None

    @property
    def wants_more(self) -> bool:
        return self.active and self.taken < self.pieces and self.error is None


class BeltTeaching:
    def __init__(
        self,
        line: Line,
        control: ControlChannel,
        orders: LineOrders,
        folder: RecipeFolder,
        photos: RecipePhotos,
        sacks: Sacks,
        check: SampleCheck,
        changeover: Changeover,
        records: RecordWriter,
    ) -> None:
        self._line, self._control, self._orders = line, control, orders
        self._folder, self._photos, self._sacks, self._check = folder, photos, sacks, check
        self._changeover, self._records = changeover, records
        self._one_at_a_time = asyncio.Lock()
        self._watch: asyncio.Task[None] | None = None
        self._gathering: Gathering | None = None
        # Of one recipe's mixed batch, over as many feeds as it takes: kept picture, and colour.
        self._slabs: list[tuple[str, Array]] = []
        if records.recall("gathering"):  # a restart has lost the count, so nothing would stop it
            control.send(SetMode(Mode.STOP))
            records.remember("gathering", False)

    def progress(self) -> GatheringProgress | None:
        if (gathering := self._gathering) is None:
            return None
        return GatheringProgress(
            **{name: getattr(gathering, name) for name in GatheringProgress.model_fields}
        )

    async def gather(
        self, name: str, class_name: str | None, pieces: int, check: bool = False
    ) -> None:
        """Starts the feeder with no gate armed, and stops it when enough pieces have passed."""
        async with self._one_at_a_time:
            self._refuse_if_in_use()
            if check:
                self._check.refuse_unless_in_use(name)
            recipe = await self._folder.run(self._recipe_for, name, class_name, pieces, check)
            optics = await asyncio.to_thread(self._warm_optics, recipe.product)
            self._refuse_if_in_use()
            await self._changeover.set_camera_only(recipe.camera.overrides())
            last = self._gathering
            if not (last and (last.recipe, last.class_name) == (name, None)):
                self._slabs = []
            self._gathering = gathering = Gathering(
                name, class_name, check, pieces, recipe.product, optics
            )
            self._records.remember("gathering", True)
            try:
                await self._orders.start(Mode.TEACH)
            finally:
                self._watch = asyncio.create_task(self._stop_when_done(gathering))

    def propose_tones(self, count: int | None) -> ToneProposal:
        slabs = self._slabs.copy()
        proposal = propose_tones(np.array([colour for _, colour in slabs]), count)
        return ToneProposal(
            tones=[
                ProposedTone(**asdict(tone) | {"slabs": [slabs[at][0] for at in tone.slabs]})
                for tone in proposal.tones
            ],
            strays=[slabs[at][0] for at in proposal.strays],
            separation=proposal.separation,
        )

    async def take_references(self, recipe: str, kept_by_tone: list[tuple[str, str]]) -> None:
        if len({folded(name) for name, _ in kept_by_tone}) < len(kept_by_tone):
            raise InputError("two tones have the same name", "Name each apart, or ask for fewer.")
        await self._photos.run(self._photos.label, recipe, kept_by_tone)
        self._gathering, self._slabs = self._gathering if self._is_active else None, []

    def take(self, picture: Picture, kept: str) -> None:
        gathering, verdict = self._gathering, picture.verdict
        if not (gathering and gathering.wants_more and verdict):
            return
        if verdict.arrived_s < gathering.started_s:
            return  # a picture that waited in a queue is of the class that was fed before
        try:
            flaw = self._file(gathering, picture, verdict, kept)
        except SortdError as error:
            gathering.error = str(error)
            return
        if flaw:
            gathering.skipped[flaw.value] += 1
            gathering.skipped_in_a_row += 1
            if gathering.skipped_in_a_row >= MOST_SKIPPED_IN_A_ROW:
                gathering.error = "Picture after picture shows no whole piece. Look at Camera."
            return
        gathering.skipped_in_a_row, gathering.last_taken_s = 0, time.monotonic()
        gathering.taken += 1

    def _file(
        self, gathering: Gathering, picture: Picture, verdict: Verdict, kept: str
    ) -> Reason | None:
        """Says why not, if the picture is of no use."""
        if gathering.check:
            return None if self._check.add(picture, kept) else verdict.reason or Reason.NO_RECIPE
        piece = cut_out(Frame(picture.pixels), gathering.product, gathering.optics)
        if isinstance(piece, Rejection):
            return piece.reason
        if gathering.class_name is not None:
            self._photos.label(gathering.recipe, [(gathering.class_name, kept)])
        elif gathering.product == "slab":
            self._slabs.append((kept, mean_lab(piece)))
        else:
            self._sacks.add(gathering.recipe, kept, piece)
        return None

    @property
    def _is_active(self) -> bool:
        return self._gathering is not None and self._gathering.active

    def _refuse_if_in_use(self) -> None:
        if self._mode() is not Mode.STOP or self._is_active:
            raise NotNowError("the line is in use", "Stop it, and let the belt run empty.")

    def _recipe_for(self, name: str, class_name: str | None, pieces: int, check: bool) -> Recipe:
        recipe = load_recipe(self._folder.existing(name))
        check_recipe_on_line(recipe, self._line)
        if not check:
            self._folder.photos(name)  # refuses photos that lie outside the folder
        if class_name is not None:
            checked_name(class_name, "class")
        if class_name is None and recipe.product != "slab" and not check:
            if pieces > self._sacks.room(name):
                cause = f"a sack holds at most {MOST_IN_A_SACK:,} pieces"
                raise InputError(cause, "Feed fewer, or empty it first.")
        elif pieces > MOST_PIECES:
            raise InputError(f"at most {MOST_PIECES} pieces are fed at one go", "Feed fewer.")
        return recipe

    def _warm_optics(self, product: str) -> Optics:
        """After an install, the first cutting out compiles. The feeder must not run meanwhile."""
        pixels = np.full((240, 320, 3), 30, np.uint8)
        cv2.ellipse(pixels, (160, 120), (70, 50), 0, 0, 360, (60, 140, 200), cv2.FILLED)
        if isinstance(piece := cut_out(Frame(pixels), product), CutOut) and product != "slab":
            self._sacks.warm(piece)
        return line_optics(self._line)

    def _mode(self) -> Mode | None:
        return self._control.status.mode if self._control.status else None

    async def _stop_when_done(self, gathering: Gathering) -> None:
        while gathering.wants_more and self._mode() is Mode.TEACH:
            await asyncio.sleep(LOOK_EVERY_S)
            if time.monotonic() - gathering.last_taken_s > LONGEST_WAIT_S:
                gathering.error = f"No piece was taken for {LONGEST_WAIT_S / 60:g} minutes."
        try:
            if self._mode() is Mode.TEACH:
                await self._orders.stop()
        finally:
            gathering.active = False
            self._records.remember("gathering", False)
