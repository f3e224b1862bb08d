"""The latest pieces, the live view, snapshots, and the pictures that were kept."""

import asyncio
import math
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse, Response
from pydantic import Field, NonNegativeInt

from sortd.daemon.service.http.routes.requests import Api, Before, Body, Limit, answers_with
from sortd.daemon.service.pictures.belt_view import BeltStretch
from sortd.daemon.service.pictures.gallery import LivePicture, ShownPicture, thumbnail
from sortd.model.reasons import TEACHABLE
from sortd.records.kept_pictures import KeptReject, encode_png

CACHED = {"cache-control": "private, max-age=600"}

router = APIRouter(prefix="/api")


class Capture(Body):
    count: int = Field(ge=1, le=100_000)


@router.get("/pictures")
async def latest_pieces(api: Api) -> list[ShownPicture]:
    return api.pictures.gallery.latest()


@router.get("/pictures/{number}.jpg", **answers_with("image/jpeg"))
def latest_picture(api: Api, number: int) -> Response:
    return Response(
        api.pictures.gallery.entry(number).jpeg, media_type="image/jpeg", headers=CACHED
    )


@router.get("/belt")
def belt(api: Api) -> BeltStretch | None:
    return api.pictures.belt.latest()


@router.get("/belt/{number}.jpg", **answers_with("image/jpeg"))
def belt_picture(api: Api, number: int) -> Response:
    return Response(api.pictures.belt.jpeg(number), media_type="image/jpeg")


@router.get("/live")
def live_view(api: Api) -> LivePicture | None:
    return api.pictures.gallery.live()


@router.get("/live.jpg", **answers_with("image/jpeg"))
def live_picture(api: Api) -> Response:
    return Response(api.pictures.gallery.live_jpeg(), media_type="image/jpeg")


@router.post("/live")
async def refresh_live_view(api: Api) -> LivePicture | None:
    return await api.pictures.refresh_live_view()


@router.get("/snapshot", **answers_with("image/png"))
async def snapshot(api: Api) -> Response:
    png = await asyncio.to_thread(encode_png, (await api.pictures.snapshot()).pixels)
    return Response(png, media_type="image/png")


@router.post("/captures", summary="Capture pieces")
async def start_capture(api: Api, capture: Capture) -> Capture:
    api.pictures.start_capture(capture.count)
    return capture


@router.get("/captures/{index}", **answers_with("image/png"))
async def captured(api: Api, index: NonNegativeInt) -> Response:
    path = await api.pictures.captured(index)
    return FileResponse(path) if path else Response(status_code=204)


@router.get("/rejected")
def rejected(
    api: Api, limit: Limit = 60, before: Before = math.inf, teachable: bool = False
) -> list[KeptReject]:
    return api.pictures.kept.rejected(limit, before, TEACHABLE if teachable else None)


@router.get("/kept/{kept:path}", **answers_with("image/*"))
async def kept_picture(api: Api, kept: str, small: bool = False) -> Response:
    return await picture_file(api.pictures.kept.path(kept), small)


async def picture_file(path: Path, small: bool) -> Response:
    if small:
        return Response(await thumbnail(path), media_type="image/jpeg", headers=CACHED)
    return FileResponse(path)
