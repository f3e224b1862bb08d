"""Every fault on real processes, on `cell` and `wide-belt`; and the link's and the PC's elsewhere.

One teaching and one daemon serve a link's faults, in turn, and the frames are classified once they
are all over. Arguments narrow the run to those lines or faults.
"""

import asyncio
import math
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from rich import print
from rich.table import Table

from hw_sim.demo.demo import Demo, open_demo
from hw_sim.demo.operator import STALE_S
from hw_sim.effects import ROLLOVER_AFTER_S
from hw_sim.faults import FAULTS
from hw_sim.referee.score import Score
from hw_sim.scenario import Scenario
from hw_sim.world.machines import wide_belt

LINES = {
    "modbus-tcp": Scenario(machine="cell"),
    "serial": Scenario(machine="workshop"),
    "modbus-rtu": Scenario(machine="fastest", link="modbus-rtu"),
    "modbus-result": Scenario(machine="fastest", link="modbus-result"),
    "wide-belt": Scenario(machine="wide-belt", rate_per_s=500),
}
WITH_EVERY_FAULT = ("modbus-tcp", "wide-belt")
FEEDING_BEFORE_S, FEEDING_AFTER_S = 0.5, 1.5
# One spoilt frame can pass unnoticed, as when a neighbour's frame shows the same piece.
REPEATS_OF_A_BRIEF_FAULT = 2
# The few pieces about one fault show only that sorting resumed. The referee judges their sum.
LEAST_OF_SORTABLE_AFTER_ONE = 0.5
# At a higher rate, more than ten pieces lie between the feeder and the first sensor that can tell.
DETECTION_RATE_PER_S = 10
DETECTION_PIECES = 10
SCORES = (
    *("fed", "untouched_sortable", "untouched_right", "misrouted", "false_records"),
    "verdicts_checked",
)
# On a wide belt. A piece whose verdict cannot be repeated is excused its true lane.
LEAST_CHECKED = 0.999
# A run of lines needs only its first pulse, so these go on while dropped lines bring a new run.
ON_A_FIRST_PULSE = ("missed-trigger", "extra-frame")
PULSES_SPOILT, PULSES_APART_S = 12, 0.02
# A random feed brings these by itself, or they cost nothing, so no counter can single one out.
NEED_NO_NAME = (
    *("touching-pieces", "close-pieces", "small-pieces", "pieces-abreast", "encoder-noise"),
)
# With no feedback, only a test firing finds a dead valve. A camera within a run ignores every
# trigger, so nothing shows one that was missed or added.
NEED_NO_NAME_ON_A_WIDE_BELT = ("gate-dead", "dead-nozzle", *ON_A_FIRST_PULSE)
# The alarms or counters that name a fault's cause, where none bears the fault's own name.
NAMED_BY = {
    "lost-frame": ["no-frame", "unjudged-mm"],
    "missed-trigger": ["no-frame"],
    "extra-frame": ["frames-extra"],
    "late-frame": ["frames-untimed", "late", "unjudged-mm"],
    "dropped-lines": ["runs-misplaced"],
    "camera-unplug": ["camera-lost"],
    "light-off": ["light-lost"],
    "fork-bounce": ["fork-bounces"],
    "foreign-object": ["rejected-foreign"],
    "belt-stop": ["belt-stopped"],
    "belt-reverse": ["belt-reversed"],
    "speed-change": ["speed-changes"],
    "encoder-rollover": ["encoder-rollovers"],
    "overload": ["crowding"],
    "link-drop": ["link-down"],
    "link-delay": ["link-errors"],
    "link-corrupt": ["link-errors"],
    "plc-restart": ["controller-restarted"],
    "e-stop": ["emergency-stop"],
    "daemon-kill": ["daemon-restarted"],
    "daemon-freeze": ["control-stalled"],
    "vision-kill": ["vision-down"],
    "vision-hang": ["vision-down"],
    "folder-hang": ["recipe-invalid"],
    "recipe-crashes-vision": ["recipe-invalid"],
}


@dataclass
class Episode:
    fault: str
    score: Score  # complete once the pieces that landed before `ended_s` are settled
    ended_s: float
    alarms: set[str]
    counters: Counter[str]
    hides_a_gap: bool
    fed_until_stopped: int | None
    late_s: float
    is_wide: bool

    def signs(self) -> str:
        names = NAMED_BY.get(self.fault, [self.fault])
        signs = sorted(self.alarms) + [f"{n} {self.counters[n]}" for n in names if self.counters[n]]
        if FAULTS[self.fault].only_detected:
            signs.append(f"feeder stopped after {self.fed_until_stopped}")
        return ", ".join(signs)

    def failures(self) -> list[str]:
        if FAULTS[self.fault].only_detected:
            fed = self.fed_until_stopped
            is_prompt = self.fault in self.alarms and fed is not None and fed <= DETECTION_PIECES
            return [] if is_prompt else [f"the feeder stopped after {fed} pieces"]
        score, names = self.score, {*NAMED_BY.get(self.fault, [self.fault])}
        is_named = self.fault in NEED_NO_NAME or names & {*self.alarms, *self.counters}
        is_named = is_named or (self.is_wide and self.fault in NEED_NO_NAME_ON_A_WIDE_BELT)
        resumed = score.untouched_right > LEAST_OF_SORTABLE_AFTER_ONE * score.untouched_sortable
        rules = (
            (not is_named, "no alarm or counter names it"),
            (not resumed, "sorting did not resume"),
            (self.hides_a_gap, "pieces have no record, and no new gap is shown"),
        )
        return [*score.failures(scores_yield=False), *(why for broken, why in rules if broken)]


async def clear_alarms(demo: Demo) -> set[str]:
    """So that no earlier fault's alarm names the next. Returns those that still stand."""
    operator = demo.operator
    while True:
        await demo.sortd.post("/api/alarms/acknowledge", name=None)
        await demo.until(lambda: operator.is_running and not demo.line.world.disturbed)
        await asyncio.sleep(STALE_S)
        await demo.hear_alarms()
        if operator.status and all(alarm["active"] for alarm in operator.status["alarms"]):
            operator.alarms.clear()
            return {alarm["name"] for alarm in operator.status["alarms"]}


def rate_for(demo: Demo, fault: str) -> float:
    if FAULTS[fault].only_detected:
        return DETECTION_RATE_PER_S
    if fault == "overload" and demo.line.world.geometry.is_wide:
        return wide_belt().rate_per_s  # three times the others' feed is only the usual
    return demo.rate_per_s


async def inflict(demo: Demo, fault: str) -> None:
    faults = demo.line.plant.faults
    times, apart_s = 0 if FAULTS[fault].duration_s else REPEATS_OF_A_BRIEF_FAULT, FEEDING_BEFORE_S
    if fault in ON_A_FIRST_PULSE and demo.line.can_inject("dropped-lines"):
        times, apart_s = PULSES_SPOILT, PULSES_APART_S
        faults.inject("dropped-lines")
    faults.inject(fault)
    for _ in range(times):
        await asyncio.sleep(apart_s)
        faults.inject(fault)


async def suffer(demo: Demo, fault: str) -> Episode:
    """Feeds from a little before the fault until a little after sortd has got over it."""
    line, world, operator = demo.line, demo.line.world, demo.operator
    standing = await clear_alarms(demo)
    counters, gaps = Counter(operator.counters), demo.scorer.records.gaps_shown
    line.plant.referee.score = score = Score()
    began_s, line.late_s, demo.fed_until_stopped = world.now_s, 0.0, None
    rate_per_s = rate_for(demo, fault)
    world.feeder.pitch_mm = world.geometry.speed_mm_per_s / rate_per_s

    world.feeder.remaining, fed = math.inf, world.fed
    await demo.until(lambda: world.fed >= fed + FEEDING_BEFORE_S * rate_per_s)
    await inflict(demo, fault)
    over_s = world.now_s + ROLLOVER_AFTER_S * (fault == "encoder-rollover")
    await demo.until(
        lambda: world.now_s > over_s and not (line.plant.faults.active or world.disturbed)
    )
    await demo.feed(round(FEEDING_AFTER_S * rate_per_s))

    ended_s = world.now_s
    all_recorded = await demo.scorer.wait_for_records(landed_after_s=began_s)
    await demo.hear_alarms()
    return Episode(
        *(fault, score, ended_s, operator.alarms - standing, Counter(operator.counters) - counters),
        hides_a_gap=not all_recorded and demo.scorer.records.gaps_shown == gaps,
        fed_until_stopped=demo.fed_until_stopped,
        late_s=line.late_s,
        is_wide=world.geometry.is_wide,
    )


async def run(link: str, faults: list[str], table: Table) -> bool:
    failures = []
    with TemporaryDirectory() as folder:
        async with open_demo(LINES[link], Path(folder)) as demo:
            episodes, referee = [], demo.line.plant.referee
            geometry = demo.line.world.geometry
            for fault in sorted(faults, key=lambda name: FAULTS[name].only_detected):
                if not demo.line.can_inject(fault) or (
                    FAULTS[fault].only_detected and not geometry.sensors
                ):
                    continue
                episodes.append(episode := await suffer(demo, fault))
                sys.stderr.write(f"{link}: {fault}: {episode.signs()}\n")
            for episode in episodes:
                referee.score, referee.findings = episode.score, []
                await demo.scorer.settle(episode.ended_s)
                table.add_row(link, *row_of(episode))
                if own := episode.failures():
                    failures += [f"{episode.fault}: {each}" for each in (*own, *referee.findings)]
    survivable = (each.score for each in episodes if not FAULTS[each.fault].only_detected)
    in_all = sum(survivable, Score())
    failures += [f"in all: {each}" for each in in_all.failures()]
    if geometry.is_wide and in_all.verdicts_checked < LEAST_CHECKED * in_all.records:
        failures.append(f"only {in_all.verdicts_checked} of {in_all.records} verdicts were checked")
    sys.stderr.writelines(f"{link}: {failure}\n" for failure in failures)
    return not failures


def row_of(episode: Episode) -> list[str]:
    return [
        *(episode.fault, *(str(getattr(episode.score, key)) for key in SCORES)),
        *(f"{1e3 * episode.late_s:.0f}", episode.signs(), "NO" if episode.failures() else "yes"),
    ]


def main(chosen: list[str]) -> bool:
    if strays := set(chosen) - {*LINES, *FAULTS}:
        raise SystemExit(f"neither a link nor a fault: {', '.join(strays)}")
    table = Table(
        *("Link", "Fault", "Fed", "Untouched: sortable", "Right", "Misrouted", "False records"),
        *("Verdicts checked", "Simulator late, ms", "Named by", "Holds"),
    )
    faults = [name for name in chosen if name in FAULTS] or list(FAULTS)
    held = []
    for link in [name for name in chosen if name in LINES] or LINES:
        has_all = link in WITH_EVERY_FAULT
        if wanted := [name for name in faults if has_all or FAULTS[name].group in ("link", "pc")]:
            held.append(asyncio.run(run(link, wanted, table)))
    print(table)
    return all(held)


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
