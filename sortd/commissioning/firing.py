"""Test-fires a gate of a stopped line."""

import time

from sortd.commissioning.access import daemon_or_devices
from sortd.commissioning.bench import PAUSE_S, Bench
from sortd.model.errors import InputError, SortdError
from sortd.protocol.blocks import Result
from sortd.settings.line import Gate, Line
from sortd.settings.mistakes import folded, suggest
from sortd.tracking.gates.tracker import TEST_FIRINGS_APART_S


def gate_named(line: Line, typed: str) -> str:
    if folded(typed) not in line.gates:
        remedy = suggest(typed, line.gates, "its gates are")
        raise InputError(f'this line has no gate "{typed}"', remedy, line.source.place("gates"))
    return folded(typed)


def fire(line: Line, typed: str, nozzle: int | None = None) -> str:
    """Says what is known to have happened. `nozzle` counts from 1; else each fires in turn."""
    name = gate_named(line, typed)
    gate = line.gates[name]
    if nozzle and nozzle > gate.nozzles:
        cause = f"{name} has no nozzle {nozzle}"
        raise InputError(cause, f"It has {gate.nozzles}.", line.source.place("gates", name))
    what = name
    if gate.is_bank:
        what = f"nozzle {nozzle} of {name}" if nozzle else f"each nozzle of {name} in turn"
    with daemon_or_devices(line) as daemon:
        if daemon:
            daemon.fire(name, nozzle)
            return f"The daemon was told to fire {what}."
        with Bench(line) as bench:
            bench.release_stop()
            for number in [nozzle - 1] if nozzle else range(gate.nozzles):
                _fire_one(bench, name, gate, number)
    return f"Fired {what} on output {gate.output}." + " Its feedback moved." * gate.feedback


def _fire_one(bench: Bench, name: str, gate: Gate, number: int) -> None:
    command = bench.client.command(gate.output, None, gate.stroke_s, range(number, number + 1))
    seen_open = 0
    deadline_s = time.monotonic() + gate.stroke_s + gate.closing_delay_s + TEST_FIRINGS_APART_S
    # The heartbeat must go on, or the watchdog would cut a long stroke short.
    while time.monotonic() < deadline_s:
        time.sleep(PAUSE_S)
        seen_open |= bench.exchange().block.seen_open
    what = f"nozzle {number + 1} of {name}" if gate.is_bank else name
    if (result := bench.result(command)) is not Result.FIRED:
        raise refusal(what, gate.output, result)
    if gate.feedback and not seen_open >> (gate.output - 1) & 1:
        cause = f"{what} was fired, but its feedback did not move"
        raise SortdError(cause, "Check its valve, its air line and its sensor.")


def refusal(name: str, output: int, result: Result | None) -> SortdError:
    remedies = {
        Result.NO_SUCH_GATE: f"It lacks output {output}, or that nozzle. Correct the line file.",
        Result.LATE: "The piece was too near the gate by then. Slow the belt.",
        None: "Run `sortd doctor`, which tests the controller's program.",
    }
    said = result.name.lower().replace("_", " ") if result else "no report"
    return SortdError(
        f"the controller did not fire {name} ({said})",
        remedies.get(result, "Keep the belt running steadily, and check the emergency stop."),
    )
