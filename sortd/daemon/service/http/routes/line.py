"""The line's state, and the orders that change it. A route's summary goes in the change log."""

from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field

from sortd.daemon.service.http.routes.requests import Api, Body, answers_with
from sortd.daemon.service.plant.metrics import MEDIA_TYPE
from sortd.daemon.service.status import LineStatus
from sortd.model.states import Mode
from sortd.model.words import WORDS
from sortd.records.answers import Described

router = APIRouter()


class Start(Body):
    mode: Literal["sort", "dry-run", "teach"] = "sort"


class Acknowledgement(Body):
    name: str | None = None


class GateTest(Body):
    nozzle: int | None = Field(None, description="Of a bank, from 1. Else each in turn.")


class HealthAnswer(Described):
    ok: bool
    problems: list[str]


@router.get("/health", responses={503: {"model": HealthAnswer}})
async def health(api: Api, response: Response) -> HealthAnswer:
    problems = api.status().problems
    response.status_code = 503 if problems else 200
    return HealthAnswer(ok=not problems, problems=problems)


@router.get("/metrics", **answers_with(MEDIA_TYPE))
async def metrics(request: Request) -> Response:
    return Response(request.app.state.metrics.scrape(), media_type=MEDIA_TYPE)


@router.get("/api/status")
async def status(api: Api) -> LineStatus:
    return api.status()


@router.get("/api/words")
async def words() -> dict[str, Any]:
    return WORDS


@router.post("/api/sign-in", status_code=204, summary="Sign in")
async def sign_in() -> None:
    """Changes nothing. Like every POST, it is refused with a wrong password."""


@router.post("/api/start", summary="Start the line")
async def start(api: Api, order: Start | None = None) -> LineStatus:
    await api.line.start(Mode(order.mode if order else Mode.SORT))
    return api.status()


@router.post("/api/stop", summary="Stop the line")
async def stop(api: Api) -> LineStatus:
    await api.line.stop()
    return api.status()


@router.post("/api/alarms/acknowledge", summary="Acknowledge alarms")
async def acknowledge(api: Api, order: Acknowledgement | None = None) -> LineStatus:
    await api.line.acknowledge(order.name if order else None)
    return api.status()


@router.post("/api/gates/{name}/fire", summary="Test a gate")
async def fire(api: Api, name: str, order: GateTest | None = None) -> LineStatus:
    await api.line.test_fire(name, order.nozzle if order else None)
    return api.status()
