"""Test-fires a gate of a stopped line."""

import time

from sortd.commissioning.access import daemon_or_devices
from sortd.commissioning.bench import Bench
from sortd.model.errors import InputError, SortdError
from sortd.protocol.blocks import Result
from sortd.settings.line import Line
from sortd.settings.mistakes import folded, suggest


def gate_named(line: Line, typed: str) -> str:
    if folded(typed) not in line.gates:
        remedy = suggest(typed, line.gates, "its gates are")
        raise InputError(f'this line has no gate "{typed}"', remedy, line.source.place("gates"))
    return folded(typed)


def fire(line: Line, typed: str) -> str:
    """Says what is known to have happened."""
    name = gate_named(line, typed)
    gate = line.gates[name]
    with daemon_or_devices(line) as daemon:
        if daemon:
            daemon.fire(name)
            return f"The daemon was told to fire {name}."
        with Bench(line) as bench:
            bench.release_stop()
            number = bench.client.command(gate.output, None, gate.stroke_s)
            seen_open = 0
            deadline_s = time.monotonic() + gate.stroke_s + gate.closing_delay_s + 0.2
            # The heartbeat must go on, or the watchdog would cut a long stroke short.
            while time.monotonic() < deadline_s:
                seen_open |= bench.exchange().block.seen_open
            result = bench.result(number)
    if result is not Result.FIRED:
        raise refusal(name, gate.output, result)
    if gate.feedback and not seen_open >> (gate.output - 1) & 1:
        cause = f"{name} was fired, but its feedback did not move"
        raise SortdError(cause, "Check its valve, its air line and its sensor.")
    return f"Fired {name} on output {gate.output}." + " Its feedback moved." * gate.feedback


def refusal(name: str, output: int, result: Result | None) -> SortdError:
    remedies = {
        Result.NO_SUCH_GATE: f"It has no output {output}. Correct the line file.",
        Result.LATE: "The piece was too near the gate by then. Slow the belt.",
        None: "Run `sortd doctor`, which tests the controller's program.",
    }
    said = result.name.lower().replace("_", " ") if result else "no report"
    return SortdError(
        f"the controller did not fire {name} ({said})",
        remedies.get(result, "Keep the belt running steadily, and check the emergency stop."),
    )
