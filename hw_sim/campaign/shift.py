"""One seeded shift on any line, scored by the referee."""

from collections import Counter
from dataclasses import dataclass

from hw_sim.campaign.daemon import VirtualDaemon
from hw_sim.faults import FAULTS, SURVIVABLE, Injection, random_faults
from hw_sim.plant import Plant
from hw_sim.referee.score import Score
from hw_sim.world.geometry import Geometry
from hw_sim.world.line_file import line_file
from hw_sim.world.pieces import catalogue_without_pixels
from sortd.settings.line import Line

# The other two need a disk and a time of day, and would only excuse pieces here.
REAL_ONLY = ("disk-full", "clock-step", "records-damaged", "folder-hang", "recipe-crashes-vision")
VIRTUAL_FAULTS = tuple(name for name in SURVIVABLE if name not in REAL_ONLY)
SMALL_FAULT_EVERY = 60  # pieces; these faults touch only three each
SMALL_FAULT_EVERY_MM = 4000.0  # of a wide belt, where they touch a few pictures' worth
STOP_EVERY_S = 40
FAULTS_PER_STOP = 8  # at the least
RECORDS_WITHIN_S = 8.0
UNWANTED, GOOD = "unwanted", "good"


@dataclass(frozen=True)
class Shift:
    geometry: Geometry
    seed: int = 0
    pieces: int = 1000
    faults: tuple[str, ...] = ()  # drawn from at random; the operator then also presses Stop
    fault_every_s: float = 5.0
    # Equally likely, and a name may be repeated. A gate's name belongs in that gate, GOOD in the
    # default lane, and UNWANTED in the first gate, which then takes all that is doubtful too.
    classes: tuple[str, ...] = ()  # else one for each gate
    stated_travel: str | None = None  # the line file's `camera.travel`, if not the true one
    poll_s: float | None = None  # the line file's `controller.poll`, if not the default
    may_let_escape: bool = False  # with no fault: the reject gate's rest is too long for the line
    planned: tuple[Injection, ...] = ()  # faults at set times, in order

    def line(self) -> Line:
        file = line_file(self.geometry, {"device": "virtual"} if self.geometry.baud else {})
        if self.geometry.baud:
            file["controller"]["baud"] = self.geometry.baud
        if self.poll_s is not None:
            file["controller"]["poll"] = f"{self.poll_s} s"
        file["camera"]["travel"] = self.stated_travel or self.geometry.travel
        return Line.model_validate(file)

    def plant(self) -> Plant:
        gates = [gate.name for gate in self.geometry.gates]
        lanes = {GOOD: None, UNWANTED: gates[0]} | {name: name for name in gates}
        catalogue = catalogue_without_pixels(self.geometry, list(self.classes))
        reject_lane = gates[0] if UNWANTED in self.classes else None
        return Plant(self.geometry, self.seed, catalogue, lanes, reject_lane)


@dataclass(frozen=True)
class ShiftReport:
    score: Score
    failures: list[str]  # empty if it passed; shares are judged on many shifts together
    findings: list[str]
    faults: int
    alarms: Counter[str]
    reasons: Counter[str]  # each record's, or else its outcome
    seconds: float
    exchanges: int


def run_shift(shift: Shift, line: Line | None = None) -> ShiftReport:
    """The same shift gives the same report. `line` replaces the true line file."""
    plant, rate_per_s = shift.plant(), shift.geometry.rate_per_s
    daemon = VirtualDaemon(plant, line or shift.line())
    world, referee = plant.world, plant.referee
    world.feeder.remaining = shift.pieces
    plant.faults.schedule(shift.planned)
    if faults := [name for name in shift.faults if FAULTS[name].applies_to(world.geometry)]:
        plant.faults.schedule(random_faults(shift.seed, shift.fault_every_s, faults))
    if small := [name for name in faults if not FAULTS[name].duration_s]:
        every_s = SMALL_FAULT_EVERY / rate_per_s
        if world.geometry.is_wide:
            every_s = SMALL_FAULT_EVERY_MM / world.geometry.speed_mm_per_s
        every_s = min(every_s, shift.fault_every_s)
        plant.faults.schedule(random_faults(~shift.seed, every_s, small))
    # Records come in order, so one can wait for a piece that rides the whole belt.
    within_s = RECORDS_WITHIN_S + shift.geometry.end_mm / shift.geometry.speed_mm_per_s
    stop_every_s = round(max(STOP_EVERY_S, FAULTS_PER_STOP * shift.fault_every_s))
    deadline_s = 60 + 10 * shift.pieces / rate_per_s
    while (world.feeder.remaining > 0 or world.belt.pieces) and world.now_s < deadline_s:
        world.advance(world.now_s + 1)
        referee.settle(world.now_s - within_s)
        if shift.faults and round(world.now_s) % stop_every_s == 0:
            daemon.press_stop()
    plant.faults.cancel_schedules()
    ended_s = world.now_s
    while world.now_s < ended_s + within_s and (
        referee.awaits_records() or not daemon.logic.is_empty
    ):
        world.advance(world.now_s + 0.5)
    score = referee.settle()
    failures = score.breaches()
    if score.untouched_escaped and not shift.may_let_escape:
        failures.append(f"{score.untouched_escaped} pieces escaped with no fault")
    if score.fed < shift.pieces:
        failures.append(f"the line did not recover, and took only {score.fed} pieces")
    return ShiftReport(
        score,
        failures,
        referee.findings,
        sum(plant.faults.injected.values()),
        +daemon.alarms,
        daemon.reasons,
        world.now_s,
        daemon.exchanges,
    )
