"""A person's orders to the line itself. Each returns once control has confirmed it."""

from sortd.daemon.service.control_channel import ControlChannel, NotNowError
from sortd.model.alarms import ALARMS, Alarm
from sortd.model.states import LineState, Mode
from sortd.records.history import NotFoundError
from sortd.settings.line import Line
from sortd.settings.mistakes import folded, suggest
from sortd.tracking.dialects import dialect_of


class LineOrders:
    def __init__(self, line: Line, control: ControlChannel) -> None:
        self._line = line
        self._control = control

    async def start(self, mode: Mode) -> None:
        await self._control.set_mode(mode)
        if (status := self._control.status) and status.mode is Mode.STOP:
            is_tripped = any(a.active and a.name is Alarm.EMERGENCY_STOP for a in status.alarms)
            remedy = Alarm.EMERGENCY_STOP.remedy if is_tripped else "Try again."
            raise NotNowError("the line did not start", remedy)

    async def stop(self) -> None:
        await self._control.set_mode(Mode.STOP)

    async def acknowledge(self, name: str | None) -> None:
        """With no name, every alarm."""
        if name is not None and name not in ALARMS:
            raise NotFoundError(f'there is no alarm "{name}"', suggest(name, ALARMS))
        await self._control.acknowledge(None if name is None else ALARMS[name])

    async def test_fire(self, gate: str, nozzle: int | None = None) -> None:
        """People number a bank's nozzles from 1. With none named, each fires in turn."""
        line, status = self._line, self._control.status
        if folded(gate) not in line.gates:
            raise NotFoundError(f'this line has no gate "{gate}"', suggest(gate, line.gates))
        nozzles = line.gates[folded(gate)].nozzles
        if nozzle is not None and not 1 <= nozzle <= nozzles:
            raise NotFoundError(f"{gate} has no nozzle {nozzle}", f"It has 1 to {nozzles}.")
        if not dialect_of(line.controller).commands_gates:
            raise NotNowError("on this link the PLC owns the gates", "Fire it from the PLC.")
        if status is None or status.state is not LineState.STOPPED:
            raise NotNowError("a gate is tested only while the line is stopped", "Stop the line.")
        await self._control.test_fire(folded(gate), None if nozzle is None else nozzle - 1)
