"""The HTTP application: its routes, its guard, and the one shape that errors have."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect

from sortd.daemon.service.http.guard import Guard, refusal
from sortd.daemon.service.http.routes import line, photos, pictures, recipes, records
from sortd.daemon.service.plant import metrics
from sortd.daemon.service.recipes import belt_teaching, boundaries
from sortd.daemon.service.recipes.bins import BinsError
from sortd.daemon.service.service import Service
from sortd.model.errors import CameraError, InputError, SortdError
from sortd.records.history import NotFoundError

MAX_REQUEST_BYTES = 100_000_000
# The first that fits.
STATUSES = ((NotFoundError, 404), (InputError, 400), (CameraError, 503), (SortdError, 409))


def make_app(service: Service, password: str | None) -> FastAPI:
    app = FastAPI(
        title="sortd",
        version=version("sortd"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # these pages load their scripts from the internet
        redoc_url=None,
    )
    for subject in (line, recipes, photos, pictures, records, belt_teaching, boundaries, metrics):
        app.include_router(subject.routes(service))
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))  # last
    for kind in (SortdError, OSError, RequestValidationError, HTTPException, ClientDisconnect):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_REQUEST_BYTES)
    log = service.recorder.records.add_change
    app.add_middleware(Guard, host=service.line.http.host, password=password, log=log)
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
    if isinstance(error, OSError):
        remedy = "Check the file's permissions and the free space."
        return refusal(500, str(error.strerror), remedy, str(error.filename or ""))
    assert isinstance(error, SortdError)
    status = next(status for kind, status in STATUSES if isinstance(error, kind))
    bins = {"bins": error.bins} if isinstance(error, BinsError) else {}
    return refusal(status, error.cause, error.remedy, error.where, **bins)
