"""What `sortd classify` makes of the pixels that the camera delivered.

A frame is painted again from its layout, so none need be kept while the line runs.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hw_sim import commands
from hw_sim.camera.sensor import Readout
from hw_sim.live.recipes import SeenRecipe
from hw_sim.live.scratch import scratch_folder
from hw_sim.pictures.decals import Layout
from hw_sim.referee.claims import Outline
from hw_sim.supply.album import Album
from hw_sim.supply.supply import save_photo
from hw_sim.world.pieces import Exposure

BATCH_BYTES = 1e9  # of files at a time: each batch costs a start of sortd
# The line corrects a changing light from its last few frames, and so lags it by a few percent.
# `classify` corrects nothing. It is shown such a frame at these shares of the full light.
CORRECTED_LIGHTS = (0.95, 1.0, 1.05)
FRAMES_TO_FORGET_A_LIGHT = 64
# Found in an outline: which of the layout's pieces it holds, and its lane, reason and best class.
Finding = tuple[tuple[int, ...], str | None, str | None, str | None]


class DeliveredView(NamedTuple):
    """All that decides a frame's pixels."""

    layout: Layout
    readout: Readout
    light: float


@dataclass(slots=True)
class Delivery:
    frame: Exposure
    layout: Layout
    readout: Readout
    recipe: SeenRecipe | None
    light_is_steady: bool
    recipe_is_sure: bool

    @property
    def views(self) -> list[DeliveredView]:
        lights = (1.0,) if self.light_is_steady else CORRECTED_LIGHTS
        return [DeliveredView(self.layout, self.readout, light) for light in lights]

    @property
    def is_repeatable(self) -> bool:
        """A photo file holds three colours a pixel, so it cannot repeat a mosaic."""
        in_colour = self.readout.pixel_format.startswith(("RGB", "BGR"))
        return self.light_is_steady and self.recipe_is_sure and in_colour


class SecondOpinion:
    def __init__(self, album: Album, line_file: Path, is_sortds_own: bool) -> None:
        """Another line file than sortd's own may lack its calibration, so no verdict is exact."""
        self._album, self._painter = album, album.painter()
        self._line_file, self._is_sortds_own = line_file, is_sortds_own
        self._waiting: dict[int, Delivery] = {}  # by the frame's timestamp
        # For each recipe and true class, how often its pieces earned each lane.
        self.earned: defaultdict[tuple[SeenRecipe, str], Counter[str | None]] = defaultdict(Counter)
        self._outlines: dict[Exposure, list[Outline]] = {}
        self._frames_of_steady_light = FRAMES_TO_FORGET_A_LIGHT

    def delivered(
        self, frame: Exposure, readout: Readout, recipe: SeenRecipe | None, is_sure: bool
    ) -> None:
        layout = self._album.layout_of(frame)
        self._frames_of_steady_light = (self._frames_of_steady_light + 1) * (frame.brightness == 1)
        is_steady = self._frames_of_steady_light > FRAMES_TO_FORGET_A_LIGHT
        self._waiting[frame.timestamp_ns] = Delivery(
            frame, layout, readout, recipe, is_steady, is_sure
        )

    def judged_under(self, timestamp_ns: int, recipe: SeenRecipe) -> None:
        if delivery := self._waiting.get(timestamp_ns):
            delivery.recipe, delivery.recipe_is_sure = recipe, True

    def outlines_in(self, frame: Exposure) -> Sequence[Outline] | None:
        return self._outlines.get(frame)

    def forget(self, delivered_before_s: float) -> None:
        self._outlines = {
            frame: outlines
            for frame, outlines in self._outlines.items()
            if (frame.delivered_s or 0) >= delivered_before_s
        }

    async def catch_up(self, niceness: int = 0) -> None:
        """Classifies the frames that wait. Those with the same pixels are classified once."""
        deliveries, self._waiting = list(self._waiting.values()), {}
        by_recipe = defaultdict(list)
        for delivery in deliveries:
            if delivery.recipe:
                by_recipe[delivery.recipe].append(delivery)
        for recipe, judged in by_recipe.items():
            views = list(dict.fromkeys(view for each in judged for view in each.views))
            width, height = self._album.geometry.frame_px
            batch = max(1, int(BATCH_BYTES / (3 * width * height)))
            findings: dict[DeliveredView, list[Finding]] = {}
            for first in range(0, len(views), batch):
                findings |= await self._classify(recipe, views[first : first + batch], niceness)
            for delivery in judged:
                self._note(recipe, delivery, findings)

    async def _classify(
        self, recipe: SeenRecipe, views: list[DeliveredView], niceness: int
    ) -> dict[DeliveredView, list[Finding]]:
        async with scratch_folder() as scratch:
            for number, view in enumerate(views):
                await asyncio.to_thread(self._save, view, scratch / f"{number}.bmp")
            rows = await commands.classify(
                recipe.path, recipe.pass_name, self._line_file, scratch, niceness
            )
        return await asyncio.to_thread(
            lambda: {
                view: [self._finding(view, row) for row in rows.get(number, [])]
                for number, view in enumerate(views)
            }
        )

    def _save(self, view: DeliveredView, path: Path) -> None:
        save_photo(path, view.readout.expose(self._painter.paint(view.layout), view.light))

    def _finding(self, view: DeliveredView, row: commands.Row) -> Finding:
        outline = np.add(row["outline"], view.readout.region[:2], dtype=np.float32)
        held = tuple(
            index
            for index, (picture, left, top) in enumerate(view.layout)
            for x, y in [self._album.decals[picture].centre]
            if cv2.pointPolygonTest(outline, (left + x, top + y), False) >= 0
        )
        return held, row["lane"], row["reason"], row["best"]

    def _note(
        self, recipe: SeenRecipe, delivery: Delivery, findings: dict[DeliveredView, list[Finding]]
    ) -> None:
        frame, exact = delivery.frame, self._is_sortds_own and delivery.is_repeatable
        self._outlines[frame] = outlines = [
            Outline(tuple(frame.shown[index].piece for index in held), lane, reason, best, exact)
            for view in delivery.views
            for held, lane, reason, best in findings[view]
        ]
        for outline in outlines:
            if len(outline.pieces) == 1 and outline.reason in (None, "foreign"):
                lane = recipe.reject_lane if outline.reason else outline.lane
                self.earned[recipe, outline.pieces[0].look.class_name or ""][lane] += 1
