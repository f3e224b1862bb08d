"""Every fault, and the injector that starts and ends them."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from math import inf
from random import Random

from hw_sim import effects
from hw_sim.controller.core import Controller
from hw_sim.errors import BadInput
from hw_sim.world.camera import Glitch
from hw_sim.world.feeder import Mishap
from hw_sim.world.geometry import Geometry
from sortd.protocol.blocks import Input

NEEDS: dict[str, Callable[[Geometry], bool]] = {
    "a fork": lambda line: not line.is_wide,
    "a bank of nozzles": lambda line: line.is_wide,
    "a line-scan camera": lambda line: line.sensor == "line",
}


@dataclass(frozen=True)
class Fault:
    name: str
    group: str
    description: str
    duration_s: float  # the usual; 0 for a fault on one frame or piece
    effect: effects.Effect = effects.nothing  # links and processes are the host's to break
    only_detected: bool = False  # no software can keep it from misrouting
    harmless: bool = False  # it is no excuse for losing a piece, so it touches none
    needs: str = ""  # a key of `NEEDS`

    @property
    def can_be_held(self) -> bool:
        """The others are events, and are over at once."""
        return self.duration_s >= SHORTEST_CONDITION_S

    def applies_to(self, geometry: Geometry) -> bool:
        return not self.needs or NEEDS[self.needs](geometry)


MOMENT_S = 0.001
SHORTEST_CONDITION_S = 0.5
# fmt: off
FAULTS = {fault.name: fault for fault in (
    Fault("lost-frame", "camera", "A frame is taken but never arrives.",
          0, effects.on_the_next(Glitch.LOST)),
    Fault("missed-trigger", "camera", "The camera ignores a pulse.",
          0, effects.on_the_next(Glitch.MISSED)),
    Fault("extra-frame", "camera", "Noise triggers the camera.",
          0, effects.on_the_next(Glitch.EXTRA)),
    Fault("late-frame", "camera", "A frame arrives 0.7 s late.",
          0, effects.on_the_next(Glitch.LATE)),
    Fault("dropped-lines", "camera", "A block of lines is never taken, and no number is skipped.",
          0.05, effects.drop_lines, needs="a line-scan camera"),
    Fault("camera-unplug", "camera", "The camera loses its power.", 1.5, effects.unplug_camera),
    Fault("camera-clock-reset", "camera", "Its clock returns to zero.",
          MOMENT_S, effects.reset_clock),
    Fault("light-drift", "camera", "The light fades by a fifth, and recovers.",
          6, effects.fade_light, harmless=True),
    Fault("light-off", "camera", "The lamp goes out.", 1.5, effects.kill_light),
    Fault("fork-bounce", "belt", "The beam flickers within a piece.",
          0, effects.on_the_next(Mishap.BOUNCE), needs="a fork"),
    Fault("fork-blocked", "belt", "Dirt blocks the fork's beam.",
          1, effects.block_fork, needs="a fork"),
    Fault("touching-pieces", "belt", "Two pieces touch.", 0, effects.on_the_next(Mishap.TOUCHING)),
    Fault("close-pieces", "belt", "Two pieces lie too close to part.",
          0, effects.on_the_next(Mishap.CLOSE)),
    Fault("small-pieces", "belt", "A very small piece lies against another.",
          0, effects.on_the_next(Mishap.SMALL), needs="a fork"),
    Fault("pieces-abreast", "belt", "Two pieces lie side by side.",
          0, effects.on_the_next(Mishap.ABREAST)),
    Fault("foreign-object", "belt", "Something untaught is fed.",
          0, effects.on_the_next(Mishap.FOREIGN)),
    Fault("belt-stop", "belt", "The belt stops.", 1, effects.drive("stop", 0, 0)),
    Fault("belt-reverse", "belt", "The belt stops, and runs backwards.",
          0.7, effects.drive("reverse", -0.02, -0.2)),
    Fault("speed-change", "belt", "The belt drops to half speed.",
          1, effects.drive("change", 0.9, 0.45)),
    Fault("encoder-rollover", "belt", "A PLC restart, 3 s before its count and clock wrap.",
          MOMENT_S, effects.near_rollover),
    Fault("encoder-dead", "belt", "The count stands while the belt runs.",
          1, effects.setting("belt", "encoder_alive", False)),
    Fault("encoder-noise", "belt", "The count trembles, and gains or loses stray counts.",
          2, effects.shake_encoder, harmless=True),
    Fault("overload", "belt", "The feeder runs three times too fast.",
          1.5, effects.setting("feeder", "surge", 3.0)),
    Fault("link-drop", "link", "The controller's cable is pulled.", 1.5),
    Fault("link-delay", "link", "Replies come 0.3 s late.", 1.5),
    Fault("link-corrupt", "link", "Bytes are damaged on the wire.", 1.5),
    Fault("plc-restart", "link", "The controller loses its power.", 1, effects.restart),
    Fault("low-air", "machine", "The air fails, so no gate moves.",
          1, effects.switch_on(Input.LOW_AIR)),
    Fault("bin-full", "machine", "A bin's level switch trips.",
          1, effects.switch_on(Input.BIN_FULL)),
    Fault("e-stop", "machine", "The emergency stop is pressed.",
          1, effects.switch_on(Input.EMERGENCY_STOP)),
    Fault("gate-dead", "machine", "The first gate does not open.", 2, effects.kill_gate),
    Fault("dead-nozzle", "machine", "One nozzle of the first bank does not open.",
          2, effects.kill_nozzle, needs="a bank of nozzles"),
    Fault("daemon-kill", "pc", "sortd is killed with SIGKILL.", MOMENT_S),
    Fault("daemon-freeze", "pc", "sortd's control process is paused.", 1.5),
    Fault("vision-kill", "pc", "The vision process is killed.", MOMENT_S),
    Fault("vision-hang", "pc", "The vision process is paused.", 3),
    Fault("disk-full", "pc", "The service process can write to no file.", 2),
    Fault("clock-step", "pc", "sortd's time of day jumps back an hour.",
          MOMENT_S, harmless=True),
    Fault("records-damaged", "pc", "The service is killed, and a page of its records zeroed.",
          MOMENT_S),
    Fault("folder-hang", "pc", "The recipes' folder does not answer.", 17, harmless=True),
    Fault("recipe-crashes-vision", "pc", "An edit of the recipe kills vision as it loads.", 15),
    Fault("gate-stuck-open", "machine", "The first gate stays open.",
          2, effects.jam_gate_open, only_detected=True),
    Fault("belt-slip", "belt", "The pieces lag 15% behind the encoder.",
          2, effects.setting("belt", "grip", 0.85), only_detected=True),
)}
# fmt: on
SURVIVABLE = tuple(name for name, fault in FAULTS.items() if not fault.only_detected)


def fault_named(name: str) -> Fault:
    if name not in FAULTS:
        guesses = difflib.get_close_matches(name, FAULTS, n=1)
        hint = f'Did you mean "{guesses[0]}"? ' if guesses else ""
        raise BadInput(f'there is no fault "{name}"', f"{hint}`hw-sim faults` lists them.")
    return FAULTS[name]


@dataclass(frozen=True)
class Injection:
    name: str
    at_s: float
    duration_s: float | None = None  # None for the usual
    severity: float = 1.0  # towards 0, a frame is less late, a gap less narrow, and so on


def random_faults(
    seed: int, every_s: float, names: Sequence[str] = SURVIVABLE, until_s: float = inf
) -> Iterator[Injection]:
    """Faults at a mean interval. A third come hard on the one before, so that they overlap."""
    random, at_s = Random(f"{seed}/schedule"), 0.0
    while True:
        soon = random.random() < 1 / 3
        at_s += random.uniform(0, 0.5) if soon else random.expovariate(1 / (1.5 * every_s))
        if at_s >= until_s:
            return
        fault = FAULTS[random.choice(names)]
        duration_s = fault.duration_s * random.choice((0.02, 0.2, 1, 1))
        yield Injection(fault.name, at_s, duration_s, random.random())


class Injector:
    def __init__(self, controller: Controller) -> None:
        self._controller, self._world = controller, controller.world
        # The host breaks links and processes here: it hears each fault start, and then end.
        self.on_change: Callable[[str, bool], None] = lambda name, active: None
        self.active: dict[str, ExitStack] = {}  # with what ends each
        self.injected: dict[str, int] = {}
        self._schedules: list[Iterator[Injection]] = []

    def inject(self, name: str, duration_s: float | None = None, severity: float = 1.0) -> None:
        """Starts a fault now, unless it is already under way."""
        fault = fault_named(name)
        if name in self.active:
            return
        self.injected[name] = self.injected.get(name, 0) + 1
        duration_s = fault.duration_s and (duration_s or fault.duration_s)
        ending = ExitStack()
        if duration_s and not fault.harmless:
            self._world.disturb()
            ending.callback(self._world.calm)
        self.active[name] = ending
        ending.callback(self.on_change, name, False)
        ending.callback(self.active.pop, name)
        ending.enter_context(fault.effect(self._controller, severity, duration_s))
        self.on_change(name, True)
        if duration_s < inf:
            self._world.timeline.after(duration_s, ending.close)

    def clear(self, name: str) -> None:
        """Ends a fault early."""
        if ending := self.active.get(fault_named(name).name):
            ending.close()

    def schedule(self, injections: Iterable[Injection]) -> None:
        """They must be in order. Their times count from now, and there may be no end to them."""
        self._schedules.append(iter(injections))
        self._follow(self._schedules[-1], self._world.now_s)

    def cancel_schedules(self) -> None:
        self._schedules.clear()

    def _follow(
        self, schedule: Iterator[Injection], start_s: float, due: Injection | None = None
    ) -> None:
        if schedule not in self._schedules:
            return
        if due:
            self.inject(due.name, due.duration_s, due.severity)
        if due := next(schedule, None):
            self._world.timeline.at(start_s + due.at_s, self._follow, schedule, start_s, due)
