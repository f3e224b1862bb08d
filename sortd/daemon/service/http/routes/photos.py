"""A recipe's photos and classes: listing, upload, download, dropping, and labelling a picture."""

from pathlib import Path
from typing import Self

from fastapi import APIRouter
from fastapi.responses import Response, StreamingResponse
from pydantic import Field

from sortd.daemon.service.http.routes.pictures import picture_file
from sortd.daemon.service.http.routes.requests import Api, Body, Upload, answers_with, download
from sortd.records.answers import Described
from sortd.teaching.marks import PhotoMark

router = APIRouter(prefix="/api/recipes/{name}")


class Label(Body):
    kept: str = Field(max_length=1000)


class ClassName(Body):
    name: str


class MarkedBox(Body):
    """In the photo's own pixels, from its top left corner."""

    kind: str = Field(pattern=r"^\w")  # so that no spreadsheet takes it for a formula
    x: float
    y: float
    width: float = Field(gt=0)
    height: float = Field(gt=0)


class NewMarks(Body):
    marks: list[MarkedBox] = Field(max_length=1000)


class SavedMark(Described):
    kind: str
    x: float
    y: float
    width: float
    height: float


class SavedMarks(Described):
    marks: list[SavedMark]
    kinds: list[str] = Field(description="Of all the marks on the recipe's photos.")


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


@router.get("/outlined/{class_name}/{file_name:path}", **answers_with("image/jpeg"))
async def outlined_photo(api: Api, name: str, class_name: str, file_name: str) -> Response:
    path = await api.photos.run(api.photos.existing, name, class_name, file_name)
    return Response(await api.outlines.jpeg(name, path), media_type="image/jpeg")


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


@router.get("/marks/{class_name}/{file_name:path}")
async def marks(api: Api, name: str, class_name: str, file_name: str) -> SavedMarks:
    own, kinds = await api.photos.run(api.photos.marks, name, class_name, file_name)
    boxes = [SavedMark(kind=kind, x=x, y=y, width=w, height=h) for kind, (x, y, w, h), _ in own]
    return SavedMarks(marks=boxes, kinds=kinds)


@router.put("/marks/{class_name}/{file_name:path}", status_code=204, summary="Mark a photo")
async def mark(api: Api, name: str, class_name: str, file_name: str, new: NewMarks) -> None:
    boxes = [PhotoMark(m.kind, (m.x, m.y, m.width, m.height), file_name) for m in new.marks]
    await api.photos.mark(name, class_name, file_name, boxes)


@router.put("/groups.csv", status_code=204, summary="Say which photos show one piece")
async def put_groups(api: Api, name: str, sent: Upload) -> None:
    await api.photos.run(api.photos.put_groups, name, sent)


@router.patch("/classes/{class_name}", status_code=204, summary="Rename a class")
async def rename_class(api: Api, name: str, class_name: str, new: ClassName) -> None:
    await api.photos.run(api.photos.rename_class, name, class_name, new.name)


@router.delete("/classes/{class_name}", status_code=204, summary="Remove a class")
async def drop_class(api: Api, name: str, class_name: str) -> None:
    await api.photos.run(api.photos.drop_class, name, class_name)


@router.post("/classes/{class_name}/undrop", status_code=204, summary="Bring back photos")
async def bring_back(api: Api, name: str, class_name: str) -> None:
    await api.photos.run(api.photos.bring_back, name, class_name)
