"""Serves the technician's page and its API on loopback, in the simulator's own event loop."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.trustedhost import TrustedHostMiddleware

from hw_sim.errors import BadInput, SimulatorError
from hw_sim.live.api import router
from hw_sim.live.line import LiveLine
from hw_sim.live.scorer import Scorer

PAGE = Path(__file__).parents[1] / "page"


@asynccontextmanager
async def serve_page(line: LiveLine, scorer: Scorer) -> AsyncIterator[str]:
    """Yields the page's address."""
    try:
        listener = socket.create_server(("127.0.0.1", line.scenario.page_port))
    except OSError as error:
        raise SimulatorError(
            f"cannot serve the technician's page: {error.strerror}",
            "Stop the other hw-sim, or give this one its own page_port.",
        ) from None
    app = _app(line, scorer)
    config = uvicorn.Config(app, log_config=None, lifespan="off", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    server.capture_signals = nullcontext  # type: ignore[assignment,method-assign]
    with listener:
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            await serving


def _app(line: LiveLine, scorer: Scorer) -> FastAPI:
    app = FastAPI(title="hw-sim", docs_url=None, redoc_url=None)
    app.state.line, app.state.scorer = line, scorer
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    app.add_exception_handler(BadInput, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse)
    app.include_router(router, dependencies=[Depends(_from_own_page)])
    app.mount("/", StaticFiles(directory=PAGE, html=True, check_dir=False))
    return app


async def _from_own_page(request: Request) -> None:
    own = f"http://{request.headers['host']}"
    if request.headers.get("origin", own) != own:
        raise BadInput("another site's page may not work this line")


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"error": f"{first['loc'][-1]}: {first['msg']}"}, 422)
    return JSONResponse({"error": str(error)}, 400)
