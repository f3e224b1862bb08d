"""Choosing the recipe that runs, and the recipes in the folder."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import Field

from sortd.daemon.service.commands import Commands
from sortd.daemon.service.http.routes.requests import Api, Body, Upload, answers_with, download
from sortd.daemon.service.recipes.editor import RecipeEdit, SavedRecipe, TypedLanes
from sortd.daemon.service.status import LineStatus, PendingRecipe
from sortd.recipes.bundles import SUFFIX
from sortd.records.answers import Described
from sortd.settings.recipe import Product

router = APIRouter(prefix="/api")


class Confirmation(Body):
    bins_emptied: bool = False


class Choice(Confirmation):
    recipe: str
    pass_name: str | None = Field(None, alias="pass")


class StepBack(Confirmation):
    version: str | None = Field(None, description="Refuse unless this is the previous one.")


class Emptied(Body):
    question: str | None = Field(None, description="Refuse unless it is still the pending one's.")


class Edit(Confirmation):
    """Values are as they would be typed in the file. What is left out stays as it is."""

    pass_name: str | None = Field(None, alias="pass", description="Whose lanes to replace.")
    lanes: TypedLanes | None = None
    max_error: str | float | None = None
    borderline: Literal["reject", "nearest"] | None = None
    favour: dict[str, float] | None = None
    rejects: str | None = None
    mix: dict[str, float] | None = None


class NewRecipe(Body):
    name: str
    product: Product


class CreatedRecipe(Described):
    name: str


class ChangedRecipe(SavedRecipe):
    pending: PendingRecipe | None


def _changed(api: Commands, saved: SavedRecipe) -> ChangedRecipe:
    return ChangedRecipe(**dict(saved), pending=api.status().pending)


@router.post("/recipe/use", summary="Use a recipe")
async def use(api: Api, choice: Choice) -> LineStatus:
    await api.changeover.use(choice.recipe, choice.pass_name, choice.bins_emptied)
    return api.status()


@router.post("/recipe/back", summary="Go back one version")
async def go_back(api: Api, step: StepBack | None = None) -> LineStatus:
    step = step or StepBack(version=None)
    await api.changeover.go_back(step.bins_emptied, step.version)
    return api.status()


@router.post("/recipe/confirm", summary="Confirm that the bins are empty")
async def confirm(api: Api, answer: Emptied | None = None) -> LineStatus:
    await api.changeover.confirm(answer.question if answer else None)
    return api.status()


@router.post("/recipe/cancel", summary="Keep the old recipe")
async def cancel(api: Api) -> LineStatus:
    await api.changeover.cancel()
    return api.status()


@router.get("/recipes")
async def recipes(api: Api) -> list[SavedRecipe]:
    return await api.recipes.all()


@router.post("/recipes", status_code=201, summary="Make a recipe")
async def create(api: Api, new: NewRecipe) -> CreatedRecipe:
    return CreatedRecipe(name=await api.recipes.create(new.name, new.product))


@router.get("/recipes/{name}")
async def recipe(api: Api, name: str) -> SavedRecipe:
    return await api.recipes.one(name)


@router.patch("/recipes/{name}", summary="Edit a recipe")
async def edit(api: Api, name: str, edit: Edit) -> ChangedRecipe:
    changes = RecipeEdit(**edit.model_dump(exclude={"bins_emptied"}))
    return _changed(api, await api.recipes.edit(name, changes, edit.bins_emptied))


@router.get("/recipes/{name}/file", **answers_with("text/plain"))
async def download_file(api: Api, name: str) -> Response:
    file_name, content = await api.recipes.file(name)
    return Response(content, media_type="text/plain", headers=download(file_name))


@router.put("/recipes/{name}/file", summary="Upload a recipe")
async def upload_file(api: Api, name: str, sent: Upload) -> ChangedRecipe:
    return _changed(api, await api.recipes.upload_file(name, sent))


@router.get("/recipes/{name}/bundle", **answers_with("application/zip"))
async def download_bundle(api: Api, name: str) -> Response:
    name, packed = await api.recipes.packed(name)
    return Response(packed, media_type="application/zip", headers=download(name + SUFFIX))


@router.put("/recipes/{name}/bundle", summary="Upload a recipe with its model")
async def upload_bundle(api: Api, name: str, sent: Upload, overwrite: bool = True) -> ChangedRecipe:
    return _changed(api, await api.recipes.upload_bundle(name, sent, overwrite))
