"""What both kinds of controller do: watch the fork, pulse the camera, and guard the outputs."""

from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count as numbers
from math import ceil, floor, inf
from typing import Any

from hw_sim.controller.motion import PAST_THE_EDGE, Motion
from hw_sim.latency import Latency
from hw_sim.world.gates import Valve
from hw_sim.world.pieces import Exposure
from hw_sim.world.timeline import Action
from hw_sim.world.world import World
from sortd.protocol.blocks import Input, Output, PulseFlag, PulseMode

MAX_DRIFT = 60e-6
# Between the fork and the camera, and as many again that are reported and not acknowledged.
UNO_STRETCHES_KEPT, PLC_STRETCHES_KEPT = 16, 64
WORKING_OUTPUTS = Output.FEEDER | Output.ARMED
# Rounding must not move something that happens at a scan into the next one.
SAME_SCAN = 1e-7  # of a scan


@dataclass(slots=True, eq=False)
class Sighting:
    """A stretch of belt as the fork saw it. Counts here never wrap; only the registers do."""

    epoch: int
    lead: int
    trail: int | None = None
    flags: int = 0  # how it was cut
    # The rest is the simulator's own knowledge: the belt's true travel at each end, and the frame.
    lead_mm: float = 0.0
    trail_mm: float = 0.0
    frame: Exposure | None = None


class Controller(ABC):
    """It looks at the belt only when something can have changed: at once if its stamps are
    latched, and else in the scan after, so that it misses whatever lies between two scans."""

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
        self._scan_s = world.geometry.scan_s if world.geometry.stamps == "scan" else 0.0
        self._motion = Motion(self._timeline, self._encoder, self._next_look_s, self._new_epoch)
        is_uno = world.geometry.link == "serial"
        self._stretches_kept = UNO_STRETCHES_KEPT if is_uno else PLC_STRETCHES_KEPT
        self._look_s = inf
        self._order = numbers()
        self._watchdog_s = self._heartbeat_s = 0.0
        self._next_check_s = inf
        self._nonce = 0
        world.belt.after_speed_change = self._motion.update
        world.fork.on_change = self._wake
        self.power_on()

    def exchange(self, block: Any) -> Any:
        """Acts on a block whose nonce is new, and returns the block that sortd reads."""
        if self._look_s <= self._timeline.now_s:
            self._scan()
        if block.nonce != self._nonce:
            self._nonce = block.nonce
            if self.powered and not self._is_overtaken(block):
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

    def _is_overtaken(self, block: Any) -> bool:
        return False

    def power_on(self, count: int = 0, clock_s: float = 0.0) -> None:
        self.powered = True
        self.boot = self.boot % 0xFFFF + 1
        self.epoch = 1
        self.outputs = 0
        self.written = None
        self._count_offset = count - floor(self._encoder.value)
        self._clock_zero_s = self._timeline.now_s - clock_s
        self._camera_counts: int | None = None  # no pulse until it is known
        self._debounce_counts = self._pulse_counts = 0
        self._pulse_mode: int = PulseMode.SHADOWS
        self._fork_blocked = False
        self._inputs_seen = 0
        self._camera_free_s = 0.0
        self._due: list[tuple[int, int, Action, tuple[Any, ...]]] = []  # a heap, by count
        self._heartbeat: int | None = None
        self._at_fork: Sighting | None = None
        self._waiting: deque[Sighting] = deque()
        self._latch_stop(bool(self.switches & Input.EMERGENCY_STOP))
        self._wake()

    def power_off(self) -> None:
        self._new_epoch()
        self._drive(0)
        self.powered = False

    def set_switch(self, switch: Input, on: bool) -> None:
        self.switches = self.switches | switch if on else self.switches & ~switch
        if on and switch is Input.EMERGENCY_STOP:
            self._latch_stop(True)
        self._inputs_seen |= self.inputs

    @property
    def count(self) -> int:
        return floor(self._encoder.value) + self._count_offset

    @property
    def inputs(self) -> int:
        return (
            self.switches
            | Input.FORK_BLOCKED * self._fork_blocked
            | Input.MOVING * self._motion.moving
            | Input.REVERSING * self._motion.reversing
            | Input.STOP_LATCHED * self.stop_latched
        )

    def next_scan_s(self, after_s: float) -> float:
        """When a request that arrives then is acted on. The link does the waiting."""
        scan_s = self.world.geometry.scan_s
        return ceil(after_s / scan_s - SAME_SCAN) * scan_s if scan_s else after_s

    def _clock_us(self) -> int:
        return int((self._timeline.now_s - self._clock_zero_s) * self._clock_rate * 1e6)

    def _next_look_s(self, after_s: float) -> float:
        return self.next_scan_s(after_s) if self._scan_s else after_s

    def _wake(self, *_: object) -> None:
        if not self._scan_s:
            self._look()
        elif self._look_s == inf:
            self._look_s = self.next_scan_s(self._timeline.now_s)
            self._timeline.at(self._look_s, self._scan)

    def _wake_at(self, count: int) -> None:
        self._encoder.at(count - self._count_offset + PAST_THE_EDGE, self._wake)

    def _scan(self) -> None:
        if self._look_s <= self._timeline.now_s:
            self._look_s = inf
            self._look()

    def _look(self) -> None:
        if not self.powered:
            return
        self._motion.look()
        count, due = self.count, self._due
        self._follow_beam(count)
        while due and due[0][0] <= count:
            _, _, action, arguments = heappop(due)
            action(*arguments)
        if self._waiting:
            self._pulse_when_due(count)

    def _at_count(self, count: int, action: Action, *arguments: Any) -> None:
        """Acts when the controller sees that count, unless the epoch ends first."""
        heappush(self._due, (count, next(self._order), action, arguments))
        self._wake_at(count)

    def _switch(self, output: Action, *arguments: Any) -> None:
        if self._scan_s:
            self._timeline.after(self.world.geometry.output_delay_s, output, *arguments)
        else:
            output(*arguments)

    def _energise(self, valve: Valve, stroke_s: float, max_on_s: float = inf) -> None:
        """A program can release a valve only in a later scan."""
        if scan_s := self._scan_s:
            stroke_s = max(scan_s, self.next_scan_s(stroke_s)) + SAME_SCAN * scan_s
            max_on_s = self.next_scan_s(max_on_s) if max_on_s < inf else inf
        self._switch(valve.energise, stroke_s, max_on_s)

    def _pulse(self, sighting: Sighting) -> None:
        # A program's pulse lasts one scan, and the output must then stay low for one.
        self._camera_free_s = self._timeline.now_s + 1.5 * self._scan_s
        self._switch(self._trigger_camera, sighting)

    def _trigger_camera(self, sighting: Sighting) -> None:
        sighting.frame = self.world.camera.pulse()

    def _note_latency(self, sighting: Sighting) -> None:
        if sighting.frame and sighting.frame.delivered_s is not None:
            self.latency.add(self._timeline.now_s - sighting.frame.delivered_s)

    def _set_pulses(self, mode: int, pulse_counts: int) -> None:
        if mode == self._pulse_mode and pulse_counts == self._pulse_counts:
            return
        self._pulse_mode, self._pulse_counts = mode, pulse_counts
        if (stretch := self._at_fork) and stretch.trail is None:
            self._cut(stretch, max(self.count, stretch.lead))
        elif stretch:
            self._end_stretch(stretch)
        self._wake()

    def _follow_beam(self, count: int) -> None:
        self._fork_blocked = self.world.fork.blocked
        self._inputs_seen |= Input.FORK_BLOCKED * self._fork_blocked
        shaded = self._fork_blocked or self._pulse_mode == PulseMode.ALWAYS
        if (stretch := self._at_fork) and stretch.trail is None and not shaded:
            stretch = self._cut_up_to(stretch, count)
            stretch.trail, stretch.trail_mm = max(count, stretch.lead), self.world.belt.travel.value
            self._wake_at(stretch.trail + self._debounce_counts)
        if stretch and stretch.trail is not None:
            if not self._motion.moving or count >= stretch.trail + self._debounce_counts:
                self._end_stretch(stretch)
            elif shaded:
                stretch.trail = None
        if shaded and self._at_fork:
            self._cut_up_to(self._at_fork, count)
        elif shaded:
            self._begin_stretch(count, self.world.belt.travel.value)

    def _begin_stretch(self, lead: int, lead_mm: float, flags: int = 0) -> Sighting:
        self._at_fork = Sighting(self.epoch, lead, None, flags, lead_mm)
        if self._pulse_counts:
            self._wake_at(lead + self._pulse_counts + 1)
        return self._at_fork

    def _cut_up_to(self, stretch: Sighting, count: int) -> Sighting:
        """Returns the stretch that is then in the beam."""
        while 0 < self._pulse_counts < count - stretch.lead:
            stretch = self._cut(stretch, stretch.lead + self._pulse_counts)
        return stretch

    def _cut(self, stretch: Sighting, at_count: int) -> Sighting:
        since_mm = (self.count - at_count) / self.world.geometry.counts_per_mm
        stretch.trail, stretch.trail_mm = at_count, self.world.belt.travel.value - since_mm
        stretch.flags |= PulseFlag.CUT_AT_TRAIL
        self._end_stretch(stretch)
        return self._begin_stretch(at_count, stretch.trail_mm, PulseFlag.CUT_AT_LEAD)

    def _end_stretch(self, stretch: Sighting) -> None:
        self._at_fork = None
        self._waiting.append(stretch)
        if self._camera_counts is None or not self._motion.moving:
            self._give_up_waiting()
            return
        if len(self._waiting) > self._stretches_kept:
            self._reached_camera(self._waiting.popleft(), can_pulse=False)
        self._wake_at(self._pulse_count(stretch))

    def _pulse_count(self, stretch: Sighting) -> int:
        assert stretch.trail is not None
        assert self._camera_counts is not None
        return (stretch.lead + stretch.trail) // 2 + self._camera_counts

    def _pulse_when_due(self, count: int) -> None:
        while self._waiting and self._pulse_count(stretch := self._waiting[0]) <= count:
            wanted = not (
                self._pulse_mode == PulseMode.FRONTS and stretch.flags & PulseFlag.CUT_AT_LEAD
            )
            if wanted and self._timeline.now_s < self._camera_free_s:
                self._timeline.at(self._camera_free_s, self._wake)
                return
            self._reached_camera(self._waiting.popleft(), can_pulse=wanted)

    def _give_up_waiting(self) -> None:
        while self._waiting:
            self._reached_camera(self._waiting.popleft(), can_pulse=False)

    def _new_epoch(self) -> None:
        self.epoch += 1
        self._inputs_seen |= self.inputs
        self._due.clear()
        self._close_gates()
        if self._at_fork and self._at_fork.trail is not None:
            self._waiting.append(self._at_fork)
            self._at_fork = None
        self._give_up_waiting()

    def _close_gates(self) -> None:
        for valve in self.world.gates.each:
            self._switch(valve.release)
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
