"""Keeps a copy of each recipe that sortd runs, so that frames can be classified under it."""

import asyncio
import io
import zipfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from hw_sim.live.records import SortdApi

DEFAULT_LANE = "default"
MODEL = "recipe.model.npz"


@dataclass(frozen=True, eq=False)
class SeenRecipe:
    path: Path  # of the copy, with its model beside it
    pass_name: str | None
    lanes: dict[str, str | None]  # by class, in lower case; without those that go by size
    reject_lane: str | None


class RecipeWatch:
    def __init__(self, sortd: SortdApi, scratch: Path) -> None:
        self._sortd, self._scratch = sortd, scratch
        self.versions: dict[str, SeenRecipe] = {}
        self.running: SeenRecipe | None = None
        self._looking = asyncio.Lock()

    async def look(self) -> None:
        async with self._looking:
            await self._look()

    async def _look(self) -> None:
        if (status := await self._sortd.get("/api/status")) is None:
            return
        if (recipe := status["recipe"]) is None or recipe["version"] in self.versions:
            self.running = recipe and self.versions[recipe["version"]]
            return
        packed = await self._sortd.download(f"/api/recipes/{quote(recipe['name'], '')}/bundle")
        if packed is None:
            return
        path = self._scratch / f"recipe-{len(self.versions)}.yaml"
        with zipfile.ZipFile(io.BytesIO(packed)) as bundle:
            path.write_bytes(bundle.read("recipe.yaml"))
            if MODEL in bundle.namelist():
                path.with_suffix(".model.npz").write_bytes(bundle.read(MODEL))
        lanes = {
            name.casefold(): _gate(lane)
            for name, lane in recipe["lanes"].items()
            if isinstance(lane, str)
        }
        self.running = SeenRecipe(path, recipe["pass"], lanes, _gate(recipe["rejects"]))
        self.versions[recipe["version"]] = self.running


def _gate(lane: str | None) -> str | None:
    return None if lane == DEFAULT_LANE else lane
