"""Naming the pieces of an unsorted sack."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import Response
from pydantic import Field

from sortd.daemon.service.http.routes.pictures import CACHED
from sortd.daemon.service.http.routes.requests import Api, Body, answers_with
from sortd.daemon.service.recipes.sack import MOST_IN_A_SACK, PiecesToName, SackProgress

router = APIRouter(prefix="/api/recipes/{name}/sack")


class SackPieces(Body):
    pieces: list[str] = Field(min_length=1, max_length=MOST_IN_A_SACK)


class Naming(SackPieces):
    class_name: str | None = Field(alias="class", description="None if they belong in no class.")
    drawn: bool = Field(False, description="It answers the question that was drawn at random.")


@router.get("")
async def sack_progress(api: Api, name: str) -> SackProgress:
    return await api.sacks.progress(name)


@router.delete("", status_code=204, summary="Empty a sack")
async def empty_sack(api: Api, name: str) -> None:
    await api.photos.run(api.sacks.empty, name)


@router.get("/groups")
async def groups(api: Api, name: str) -> list[PiecesToName]:
    return await api.sacks.groups(name)


@router.post("/split", summary="Split a group")
async def split(api: Api, name: str, group: SackPieces) -> list[PiecesToName]:
    return await api.sacks.groups(name, group.pieces)


@router.get("/guesses")
async def guesses(api: Api, name: str, piece: Annotated[list[str], Query()]) -> list[str]:
    return await api.sacks.guesses(name, piece)


@router.get("/question")
async def question(api: Api, name: str, drawn: bool = False) -> PiecesToName | None:
    return await api.sacks.question(name, drawn)


@router.post("/name", status_code=204, summary="Name pieces of a sack")
async def name_pieces(api: Api, name: str, naming: Naming) -> None:
    await api.photos.run(api.sacks.name, name, naming.pieces, naming.class_name, naming.drawn)


@router.post("/undo", status_code=204, summary="Take back the name of pieces")
async def take_back(api: Api, name: str, named: SackPieces) -> None:
    await api.photos.run(api.sacks.take_back, name, named.pieces)


@router.get("/pieces/{piece}", **answers_with("image/jpeg"))
async def sack_piece(api: Api, name: str, piece: str) -> Response:
    return Response(await api.sacks.thumbnail(name, piece), media_type="image/jpeg", headers=CACHED)
