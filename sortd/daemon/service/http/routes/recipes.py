"""Choosing the recipe that runs, and the recipes in the folder."""

import asyncio
import contextlib
from dataclasses import replace
from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.responses import Response
from pydantic import Field

from sortd.daemon.service.control_channel import NotNowError
from sortd.daemon.service.http.routes.bodies import Body, download
from sortd.daemon.service.recipes.bins import BinsError
from sortd.daemon.service.service import Service
from sortd.model.errors import InputError
from sortd.recipes.bundles import SUFFIX, Bundle
from sortd.recipes.models import model_path, read_header
from sortd.settings.files import load_recipe
from sortd.settings.recipe import LaneMap, Product

Json = dict[str, Any]


class Confirmation(Body):
    bins_emptied: bool = False


class Emptied(Body):
    question: str | None = None


class Choice(Confirmation):
    recipe: str
    pass_name: str | None = Field(None, alias="pass")


class Edit(Confirmation):
    """Values are as they would be typed in the file. What is left out stays as it is."""

    pass_name: str | None = Field(None, alias="pass", description="Whose lanes to replace.")
    lanes: dict[str, str | list[dict[str, str]]] | None = None
    max_error: str | float | None = None
    borderline: Literal["reject", "nearest"] | None = None
    favour: dict[str, float] | None = None


class Lesson(Body):
    product: Product | None = None


def routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/api")
    for add_routes in (_choosing, _editing, _transferring):
        add_routes(router, service)
    return router


def _choosing(router: APIRouter, service: Service) -> None:
    changeover = service.changeover

    @router.post("/recipe/use")
    async def use(choice: Choice) -> Json:
        await changeover.use(choice.recipe, choice.pass_name, choice.bins_emptied)
        return service.status()

    @router.post("/recipe/back")
    async def go_back(confirmation: Confirmation | None = None) -> Json:
        await changeover.go_back(confirmation is not None and confirmation.bins_emptied)
        return service.status()

    @router.post("/recipe/confirm")
    async def confirm_that_bins_are_empty(answer: Emptied | None = None) -> Json:
        await changeover.confirm(answer.question if answer else None)
        return service.status()

    @router.post("/recipe/cancel")
    async def cancel_waiting_change() -> Json:
        await changeover.cancel()
        return service.status()

    @router.get("/recipe/versions")
    def versions() -> list[Json]:
        with service.history() as history:
            return history.versions()


def _editing(router: APIRouter, service: Service) -> None:
    folder = service.folder

    @router.get("/recipes")
    def recipes() -> list[Json]:
        return [_describe(service, name) for name in folder.names()]

    @router.get("/recipes/{name}")
    def recipe(name: str) -> Json:
        return _describe(service, name)

    @router.patch("/recipes/{name}")
    async def edit(name: str, edit: Edit) -> Json:
        await asyncio.to_thread(lambda: folder.edit(name, _changes(service, name, edit)))
        return await _follow(service, name, edit.bins_emptied)

    @router.post("/recipes/{name}/teach")
    async def teach(name: str, lesson: Lesson | None = None) -> Json | None:
        service.teaching.start(name, lesson.product if lesson else None)
        return service.teaching.progress()

    @router.get("/teaching")
    async def teaching() -> Json | None:
        return service.teaching.progress()


def _transferring(router: APIRouter, service: Service) -> None:
    folder = service.folder

    @router.get("/recipes/{name}/file")
    def download_file(name: str) -> Response:
        path = folder.existing(name)
        return Response(path.read_bytes(), media_type="text/plain", headers=download(path.name))

    @router.put("/recipes/{name}/file")
    async def upload_file(name: str, sent: Request) -> Json:
        await asyncio.to_thread(folder.save, name, await sent.body())
        return await _follow(service, name)

    @router.get("/recipes/{name}/bundle")
    def download_bundle(name: str) -> Response:
        bundle = Bundle.read(folder.existing(name))
        headers = download(bundle.name + SUFFIX)
        return Response(bundle.pack(), media_type="application/zip", headers=headers)

    @router.put("/recipes/{name}/bundle")
    async def upload_bundle(name: str, sent: Request, overwrite: bool = True) -> Json:
        await asyncio.to_thread(_install, service, name, await sent.body(), overwrite)
        return await _follow(service, name)


def _install(service: Service, name: str, packed: bytes, overwrite: bool) -> None:
    path = service.folder.path(name)
    bundle = replace(Bundle.unpack(packed, name), name=path.stem)
    if not overwrite and path.exists() and Bundle.read(path) != bundle:
        raise NotNowError(f'this line has another recipe named "{name}"', "Add --replace.")
    service.versions.check(bundle, path)
    service.folder.replace(bundle)


async def _follow(service: Service, name: str, bins_emptied: bool = False) -> Json:
    """Has a changed recipe take over at once, if it is the one in use."""
    running = service.changeover.wanted
    if running and running.name == service.folder.path(name).stem:
        with contextlib.suppress(BinsError):
            await service.changeover.use(name, running.pass_name, bins_emptied)
    described = await asyncio.to_thread(_describe, service, name)
    return described | {"pending": service.status()["pending"]}


def _changes(service: Service, name: str, edit: Edit) -> dict[tuple[str, ...], Any]:
    recipe = load_recipe(service.folder.existing(name))
    max_error = (
        f"{edit.max_error * 100:g}%" if isinstance(edit.max_error, float) else edit.max_error
    )
    changes = {
        tuple(map(str, recipe.lane_map_keys(edit.pass_name))): edit.lanes,
        ("max_error",): max_error,
        ("borderline",): edit.borderline,
        ("favour",): edit.favour,
    }
    return {keys: value for keys, value in changes.items() if value is not None}


def _describe(service: Service, name: str) -> Json:
    """A recipe that cannot be read is listed all the same, with its `error`."""
    path = service.folder.existing(name)
    described: Json = {"name": path.stem, "taught": False, "classes": [], "error": None}
    try:
        recipe = load_recipe(path)
        shown = {"product", "method", "max_error", "number", "borderline", "favour", "lane_errors"}
        described |= recipe.model_dump(include=shown) | {
            "lanes": _as_typed(recipe.lanes),
            "passes": {name: _as_typed(lanes) for name, lanes in recipe.passes.items()},
        }
        if model_path(path).exists():
            header = read_header(model_path(path))
            described |= {"taught": True, "classes": list(header.classes)}
    except InputError as error:
        described["error"] = str(error)
    return described


def _as_typed(lanes: LaneMap) -> Json:
    """In the form that an edit takes."""
    return {
        name: route[0].lane
        if len(route) == 1
        else [
            ({"up_to": f"{band.up_to_mm:g} mm"} if band.up_to_mm else {}) | {"lane": band.lane}
            for band in route
        ]
        for name, route in lanes.items()
    }
