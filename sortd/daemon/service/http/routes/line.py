"""The line's state, and the orders that change it."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from sortd.daemon.service.control_channel import NotNowError
from sortd.daemon.service.http.routes.bodies import Body
from sortd.daemon.service.service import Service
from sortd.ipc.messages import TestFire
from sortd.model.alarms import ALARMS, Alarm
from sortd.model.states import LineState, Mode
from sortd.records.history import NotFoundError
from sortd.settings.mistakes import folded, suggest
from sortd.tracking.dialects import dialect_of


class Start(Body):
    mode: Literal["sort", "dry-run", "teach"] = "sort"


class Acknowledgement(Body):
    name: str | None = None


def routes(service: Service) -> APIRouter:
    router, control = APIRouter(), service.control

    @router.get("/health")
    async def health() -> JSONResponse:
        problems = service.problems()
        return JSONResponse({"ok": not problems, "problems": problems}, 503 if problems else 200)

    @router.get("/api/status")
    async def status() -> JSONResponse:
        return JSONResponse(service.status())

    @router.post("/api/start")
    async def start(order: Start | None = None) -> JSONResponse:
        mode = Mode(order.mode if order else Mode.SORT)
        await control.set_mode(mode)
        if control.status and control.status.mode is Mode.STOP:
            raise NotNowError("the line did not start", ALARMS[Alarm.EMERGENCY_STOP].remedy)
        return await status()

    @router.post("/api/stop")
    async def stop() -> JSONResponse:
        await control.set_mode(Mode.STOP)
        return await status()

    @router.post("/api/alarms/acknowledge")
    async def acknowledge(order: Acknowledgement | None = None) -> JSONResponse:
        name = order.name if order else None
        if name is not None and name not in ALARMS:
            raise NotFoundError(f'there is no alarm "{name}"', suggest(name, ALARMS))
        await control.acknowledge(ALARMS.get(name or ""))
        return await status()

    @router.post("/api/gates/{name}/fire")
    async def fire(name: str) -> JSONResponse:
        _check_test_firing(service, name)
        control.send(TestFire(folded(name)))
        return await status()

    return router


def _check_test_firing(service: Service, gate: str) -> None:
    line, status = service.line, service.control.status
    if folded(gate) not in line.gates:
        raise NotFoundError(f'this line has no gate "{gate}"', suggest(gate, line.gates))
    if not dialect_of(line.controller).commands_gates:
        raise NotNowError("on this link the PLC owns the gates", "Fire it from the PLC.")
    if status is None or status.state is not LineState.STOPPED:
        raise NotNowError("a gate is tested only while the line is stopped", "Stop the line.")
