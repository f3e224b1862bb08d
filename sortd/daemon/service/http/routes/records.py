"""Pieces, gaps, alarms and changes as they were recorded, and batches with their reports."""

import asyncio
from collections.abc import Callable

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, JSONResponse, Response, StreamingResponse

from sortd.daemon.service.http.routes.bodies import After, Body, Limit, download
from sortd.daemon.service.service import Service
from sortd.records.exports import pieces_csv, report_csv
from sortd.records.history import History, Row
from sortd.records.reports import report_html

LISTS = {
    "/api/pieces": History.pieces,
    "/api/gaps": History.gaps,
    "/api/alarms/history": History.alarms,
    "/api/changes": History.changes,
    "/api/batches": History.batches,
}
CSV = "text/csv; charset=utf-8"


class NewBatch(Body):
    name: str | None = None


def routes(service: Service) -> APIRouter:
    router = APIRouter()
    for path, read in LISTS.items():
        router.add_api_route(path, _listing(service, read), name=read.__name__)

    async def report(number: int) -> Row:
        def read() -> Row:
            with service.history() as history:
                return history.batch_report(number) | {"line": service.line.name}

        await service.recorder.commit()
        return await asyncio.to_thread(read)

    @router.post("/api/batches")
    async def start_batch(batch: NewBatch) -> Row:
        await service.recorder.start_batch((batch.name or "").strip() or None)
        return service.status()

    @router.post("/api/batches/end")
    async def end_batch() -> Row:
        return await start_batch(NewBatch())

    @router.get("/api/batches/{number}")
    async def batch(number: int) -> Row:
        return await report(number)

    @router.get("/api/batches/{number}/report.html")
    async def printable_report(number: int) -> HTMLResponse:
        return HTMLResponse(report_html(await report(number)))

    @router.get("/api/batches/{number}/report.csv")
    async def exported_report(number: int) -> Response:
        content = report_csv(await report(number))
        return Response(content, media_type=CSV, headers=download(f"batch-{number}.csv"))

    @router.get("/api/batches/{number}/pieces.csv")
    async def exported_pieces(number: int) -> Response:
        await report(number)  # an unknown batch must fail before the answer begins
        lines = pieces_csv(service.line.state, number)
        headers = download(f"batch-{number}-pieces.csv")
        return StreamingResponse(lines, media_type=CSV, headers=headers)

    return router


def _listing(
    service: Service, read: Callable[[History, int | None, int], list[Row]]
) -> Callable[..., Response]:
    def listing(after: After = None, limit: Limit = 100) -> Response:
        with service.history() as history:
            return JSONResponse(read(history, after, limit))

    return listing
