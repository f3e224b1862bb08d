"""Pieces, gaps, alarms and changes as they were recorded, and batches with their reports."""

import math
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse, Response, StreamingResponse
from pydantic_core import to_json

from sortd.daemon.service.commands import Commands
from sortd.daemon.service.http.routes.requests import (
    After,
    Api,
    Before,
    Body,
    Limit,
    answers_with,
    download,
)
from sortd.daemon.service.piece_finder import OpenedPiece
from sortd.daemon.service.status import LineStatus
from sortd.records import rows
from sortd.records.exports import report_csv
from sortd.records.history import History, Row
from sortd.records.reports import report_html

CSV = "text/csv; charset=utf-8"

router = APIRouter(prefix="/api")


class NewBatch(Body):
    name: str | None = None


class BatchToEnd(Body):
    batch: int | None = None


async def _listed(api: Commands, read: Callable[[History], list[Row]]) -> Response:
    """As stored, and off the event loop: a list may have 10,000 rows."""
    content = await api.records.read(lambda history: to_json(read(history)))
    return Response(content, media_type="application/json")


@router.get("/pieces", response_model=list[rows.PieceRow])
async def pieces(api: Api, after: After = None, limit: Limit = 100) -> Response:
    return await _listed(api, lambda history: history.pieces(after, limit))


@router.get("/pieces/earlier", response_model=list[rows.PieceRow])
async def earlier_pieces(
    api: Api,
    before: Before = math.inf,
    below: Annotated[int, Query(ge=0, lt=2**63, description="Or at it, with a lower id.")] = 0,
    limit: Limit = 100,
) -> Response:
    return await _listed(api, lambda history: history.pieces_before(before, below, limit))


@router.get("/pieces/{number}")
async def piece(api: Api, number: int) -> OpenedPiece:
    return await api.pieces.by_id(number)


@router.get("/pictures/{number}/piece")
async def piece_in_picture(api: Api, number: int) -> OpenedPiece:
    return await api.pieces.in_picture(number)


@router.get("/gaps", response_model=list[rows.GapRow])
async def gaps(api: Api, after: After = None, limit: Limit = 100) -> Response:
    return await _listed(api, lambda history: history.gaps(after, limit))


@router.get("/alarms/history", response_model=list[rows.AlarmRow])
async def alarms(api: Api, after: After = None, limit: Limit = 100) -> Response:
    return await _listed(api, lambda history: history.alarms(after, limit))


@router.get("/changes", response_model=list[rows.ChangeRow])
async def changes(api: Api, after: After = None, limit: Limit = 100) -> Response:
    return await _listed(api, lambda history: history.changes(after, limit))


@router.get("/history", response_model=list[rows.EventRow])
async def events(api: Api, before: Before = math.inf, limit: Limit = 100) -> Response:
    return await _listed(api, lambda history: history.events(before, limit))


@router.get("/recipe/versions", response_model=list[rows.VersionRow])
async def versions(api: Api) -> Response:
    return await _listed(api, History.versions)


@router.get("/batches", response_model=list[rows.BatchRow])
async def batches(api: Api, after: After = None, limit: Limit = 100) -> Response:
    return await _listed(api, lambda history: history.batches(after, limit))


@router.get("/batches/earlier", response_model=list[rows.BatchRow])
async def earlier_batches(api: Api, before: Before = math.inf, limit: Limit = 100) -> Response:
    return await _listed(api, lambda history: history.batches_before(before, limit))


@router.post("/batches", summary="Begin a batch")
async def start_batch(api: Api, batch: NewBatch) -> LineStatus:
    await api.records.start_batch(batch.name)
    return api.status()


@router.post("/batches/end", summary="End the batch")
async def end_batch(api: Api, which: BatchToEnd | None = None) -> LineStatus:
    await api.records.end_batch(which.batch if which else None)
    return api.status()


@router.get("/batches/{number}")
async def batch(api: Api, number: int) -> rows.BatchReport:
    return await api.records.report(number)


@router.get("/batches/{number}/report.html", response_class=HTMLResponse)
async def printable_report(api: Api, number: int) -> str:
    return report_html((await api.records.report(number)).model_dump())


@router.get("/batches/{number}/report.csv", **answers_with(CSV))
async def exported_report(api: Api, number: int) -> Response:
    content = report_csv((await api.records.report(number)).model_dump())
    return Response(content, media_type=CSV, headers=download(f"batch-{number}.csv"))


@router.get("/batches/{number}/pieces.csv", **answers_with(CSV))
async def exported_pieces(api: Api, number: int) -> Response:
    lines = await api.records.pieces_csv(number)
    return StreamingResponse(lines, media_type=CSV, headers=download(f"batch-{number}-pieces.csv"))
