"""A recipe's photos: listing, upload, download, and labelling a kept picture."""

import asyncio
import contextlib
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import Response, StreamingResponse
from pydantic import Field

from sortd.daemon.service.http.routes.bodies import Body, download
from sortd.daemon.service.http.routes.pictures import picture_file
from sortd.daemon.service.service import Service
from sortd.records.history import NotFoundError
from sortd.teaching.folders import find_photos


class Label(Body):
    kept: str = Field(max_length=1000)


def routes(service: Service) -> APIRouter:
    router, folder = APIRouter(prefix="/api/recipes/{name}"), service.folder

    @router.get("/photos")
    def photos_by_class(name: str) -> dict[str, list[str]]:
        root = folder.photos(name)
        classes: dict[str, list[str]] = {}
        for photo in _photos(root):
            class_name, _, file_name = photo.relative_to(root).as_posix().partition("/")
            classes.setdefault(class_name, []).append(file_name)
        return classes

    @router.get("/photos.zip")
    def all_photos(name: str) -> Response:
        root = folder.photos(name)
        archive = _zipped(root, [*_photos(root), *root.glob("groups.csv")])
        headers = download(f"{name}-photos.zip")
        return StreamingResponse(archive, media_type="application/zip", headers=headers)

    @router.get("/photos/{class_name}/{file_name:path}")
    def photo(name: str, class_name: str, file_name: str, small: bool = False) -> Response:
        return picture_file(_existing(folder.photo(name, class_name, file_name)), small)

    @router.put("/photos/{class_name}/{file_name}")
    async def upload(name: str, class_name: str, file_name: str, sent: Request) -> dict[str, str]:
        content = await sent.body()
        path = await asyncio.to_thread(folder.add_photo, name, class_name, file_name, content)
        return {"class": path.parent.name, "file": path.name}

    @router.delete("/photos/{class_name}/{file_name:path}", status_code=204)
    def drop(name: str, class_name: str, file_name: str) -> None:
        path = _existing(folder.photo(name, class_name, file_name))
        path.unlink()
        with contextlib.suppress(OSError):
            path.parent.rmdir()

    @router.post("/photos/{class_name}")
    def label_kept_picture(name: str, class_name: str, label: Label) -> dict[str, str]:
        path = service.label(label.kept, name, class_name)
        return {"class": path.parent.name, "file": path.name}

    return router


def _photos(root: Path) -> list[Path]:
    found, _ = find_photos(root) if root.is_dir() else ([], [])
    return [photo for photo in found if photo.parent != root]


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise NotFoundError("there is no such photo", where=f"{path.parent.name}/{path.name}")
    return path


class _Pipe(io.RawIOBase):
    """Cannot seek, so an archive is written through it in order, one file in memory at a time."""

    def __init__(self) -> None:
        self.written: list[bytes] = []

    def write(self, content: bytes) -> int:  # type: ignore[override]
        self.written.append(bytes(content))
        return len(content)

    def drain(self) -> bytes:
        written, self.written = self.written, []
        return b"".join(written)


def _zipped(root: Path, files: list[Path]) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", strict_timestamps=False) as archive:
        for path in files:
            archive.write(path, path.relative_to(root))
            yield pipe.drain()
    yield pipe.drain()
