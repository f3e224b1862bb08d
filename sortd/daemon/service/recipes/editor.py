"""Reading, editing and uploading the recipes in the folder. The one in use follows its edits."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ConfigDict, Field

from sortd.daemon.service.control_channel import NotNowError
from sortd.daemon.service.recipes.bins import BinsError
from sortd.daemon.service.recipes.changeover import Changeover
from sortd.daemon.service.recipes.folder import RecipeFolder
from sortd.model.errors import InputError
from sortd.recipes.bundles import Bundle
from sortd.recipes.models import model_path, read_header
from sortd.recipes.versions import Versions
from sortd.records.answers import Described
from sortd.settings.files import load_recipe
from sortd.settings.recipe import LaneMap, Product
from sortd.settings.templates import new_recipe_text
from sortd.settings.units import SHARE

TypedLanes = dict[str, str | list[dict[str, str]]]  # as they would be typed in the file
_SHOWN = {
    "product",
    "method",
    "max_error",
    "number",
    "borderline",
    "favour",
    "lane_errors",
    "rejects",
}


class SavedRecipe(Described):
    """What the file says. One that cannot be read has only its `name` and its `error`."""

    model_config = ConfigDict(frozen=False)

    name: str
    error: str | None = None
    taught: bool = False
    classes: list[str] = Field(default_factory=list)
    product: str | None = None
    method: str | None = None
    rejects: str | None = None
    max_error: float | None = None
    number: int | None = None
    borderline: str | None = None
    favour: dict[str, float] = Field(default_factory=dict)
    lane_errors: dict[str, float] = Field(default_factory=dict)
    lanes: TypedLanes = Field(default_factory=dict)
    passes: dict[str, TypedLanes] = Field(default_factory=dict, description="Each one's lanes.")


@dataclass(frozen=True)
class RecipeEdit:
    """What is None stays as it is."""

    pass_name: str | None = None  # whose lanes to replace
    lanes: TypedLanes | None = None
    max_error: str | float | None = None
    borderline: str | None = None
    favour: dict[str, float] | None = None
    rejects: str | None = None
    mix: dict[str, float] | None = None


class RecipeEditor:
    def __init__(self, folder: RecipeFolder, versions: Versions, changeover: Changeover) -> None:
        self._folder = folder
        self._versions = versions
        self._changeover = changeover

    async def all(self) -> list[SavedRecipe]:
        return await self._folder.run(lambda: [*map(self._describe, self._folder.names())])

    async def one(self, name: str) -> SavedRecipe:
        return await self._folder.run(self._describe, name)

    async def file(self, name: str) -> tuple[str, bytes]:
        """Its name and its content."""
        path = await self._folder.run(self._folder.existing, name)
        return path.name, await self._folder.run(path.read_bytes)

    async def packed(self, name: str) -> tuple[str, bytes]:
        bundle = await self._folder.run(lambda: Bundle.read(self._folder.existing(name)))
        return bundle.name, await self._folder.run(bundle.pack)

    async def create(self, name: str, product: Product) -> str:
        def write() -> str:
            path = self._folder.path(name)
            if path.exists():
                cause = f'there is a recipe "{path.stem}" already'
                raise NotNowError(cause, "Choose another name.")
            text = new_recipe_text(product, {}, photos=f"photos/{path.stem}")
            self._folder.save(path.stem, text.encode())
            return path.stem

        return await self._folder.run(write)

    async def edit(self, name: str, edit: RecipeEdit, bins_emptied: bool) -> SavedRecipe:
        def write() -> None:
            self._folder.edit(name, self._changes(name, edit))

        return await self._change(name, write, bins_emptied)

    async def upload_file(self, name: str, content: bytes) -> SavedRecipe:
        return await self._change(name, lambda: self._folder.save(name, content))

    async def upload_bundle(self, name: str, packed: bytes, overwrite: bool) -> SavedRecipe:
        def write() -> None:
            path = self._folder.path(name)
            bundle = replace(Bundle.unpack(packed, name), name=path.stem)
            if not overwrite and path.exists() and Bundle.read(path) != bundle:
                raise NotNowError(f'this line has another recipe named "{name}"', "Add --replace.")
            self._versions.check(bundle, path)
            self._folder.replace(bundle)

        return await self._change(name, write)

    async def _change(
        self, name: str, write: Callable[[], None], bins_emptied: bool = False
    ) -> SavedRecipe:
        """If the recipe is the one in use and the line refuses the change, it is undone."""
        path = await self._folder.run(self._folder.path, name)
        running = self._changeover.wanted
        if running is None or running.name != path.stem:
            await self._folder.run(write)
            return await self.one(name)
        before = await self._folder.run(
            lambda: Bundle.read(path if path.exists() else running.path)
        )
        await self._folder.run(write)
        try:
            with contextlib.suppress(BinsError):
                await self._changeover.use(name, running.pass_name, bins_emptied)
        except InputError:
            await self._folder.run(before.write, path)
            raise
        return await self.one(name)

    def _changes(self, name: str, edit: RecipeEdit) -> dict[tuple[str, ...], Any]:
        recipe, limit = load_recipe(self._folder.existing(name)), edit.max_error
        changes: dict[tuple[str, ...], Any] = {
            tuple(map(str, recipe.lane_map_keys(edit.pass_name))): edit.lanes,
            ("max_error",): f"{limit * 100:g}%" if isinstance(limit, float) else limit,
            ("borderline",): edit.borderline,
            ("favour",): edit.favour,
            ("rejects",): edit.rejects,
            ("mix",): edit.mix and {name: SHARE.show(share) for name, share in edit.mix.items()},
        }
        return {keys: value for keys, value in changes.items() if value is not None}

    def _describe(self, name: str) -> SavedRecipe:
        path = self._folder.existing(name)
        saved = SavedRecipe(name=path.stem)
        try:
            recipe = load_recipe(path)
            saved = SavedRecipe(
                name=path.stem,
                lanes=_as_typed(recipe.lanes),
                passes={name: _as_typed(lanes) for name, lanes in recipe.passes.items()},
                **recipe.model_dump(include=_SHOWN),
            )
            if model_path(path).exists():
                saved.classes, saved.taught = list(read_header(model_path(path)).classes), True
        except InputError as error:
            saved.error = str(error)
        return saved


def _as_typed(lanes: LaneMap) -> TypedLanes:
    return {
        name: route[0].lane
        if len(route) == 1
        else [
            ({"up_to": f"{band.up_to_mm:g} mm"} if band.up_to_mm else {}) | {"lane": band.lane}
            for band in route
        ]
        for name, route in lanes.items()
    }
