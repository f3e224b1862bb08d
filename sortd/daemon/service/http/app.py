"""The HTTP application: its routes, its guard, and the one shape that errors have."""

import asyncio
import sqlite3
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect

from sortd.daemon.service.commands import Commands
from sortd.daemon.service.http.guard import Guard, refusal
from sortd.daemon.service.http.routes import (
    line,
    photos,
    pictures,
    recipes,
    records,
    sack,
    teaching,
)
from sortd.daemon.service.plant.metrics import Metrics
from sortd.daemon.service.recipes.bins import BinsError
from sortd.daemon.service.recipes.folder_threads import FolderHungError
from sortd.model.errors import CameraError, InputError, SortdError
from sortd.records.answers import Described
from sortd.records.history import NotFoundError

MAX_REQUEST_BYTES = 100_000_000
# The first that fits.
STATUSES = (
    (NotFoundError, 404),
    (InputError, 400),
    (CameraError, 503),
    (FolderHungError, 503),
    (SortdError, 409),
)
EXPLAINED = (
    SortdError,
    OSError,
    sqlite3.Error,
    RequestValidationError,
    HTTPException,
    ClientDisconnect,
)


class Refusal(Described):
    error: str
    remedy: str
    where: str
    bins: list[str] | None = None


def make_app(
    commands: Commands, metrics: Metrics, host: str, password: str | None, offers_tls: bool
) -> FastAPI:
    app = FastAPI(
        title="sortd",
        version=version("sortd"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # these pages load their scripts from the internet
        redoc_url=None,
        responses={"4XX": {"model": Refusal}},
    )
    app.state.commands, app.state.metrics, app.state.one_upload = commands, metrics, asyncio.Lock()
    for subject in (line, recipes, photos, pictures, records, teaching, sack):
        app.include_router(subject.router)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))  # last
    for kind in EXPLAINED:
        app.add_exception_handler(kind, _explain)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_REQUEST_BYTES)
    app.add_middleware(
        Guard, host=host, password=password, offers_tls=offers_tls, log=commands.records.log_change
    )
    return app


async def _explain(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        remedy = "Send JSON as docs/api.md describes, with Content-Type: application/json."
        return refusal(400, first["msg"], remedy, ".".join(map(str, first["loc"])))
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, ClientDisconnect):
        return refusal(400, "the upload was broken off")
    if isinstance(error, sqlite3.Error):
        return refusal(500, f"the records cannot be read: {error}", "See the alarms.")
    if isinstance(error, OSError):
        remedy = "Check the file's permissions and the free space."
        return refusal(500, str(error.strerror), remedy, str(error.filename or ""))
    assert isinstance(error, SortdError)
    status = next(status for kind, status in STATUSES if isinstance(error, kind))
    bins = {"bins": error.bins} if isinstance(error, BinsError) else {}
    return refusal(status, error.cause, error.remedy, error.where, **bins)
