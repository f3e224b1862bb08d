"""The latest pieces, the live view, snapshots, and the pictures that were kept."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from fastapi import APIRouter
from fastapi.responses import FileResponse, JSONResponse, Response
from pydantic import Field, NonNegativeInt

from sortd.daemon.service.http.routes.bodies import Body, Limit
from sortd.daemon.service.pictures.gallery import encode_jpeg, reduced
from sortd.daemon.service.service import Service
from sortd.model.states import Mode
from sortd.photos.reading import read_photo
from sortd.records.kept_pictures import encode_png

THUMBNAIL_SIDE = 320
_CACHED = {"cache-control": "private, max-age=600"}
# A grid asks for many at once, and each thread that decodes a large photo keeps its memory.
_THUMBNAILS = ThreadPoolExecutor(1)


class Capture(Body):
    count: int = Field(ge=1, le=100_000)


def routes(service: Service) -> APIRouter:
    router, pictures = APIRouter(prefix="/api"), service.pictures

    @router.get("/pictures")
    async def latest_pieces() -> JSONResponse:
        return JSONResponse(pictures.gallery.latest())

    @router.get("/pictures/{number}.jpg")
    def latest_picture(number: int) -> Response:
        jpeg = pictures.gallery.jpeg(number)
        return Response(jpeg, media_type="image/jpeg", headers=_CACHED)

    @router.get("/live")
    def live_view() -> dict[str, Any] | None:
        return pictures.gallery.live()

    @router.post("/live")
    async def refresh_live_view() -> dict[str, Any] | None:
        if (status := service.control.status) and status.mode is Mode.STOP:
            await pictures.snapshot()
        return await asyncio.to_thread(pictures.gallery.live)

    @router.get("/snapshot")
    async def snapshot() -> Response:
        png = await asyncio.to_thread(encode_png, (await pictures.snapshot()).pixels)
        return Response(png, media_type="image/png")

    @router.post("/captures")
    async def start_capture(capture: Capture) -> Capture:
        pictures.start_capture(capture.count)
        return capture

    @router.get("/captures/{index}")
    async def captured(index: NonNegativeInt) -> Response:
        path = await pictures.captured(index)
        return FileResponse(path) if path else Response(status_code=204)

    @router.get("/rejected")
    def rejected(limit: Limit = 60) -> JSONResponse:
        return JSONResponse(pictures.kept.rejected(limit))

    @router.get("/kept/{kept:path}")
    def kept_picture(kept: str, small: bool = False) -> Response:
        return picture_file(pictures.kept.path(kept), small)

    return router


def picture_file(path: Path, small: bool) -> Response:
    if not small:
        return FileResponse(path)
    jpeg = _THUMBNAILS.submit(_thumbnail, path).result()
    return Response(jpeg, media_type="image/jpeg", headers=_CACHED)


def _thumbnail(path: Path) -> bytes:
    return encode_jpeg(reduced(read_photo(path).bgr(), THUMBNAIL_SIDE))
