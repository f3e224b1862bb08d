"""The controller that reports its pulses, and fires gates at the counts that sortd sends ahead."""

from collections import deque
from itertools import islice
from typing import Generic, TypeVar

from hw_sim.controller.core import Controller, Sighting
from hw_sim.controller.motion import STALL_AT_BOOT_S
from hw_sim.world.gates import Valve
from hw_sim.world.world import World
from sortd.protocol.blocks import (
    COMMAND_SLOTS,
    PULSE_SLOTS,
    Command,
    Firing,
    Input,
    Output,
    Pulse,
    PulseFlag,
    Reply,
    Request,
    Result,
)
from sortd.protocol.wrapping import MASK_16, MASK_32, ahead_16, ahead_32

PICTURED_KEPT = 256

Report = TypeVar("Report", Pulse, Firing)


class Reports(Generic[Report]):
    """Kept until acknowledged; on overflow the oldest is lost."""

    def __init__(self, capacity: int, slots: int) -> None:
        self.kept: deque[Report] = deque(maxlen=capacity)
        self._slots = slots
        self.newest = 0

    def next_sequence(self) -> int:
        self.newest = (self.newest + 1) & MASK_16
        return self.newest

    def acknowledge(self, sequence: int) -> None:
        if self.kept and (covered := (sequence - self.kept[0].sequence) & MASK_16) < len(self.kept):
            for _ in range(covered + 1):
                self.kept.popleft()

    def oldest(self) -> tuple[Report, ...]:
        return tuple(islice(self.kept, self._slots)) if self.kept else ()


class CommandedController(Controller):
    def __init__(self, world: World) -> None:
        self._geometry = geometry = world.geometry
        self._gates_with_feedback = [
            (bit, valve)
            for bit, bank in enumerate(world.gates.banks)
            for valve in bank
            if valve.geometry.feedback
        ]
        self._nozzles = max(gate.nozzles for gate in geometry.gates)
        super().__init__(world)
        if geometry.exit_fork_mm is not None:
            world.exit_fork.on_change = self._exit_fork_changed

    def power_on(self, count: int = 0, clock_s: float = 0.0) -> None:
        self._pulses: Reports[Pulse] = Reports(self._stretches_kept, PULSE_SLOTS)
        self._firings: Reports[Firing] = Reports(self._geometry.queue, COMMAND_SLOTS)
        self._queue: dict[int, Command] = {}  # by id
        self._pictured: deque[Sighting] = deque(maxlen=PICTURED_KEPT)
        self._exits = self._exit_lead = self._newest_command = 0
        self._max_on_s = 0.0
        self._stall_s = STALL_AT_BOOT_S
        self._seen_inputs = self._seen_open = self._seen_closed = 0
        self._exit_fork_blocked = False
        super().power_on(count, clock_s)

    def read(self) -> Reply:
        oldest = self._waiting[0] if self._waiting else self._at_fork
        count = self.count
        return Reply(
            nonce=self.written.nonce if self.written else 0,
            boot=self.boot,
            epoch=self.epoch & MASK_16,
            queue_size=self._geometry.queue,
            gates=len(self._geometry.gates),
            nozzles=self._nozzles,
            now_us=self._clock_us() & MASK_32,
            count=count & MASK_32,
            reported_to=(oldest.lead if oldest else count) & MASK_32,
            inputs=self.inputs,
            seen_inputs=self._seen_inputs,
            recipe=self.requested_recipe,
            seen_open=self._seen_open,
            seen_closed=self._seen_closed,
            exits=self._exits & MASK_16,
            exit_lead=self._exit_lead & MASK_32,
            newest_pulse=self._pulses.newest,
            newest_command=self._newest_command,
            pulses=self._pulses.oldest(),
            firings=self._firings.oldest(),
        )

    def _is_overtaken(self, request: Request) -> bool:
        if request.boot != self.boot or self._heartbeat is None or self._watchdog_tripped:
            return False
        return ahead_16(request.heartbeat, self._heartbeat) < 0

    def _act_on(self, request: Request) -> None:
        self._take_settings(request)
        self._obey(request.outputs, request.heartbeat, request.watchdog_ms / 1e3)
        self._latch_inputs()
        if request.boot == self.boot:
            self._pulses.acknowledge(request.pulse_ack)
            self._firings.acknowledge(request.firing_ack)
            for command in request.commands:
                if ahead_16(command.id, self._newest_command) > 0:
                    self._newest_command = command.id
                    self._take(command, request)

    def _take_settings(self, request: Request) -> None:
        if request.camera_counts != self._camera_counts:
            self._camera_counts = request.camera_counts
            for stretch in self._waiting:
                self._wake_at(self._pulse_count(stretch))
        self._debounce_counts = request.debounce_counts
        self._max_on_s = request.max_on_ms / 1e3
        self._stall_s = request.stall_us / 1e6 or self._stall_s
        self._motion.configure(self._stall_s, request.backlash_counts)
        self._set_pulses(request.pulse_mode, request.pulse_counts)
        belt = self.world.belt
        if request.count_us / 1e6 != belt.count_time_s:
            belt.count_time_s = request.count_us / 1e6
            belt.update()

    def _latch_inputs(self) -> None:
        inputs, motion = self.inputs, self._motion
        self._seen_inputs = self._inputs_seen | inputs | Input.MOVING * motion.has_advanced
        self._inputs_seen, motion.has_advanced = inputs, False
        seen_open = seen_closed = 0
        for bit, gate in self._gates_with_feedback:
            seen_open |= gate.seen_open << bit
            seen_closed |= gate.seen_closed << bit
            gate.seen_open, gate.seen_closed = gate.is_open, not gate.is_open
        self._seen_open, self._seen_closed = seen_open, seen_closed

    def _take(self, command: Command, request: Request) -> None:
        is_test = request.outputs & Output.TEST_FIRING
        count = self.count
        ahead = ahead_32(command.position, count)
        if not is_test and request.epoch != self.epoch & MASK_16:
            self._report(command, Result.WRONG_EPOCH)
        elif not self._valves_of(command):
            self._report(command, Result.NO_SUCH_GATE)
        elif is_test and not (self.stop_latched or self._watchdog_tripped):
            self._fire(command)
        elif not self.outputs & Output.ARMED:
            self._report(command, Result.DROPPED)
        elif ahead <= self._motion.behind_counts:
            self._report(command, Result.LATE)
        elif len(self._queue) >= self._geometry.queue:
            self._report(command, Result.QUEUE_FULL)
        else:
            self._queue[command.id] = command
            self._at_count(count + ahead, self._command_due, command)
            if not self._geometry.is_wide:
                self._time_answer(command, ahead)

    def _valves_of(self, command: Command) -> list[Valve]:
        """Empty unless every one of them exists."""
        banks, first = self.world.gates.banks, command.first_nozzle
        if not 1 <= command.gate <= len(banks):
            return []
        valves = banks[command.gate - 1][first : first + command.nozzles]
        return valves if len(valves) == command.nozzles else []

    def _time_answer(self, command: Command, ahead: int) -> None:
        """A command names no piece, so it is taken to answer the picture nearest to its aim."""
        gate, travel = self._geometry.gates[command.gate - 1], self.world.belt.travel
        aim_mm = travel.value + ahead / self._geometry.counts_per_mm - gate.distance_mm
        aim_mm += travel.rate * (gate.opening_delay_s + command.stroke_us / 2e6)
        for stretch in reversed(self._pictured):
            if stretch.lead_mm - gate.width_mm <= aim_mm:
                if aim_mm <= stretch.trail_mm + gate.width_mm:
                    self._note_latency(stretch)
                return

    def _command_due(self, command: Command) -> None:
        if self._queue.get(command.id) is command:
            self._fire(self._queue.pop(command.id))

    def _fire(self, command: Command) -> None:
        for valve in self._valves_of(command):
            self._energise(valve, command.stroke_us / 1e6, self._max_on_s)
        self._report(command, Result.FIRED)

    def _report(self, command: Command, result: Result) -> None:
        sequence = self._firings.next_sequence()
        self._firings.kept.append(Firing(sequence, command.id, result, self.count & MASK_32))

    def _drop_commands(self) -> None:
        for command in self._queue.values():
            self._report(command, Result.DROPPED)
        self._queue.clear()

    def _reached_camera(self, sighting: Sighting, can_pulse: bool) -> None:
        assert sighting.trail is not None
        sequence = self._pulses.next_sequence()
        self._pulses.kept.append(
            Pulse(
                sequence,
                sighting.epoch & MASK_16,
                sighting.lead & MASK_32,
                sighting.trail & MASK_32,
                self.count & MASK_32,
                self._clock_us() & MASK_32,
                sighting.flags | PulseFlag.PULSED * can_pulse,
            )
        )
        self.world.on_stretch(self.boot, sequence, sighting.lead_mm, sighting.trail_mm)
        if can_pulse:
            self._pictured.append(sighting)
            self._pulse(sighting)

    def _exit_fork_changed(self, blocked: bool) -> None:
        if self._scan_s:
            self._timeline.at(self.next_scan_s(self._timeline.now_s), self._read_exit_fork)
        else:
            self._read_exit_fork()

    def _read_exit_fork(self) -> None:
        was_blocked, self._exit_fork_blocked = self._exit_fork_blocked, self.world.exit_fork.blocked
        if self._exit_fork_blocked and not was_blocked:
            self._exits += 1
            self._exit_lead = self.count
