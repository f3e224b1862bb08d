"""Tests a controller's program against the register map."""

import asyncio
from collections.abc import Iterator

from sortd.commissioning.bench import Bench
from sortd.commissioning.findings import Finding, fault, ok, warning
from sortd.devices.links.link import Exchange
from sortd.devices.links.opening import open_link
from sortd.protocol.blocks import MAP_VERSION, Input, Reply, Result
from sortd.protocol.handshake import Answer, Question
from sortd.settings.line import Line
from sortd.tracking.dialects import HANDSHAKE

ROUND_TRIPS = 30
BEHIND_MM = 50
SEE_THE_MAP = "Compare its program with docs/protocols.md."


def speaks_the_map(line: Line) -> Finding:
    """A link refuses its first exchange unless all of this holds."""
    word_order = ", its word order is right" * (line.controller.kind.framing == "modbus")
    return ok("controller", f"has map version {MAP_VERSION}{word_order}, and it echoes the nonce")


def exchanges_with(bench: Bench) -> list[Exchange[Reply]]:
    return [bench.exchange() for _ in range(ROUND_TRIPS)]


def exchanges_with_result_plc(line: Line) -> list[Exchange[Question]]:
    async def exchange() -> list[Exchange[Question]]:
        link = open_link(line.controller, HANDSHAKE)
        try:
            return [await link.exchange(Answer(heartbeat=beat)) for beat in range(ROUND_TRIPS)]
        finally:
            await link.close()

    return asyncio.run(exchange())


def examine_capacity(line: Line, bench: Bench) -> Iterator[Finding]:
    outputs, queue_size, place = bench.client.gates, bench.client.queue_size, line.source.place
    for name, gate in line.gates.items():
        if gate.output > outputs:
            text = f"has {outputs} gate outputs, and {name} is on output {gate.output}"
            remedy = "Correct the line file, or give its program more outputs."
            yield fault("controller", text, remedy, place("gates", name, "output"))
    yield from _examine_nozzles(line, bench.exchange().block.nozzles)
    text = f"has {outputs} gate outputs, and holds {queue_size} commands"
    if queue_size < line.controller.queue:
        text += f", where `sortd check` counts on {line.controller.queue}"
        remedy = f"Set controller.queue to {queue_size}."
        yield warning("controller", text, remedy, place("controller", "queue"))
    else:
        yield ok("controller", text)


def _examine_nozzles(line: Line, nozzles: int) -> Iterator[Finding]:
    for name, gate in line.gates.items():
        text = f"drives {nozzles} of each gate's nozzles, and {name} has {gate.nozzles}"
        where = line.source.place("gates", name, "nozzles")
        remedy = "Correct the line file, or the size of the banks in the controller's program."
        if gate.nozzles > nozzles:
            yield fault("controller", text, remedy, where)
        elif gate.nozzles < nozzles:
            remedy += f" If the other outputs are there but unused, test-fire {name} to be sure."
            yield warning("controller", text, remedy, where)


def examine_clock(line: Line, bench: Bench) -> Iterator[Finding]:
    if bench.clock_contradictions:
        yield fault(
            "controller",
            "its clock disagrees with the PC's, so no picture could be paired with its piece",
            "Check that now_us counts microseconds. Raise controller.scan to its longest scan, "
            "or controller.clock_error if it has no crystal.",
            line.source.place("controller", "scan"),
        )


def examine_refusal(line: Line, bench: Bench) -> Finding:
    """The stroke is 0, so that even a controller that fires it moves nothing."""
    if bench.exchange().block.inputs & Input.STOP_LATCHED:
        text = "an emergency stop is latched, so its refusal of a late command was not tested"
        return warning("controller", text, "Start and stop the line once, and test again.")
    bench.arm(True)
    output = next(iter(line.gates.values())).output
    result = bench.result(bench.client.command(output, bench.belt.position_mm - BEHIND_MM, 0))
    bench.arm(False)
    if result is Result.LATE:
        return ok("controller", "refuses a command whose position has passed")
    if result is Result.WRONG_EPOCH:
        text = "the belt stopped or reversed, so its refusal of a late command was not tested"
        return warning("controller", text, "Test again with the belt steady.")
    answer = f"reported {result.name}" if result else "reported nothing"
    text = f"was sent a command whose position had passed, and {answer} in place of LATE"
    return fault("controller", text, SEE_THE_MAP)
