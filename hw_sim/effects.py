"""What each fault does to the world while it lasts, and how that is undone."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from math import inf
from typing import Any

from hw_sim.controller.core import Controller
from hw_sim.world.camera import Glitch
from hw_sim.world.feeder import Mishap
from hw_sim.world.gates import Valve
from sortd.protocol.blocks import Input

ROLLOVER_AFTER_S = 3.0
LIGHT_STEPS = 40
FADED_SHARE = 0.2
NOISE_PER_S = 20.0  # twice this at the worst
TREMBLE_S = 0.002
STRAY_SHARE = 0.05  # of the noise: a count that is never taken back

Effect = Callable[[Controller, float, float], AbstractContextManager[Any]]


def nothing(controller: Controller, severity: float, duration_s: float) -> nullcontext[None]:
    return nullcontext()


def on_the_next(trouble: Glitch | Mishap) -> Effect:
    def effect(controller: Controller, severity: float, duration_s: float) -> nullcontext[None]:
        if isinstance(trouble, Glitch):
            controller.world.camera.glitches.append((trouble, severity))
        else:
            controller.world.feeder.mishaps.append((trouble, severity))
        return nullcontext()

    return effect


def switch_on(switch: Input) -> Effect:
    @contextmanager
    def effect(controller: Controller, severity: float, duration_s: float) -> Iterator[None]:
        controller.set_switch(switch, True)
        controller.world.gates.set_air(not controller.switches & Input.LOW_AIR)
        yield
        controller.set_switch(switch, False)
        controller.world.gates.set_air(not controller.switches & Input.LOW_AIR)

    return effect


def drive(cause: str, mildest: float, worst: float) -> Effect:
    @contextmanager
    def effect(controller: Controller, severity: float, duration_s: float) -> Iterator[None]:
        belt = controller.world.belt
        belt.drive_factors[cause] = mildest + severity * (worst - mildest)
        belt.update()
        yield
        del belt.drive_factors[cause]
        belt.update()

    return effect


def setting(part: str, name: str, value: object) -> Effect:
    @contextmanager
    def effect(controller: Controller, severity: float, duration_s: float) -> Iterator[None]:
        thing = getattr(controller.world, part)
        usual = getattr(thing, name)
        setattr(thing, name, value)
        controller.world.belt.update()
        yield
        setattr(thing, name, usual)
        controller.world.belt.update()

    return effect


@contextmanager
def kill_gate(controller: Controller, severity: float, duration_s: float) -> Iterator[None]:
    with _dead(controller.world.gates.banks[0]):
        yield


@contextmanager
def kill_nozzle(controller: Controller, severity: float, duration_s: float) -> Iterator[None]:
    bank = controller.world.gates.banks[0]
    with _dead([bank[len(bank) // 3]]):
        yield


@contextmanager
def _dead(valves: list[Valve]) -> Iterator[None]:
    for valve in valves:
        valve.dead = True
    yield
    for valve in valves:
        valve.dead = False


@contextmanager
def drop_lines(controller: Controller, severity: float, duration_s: float) -> Iterator[None]:
    controller.world.camera.blocks_to_drop = 1
    yield


@contextmanager
def jam_gate_open(controller: Controller, severity: float, duration_s: float) -> Iterator[None]:
    valve = controller.world.gates.each[0]
    valve.jam_open(True)
    yield
    valve.jam_open(False)


@contextmanager
def shake_encoder(controller: Controller, severity: float, duration_s: float) -> Iterator[None]:
    world, lasting = controller.world, True
    random = world.random_for(f"encoder noise at {world.now_s}")

    def shake() -> None:
        if not lasting:
            return
        counts = random.choice((-1, 1))
        if random.random() >= STRAY_SHARE:
            counts *= random.choice((1, 2))
            world.timeline.after(random.uniform(0.1, 1) * TREMBLE_S, world.belt.miscount, -counts)
        world.belt.miscount(counts)
        world.timeline.after(TREMBLE_S + random.expovariate(NOISE_PER_S * (1 + severity)), shake)

    shake()
    yield
    lasting = False


@contextmanager
def unplug_camera(controller: Controller, severity: float, duration_s: float) -> Iterator[None]:
    controller.world.camera.plugged = False
    yield
    controller.world.camera.plugged = True
    controller.world.camera.reset_clock()


@contextmanager
def reset_clock(controller: Controller, severity: float, duration_s: float) -> Iterator[None]:
    controller.world.camera.reset_clock()
    yield


@contextmanager
def fade_light(controller: Controller, severity: float, duration_s: float) -> Iterator[None]:
    light = controller.world.camera.light
    is_held = duration_s == inf
    light["drift"] = 1 - FADED_SHARE * is_held

    def dim(factor: float) -> None:
        if "drift" in light:
            light["drift"] = factor

    for step in range(0 if is_held else LIGHT_STEPS):
        dimming = min(1.0, 3 * step / LIGHT_STEPS, 3 - 3 * step / LIGHT_STEPS)
        factor = round(1 - FADED_SHARE * dimming, 2)
        controller.world.timeline.after(duration_s * step / LIGHT_STEPS, dim, factor)
    yield
    del light["drift"]


@contextmanager
def kill_light(controller: Controller, severity: float, duration_s: float) -> Iterator[None]:
    controller.world.camera.light["lamp"] = 0.03
    yield
    del controller.world.camera.light["lamp"]


@contextmanager
def block_fork(controller: Controller, severity: float, duration_s: float) -> Iterator[None]:
    controller.world.fork.shade("dirt", True)
    yield
    controller.world.fork.shade("dirt", False)


@contextmanager
def restart(controller: Controller, severity: float, duration_s: float) -> Iterator[None]:
    controller.power_off()
    yield
    controller.power_on()


@contextmanager
def near_rollover(controller: Controller, severity: float, duration_s: float) -> Iterator[None]:
    # A count cannot jump on a running controller, so it restarts with both counters preset. They
    # wrap after the restart's aftermath, among untouched pieces.
    if controller.powered:
        geometry, belt = controller.world.geometry, controller.world.belt
        usual_rate = geometry.speed_mm_per_s * geometry.counts_per_mm
        counts = ROLLOVER_AFTER_S * (1 / belt.count_time_s if belt.count_time_s else usual_rate)
        controller.power_off()
        controller.power_on(2**32 - round(counts), 2**32 / 1e6 - ROLLOVER_AFTER_S)
    yield
