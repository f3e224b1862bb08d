"""A recipe's photos and classes: listing, upload, download, dropping, and labelling a picture."""

from pathlib import Path
from typing import Self

from fastapi import APIRouter
from fastapi.responses import Response, StreamingResponse
from pydantic import Field

from sortd.daemon.service.http.routes.pictures import picture_file
from sortd.daemon.service.http.routes.requests import Api, Body, Upload, answers_with, download
from sortd.records.answers import Described

router = APIRouter(prefix="/api/recipes/{name}")


class Label(Body):
    kept: str = Field(max_length=1000)


class ClassName(Body):
    name: str


class AddedPhoto(Described):
    class_name: str = Field(alias="class")
    file: str

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls(class_name=path.parent.name, file=path.name)


@router.get("/photos")
async def photos_by_class(api: Api, name: str, dropped: bool = False) -> dict[str, list[str]]:
    return await api.photos.run(api.photos.by_class, name, dropped)


@router.get("/photos.zip", **answers_with("application/zip"))
async def all_photos(api: Api, name: str) -> Response:
    archive = await api.photos.run(api.photos.zipped, name)
    headers = download(f"{name}-photos.zip")
    return StreamingResponse(archive, media_type="application/zip", headers=headers)


@router.get("/photos/{class_name}/{file_name:path}", **answers_with("image/*"))
async def photo(
    api: Api, name: str, class_name: str, file_name: str, small: bool = False
) -> Response:
    path = await api.photos.run(api.photos.existing, name, class_name, file_name)
    return await picture_file(path, small)


@router.put("/photos/{class_name}/{file_name}", summary="Upload a photo")
async def upload(api: Api, name: str, class_name: str, file_name: str, sent: Upload) -> AddedPhoto:
    return AddedPhoto.at(await api.photos.upload(name, class_name, file_name, sent))


@router.delete("/photos/{class_name}/{file_name:path}", status_code=204, summary="Drop a photo")
async def drop(api: Api, name: str, class_name: str, file_name: str) -> None:
    await api.photos.run(api.photos.drop, name, class_name, file_name)


@router.post("/photos/{class_name}", summary="Label a picture")
async def label_kept_picture(api: Api, name: str, class_name: str, label: Label) -> AddedPhoto:
    (path,) = await api.photos.run(api.photos.label, name, [(class_name, label.kept)])
    return AddedPhoto.at(path)


@router.patch("/classes/{class_name}", status_code=204, summary="Rename a class")
async def rename_class(api: Api, name: str, class_name: str, new: ClassName) -> None:
    await api.photos.run(api.photos.rename_class, name, class_name, new.name)


@router.delete("/classes/{class_name}", status_code=204, summary="Remove a class")
async def drop_class(api: Api, name: str, class_name: str) -> None:
    await api.photos.run(api.photos.drop_class, name, class_name)


@router.post("/classes/{class_name}/undrop", status_code=204, summary="Bring back photos")
async def bring_back(api: Api, name: str, class_name: str) -> None:
    await api.photos.run(api.photos.bring_back, name, class_name)
