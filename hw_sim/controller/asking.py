"""The PLC of `modbus-result`, which asks sortd for a lane, and aims and guards its own gates."""

from collections import deque

from hw_sim.controller.core import Controller, Sighting
from hw_sim.world.world import World
from sortd.protocol.blocks import Output
from sortd.protocol.handshake import Answer, Question

ANSWER_TIMEOUT_S = 0.2
WATCHDOG_S = 0.5
SIGHTINGS_KEPT = 256
# A dead encoder goes unnoticed for the stall time, so that is only this much travel.
STALL_MM = 1.0


class AskingController(Controller):
    """Its program was written for the true geometry, so it never reads the line file."""

    def __init__(self, world: World) -> None:
        self._geometry = world.geometry
        self._stall_s = min(world.geometry.stall_s, STALL_MM / world.geometry.speed_mm_per_s)
        super().__init__(world)

    def power_on(self, count: int = 0, clock_s: float = 0.0) -> None:
        self._piece = 0
        self._asked: Sighting | None = None
        self._asked_s = 0.0
        self._aimed: set[Sighting] = set()
        self._passed: deque[Sighting] = deque(maxlen=SIGHTINGS_KEPT)
        super().power_on(count, clock_s)
        self._watched_from = count
        self._camera_counts = self._counts(self._geometry.camera_mm)
        self._debounce_counts = self._counts(self._geometry.debounce_mm)
        self._motion.configure(self._stall_s, self._counts(self._geometry.backlash_mm))

    def read(self) -> Question:
        return Question(
            nonce=self.written.nonce if self.written else 0,
            piece=self._piece,
            inputs=self.inputs,
            recipe=self.requested_recipe,
        )

    def _act_on(self, answer: Answer) -> None:
        self._obey(answer.outputs | Output.ARMED, answer.heartbeat, WATCHDOG_S)
        if self._is_asking() and self._asked and answer.piece == self._piece:
            sighting, self._asked = self._asked, None
            self._note_latency(sighting)
            if 1 <= answer.lane <= len(self.world.gates.each):
                self._aim(sighting, answer.lane - 1)

    def _counts(self, length_mm: float) -> int:
        return round(length_mm * self._geometry.counts_per_mm)

    def _is_asking(self) -> bool:
        return self._asked is not None and self._timeline.now_s < self._asked_s + ANSWER_TIMEOUT_S

    def _reached_camera(self, sighting: Sighting, can_pulse: bool) -> None:
        self._passed.append(sighting)
        ready = self.outputs & Output.ARMED and self.written.ready
        if can_pulse and ready and not self._is_asking():
            self._piece = self._piece % 0xFFFF + 1
            self._asked, self._asked_s = sighting, self._timeline.now_s
            self.world.on_stretch(self.boot, self._piece, sighting.lead_mm, sighting.trail_mm)
            self._pulse(sighting)

    def _aim(self, sighting: Sighting, gate: int) -> None:
        assert sighting.trail is not None
        line, valve = self._geometry, self._geometry.gates[gate]
        centre = (sighting.lead + sighting.trail) // 2
        early_s = valve.opening_delay_s + (valve.stroke_s + line.scan_s) / 2
        position = centre + self._counts(valve.distance_mm - line.speed_mm_per_s * early_s)
        fits = sighting.trail - sighting.lead <= self._counts(
            line.longest_piece_mm + line.tolerance_mm
        )
        if fits and sighting.epoch == self.epoch and position > self.count:
            self._aimed.add(sighting)
            self._at_count(position, self._fire_if_alone, sighting, gate)

    def _fire_if_alone(self, sighting: Sighting, gate: int) -> None:
        if sighting not in self._aimed:
            return
        self._aimed.remove(sighting)
        line, valve = self._geometry, self._geometry.gates[gate]
        open_s = valve.stroke_s + valve.closing_delay_s + valve.jitter_s + self._stall_s
        at_gate = self.count - self._counts(valve.distance_mm)
        margin = self._counts(valve.width_mm / 2 + line.tolerance_mm + line.scan_mm)
        start = at_gate - margin
        end = at_gate + margin + self._counts(line.max_speed_mm_per_s * open_s + 2 * line.scan_mm)
        others = (*self._passed, *self._waiting, self._at_fork)
        if start > self._watched_from and not any(
            other.lead <= end and (other.trail is None or other.trail >= start)
            for other in others
            if other and other is not sighting
        ):
            self._energise(self.world.gates.each[gate], valve.stroke_s)

    def _new_epoch(self) -> None:
        super()._new_epoch()
        self._passed.clear()
        self._watched_from = self.count + self._counts(self._geometry.backlash_mm)

    def _drop_commands(self) -> None:
        self._aimed.clear()
