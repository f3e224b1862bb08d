"""What both kinds of controller do: watch the fork, pulse the camera, and guard the outputs."""

from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass
from math import ceil, floor, inf
from typing import Any

from hw_sim.controller.motion import PAST_THE_EDGE, Motion
from hw_sim.latency import Latency
from hw_sim.world.pieces import Exposure
from hw_sim.world.timeline import Action
from hw_sim.world.world import World
from sortd.protocol.blocks import Input, Output

MAX_DRIFT = 60e-6
WORKING_OUTPUTS = Output.FEEDER | Output.ARMED


@dataclass(slots=True, eq=False)
class Sighting:
    """A piece as the fork saw it. Counts here never wrap; only the registers do."""

    epoch: int
    lead: int
    trail: int | None = None
    frame: Exposure | None = None  # the simulator's own knowledge, for measuring latency


class Controller(ABC):
    def __init__(self, world: World) -> None:
        self.world = world
        self._timeline, self._encoder = world.timeline, world.belt.encoder
        self._random = world.random_for("controller")
        self.latency = Latency()
        self.switches = 0  # the `Input` bits of the emergency stop, air and bin sensors
        self.requested_recipe = 0
        self.stop_latched = False
        self.boot = self._random.randrange(0xFFFF)
        self.epoch = 0
        self.written: Any = None  # the last block acted on
        self._clock_rate = 1 + self._random.uniform(-MAX_DRIFT, MAX_DRIFT)
        self._motion = Motion(self._timeline, self._encoder, 0.005, self._new_epoch)
        self._watchdog_s = self._heartbeat_s = 0.0
        self._next_check_s = inf
        self._nonce = 0
        world.belt.after_speed_change = self._motion.update
        world.fork.on_change = self._fork_changed
        self.power_on()

    def exchange(self, block: Any) -> Any:
        """Acts on a block whose nonce is new, and returns the block that sortd reads."""
        if block.nonce != self._nonce:
            self._nonce = block.nonce
            if self.powered:
                self.written = block
                self._act_on(block)
        return self.read()

    @abstractmethod
    def read(self) -> Any: ...

    @abstractmethod
    def _act_on(self, block: Any) -> None: ...

    @abstractmethod
    def _reached_camera(self, sighting: Sighting, can_pulse: bool) -> None: ...

    @abstractmethod
    def _drop_commands(self) -> None: ...

    def power_on(self, count: int = 0, clock_s: float = 0.0) -> None:
        self.powered = True
        self.boot = self.boot % 0xFFFF + 1
        self.epoch = 1
        self.outputs = 0
        self.written = None
        self._count_offset = count - floor(self._encoder.value)
        self._clock_zero_s = self._timeline.now_s - clock_s
        self._camera_counts: int | None = None  # no pulse until it is known
        self._debounce_counts = 0
        self._heartbeat: int | None = None
        self._at_fork: Sighting | None = None
        self._waiting: deque[Sighting] = deque()
        self._latch_stop(bool(self.switches & Input.EMERGENCY_STOP))
        if self.world.fork.blocked:
            self._fork_changed(True)

    def power_off(self) -> None:
        self._new_epoch()
        self._drive(0)
        self.powered = False

    def set_switch(self, switch: Input, on: bool) -> None:
        self.switches = self.switches | switch if on else self.switches & ~switch
        if on and switch is Input.EMERGENCY_STOP:
            self._latch_stop(True)

    @property
    def count(self) -> int:
        return floor(self._encoder.value) + self._count_offset

    @property
    def inputs(self) -> int:
        return (
            self.switches
            | Input.FORK_BLOCKED * self.world.fork.blocked
            | Input.MOVING * self._motion.moving
            | Input.REVERSING * self._motion.reversing
            | Input.STOP_LATCHED * self.stop_latched
        )

    def next_scan_s(self, after_s: float) -> float:
        """When a request that arrives then is acted on. The link does the waiting."""
        scan_s = self.world.geometry.scan_s
        return ceil(after_s / scan_s) * scan_s if scan_s else after_s

    def _clock_us(self) -> int:
        return int((self._timeline.now_s - self._clock_zero_s) * self._clock_rate * 1e6)

    def _at_count(self, count: int, action: Action, *arguments: Any) -> None:
        """At that very count if hardware compares it; in the scan after if the program does."""
        if self.world.geometry.stamps == "scan":
            action, arguments = self._in_next_scan, (action, *arguments)
        self._encoder.at(count - self._count_offset + PAST_THE_EDGE, action, *arguments)

    def _in_next_scan(self, action: Action, *arguments: Any) -> None:
        self._timeline.at(self.next_scan_s(self._timeline.now_s), action, *arguments)

    def _pulse(self, sighting: Sighting) -> None:
        if self.world.geometry.stamps == "scan":
            # The program reads its clock as the scan starts, and writes its outputs at the end.
            self._timeline.after(self.world.geometry.scan_s / 2, self._trigger_camera, sighting)
        else:
            self._trigger_camera(sighting)

    def _trigger_camera(self, sighting: Sighting) -> None:
        sighting.frame = self.world.camera.pulse()

    def _note_latency(self, sighting: Sighting) -> None:
        if sighting.frame and sighting.frame.delivered_s is not None:
            self.latency.add(self._timeline.now_s - sighting.frame.delivered_s)

    def _fork_changed(self, blocked: bool) -> None:
        sighting = self._at_fork
        if blocked and sighting:
            sighting.trail = None
        elif blocked:
            self._at_fork = Sighting(self.epoch, self.count)
        elif sighting:
            sighting.trail = trail = self.count
            if self._motion.moving and self._debounce_counts:
                ended = trail + self._debounce_counts - self._count_offset + PAST_THE_EDGE
                self._encoder.at(ended, self._piece_ended, sighting, trail)
            else:
                self._piece_ended(sighting, trail)

    def _piece_ended(self, sighting: Sighting, trail: int) -> None:
        if sighting is not self._at_fork or sighting.trail != trail:
            return
        self._at_fork = None
        if self._camera_counts is None or not (self._motion.moving and self.powered):
            self._reached_camera(sighting, can_pulse=False)
        else:
            self._waiting.append(sighting)
            due = (sighting.lead + trail) // 2 + self._camera_counts
            self._at_count(due, self._pulse_due, sighting)

    def _pulse_due(self, sighting: Sighting) -> None:
        # An older piece still waits only if the camera's distance has just been shortened.
        while sighting in self._waiting:
            oldest = self._waiting.popleft()
            self._reached_camera(oldest, can_pulse=oldest is sighting)

    def _new_epoch(self) -> None:
        self.epoch += 1
        self._encoder.clear()
        self._close_gates()
        if self._at_fork and self._at_fork.trail is not None:
            self._waiting.append(self._at_fork)
            self._at_fork = None
        while self._waiting:
            self._reached_camera(self._waiting.popleft(), can_pulse=False)

    def _close_gates(self) -> None:
        for gate in self.world.gates.each:
            gate.release()
        self._drop_commands()

    def _obey(self, outputs: int, heartbeat: int, watchdog_s: float) -> None:
        now_s = self._timeline.now_s
        if heartbeat != self._heartbeat:
            self._heartbeat, self._heartbeat_s = heartbeat, now_s
        self._watchdog_s = watchdog_s
        if outputs & Output.RESET_STOP and not self.switches & Input.EMERGENCY_STOP:
            self._latch_stop(False)
        self._drive(outputs)
        self._check_heartbeat()

    @property
    def _watchdog_deadline_s(self) -> float:
        return self._heartbeat_s + (self._watchdog_s or inf)

    @property
    def _watchdog_tripped(self) -> bool:
        return self._timeline.now_s >= self._watchdog_deadline_s

    def _check_heartbeat(self) -> None:
        if self._timeline.now_s >= self._next_check_s:
            self._next_check_s = inf
        if self._watchdog_tripped:
            self._drive(Output.RED)
            self._close_gates()
        elif self._watchdog_deadline_s < self._next_check_s:
            self._next_check_s = self._watchdog_deadline_s
            self._timeline.at(self._next_check_s, self._check_heartbeat)

    def _drive(self, outputs: int) -> None:
        if self.stop_latched:
            outputs &= ~WORKING_OUTPUTS
        disarmed = self.outputs & ~outputs & Output.ARMED
        self.outputs = outputs
        self.world.feeder.running = bool(outputs & Output.FEEDER)
        if disarmed:
            self._close_gates()

    def _latch_stop(self, latched: bool) -> None:
        """The stop circuit also holds the belt's drive."""
        if latched == self.stop_latched:
            return
        self.stop_latched = latched
        self._drive(self.outputs)
        self._close_gates()
        (self.world.disturb if latched else self.world.calm)()
        self.world.belt.drive_factors["stop circuit"] = float(not latched)
        self.world.belt.update()
