"""The rules of docs/protocols.md for ranges of nozzles, held against every controller of banks."""

import pytest

from sortd.protocol.blocks import COMMAND_SLOTS, Input, Output, Result
from tests.firmware.benches import SCAN_S, make_bench
from tests.firmware.host import RUNNING, Host

BANKS, NOZZLES = 2, 64
PLCS = [pytest.param(f"plc-{bits}", marks=pytest.mark.slow) for bits in (16, 32, 64)]


@pytest.fixture(params=["simulator", "scanning simulator", "mega", *PLCS])
def bench(request):
    return make_bench(request, SCAN_S, BANKS, NOZZLES)


@pytest.fixture
def host(bench):
    return Host(bench)


def opened(bench):
    """The spells of each nozzle that has had one, by its bank and its number from 0."""
    return {
        ((valve - 1) // NOZZLES + 1, (valve - 1) % NOZZLES): spells
        for valve, spells in bench.strokes.items()
        if spells
    }


def assert_lengths_ms(bench, expected):
    """`expected` has each spell's length for each nozzle of the first bank."""
    found = {key: [each.length_s * 1e3 for each in spells] for key, spells in opened(bench).items()}
    slack_ms = bench.timing_s * 1e3 + 1e-6
    assert found == {(1, n): pytest.approx(each, abs=slack_ms) for n, each in expected.items()}


@pytest.mark.parametrize(
    ("gate", "first", "nozzles"), [(1, 0, 1), (1, 63, 1), (2, 0, 8), (1, 6, 11), (2, 0, 64)]
)
def test_range_opens_its_own_nozzles_together_at_its_count(host, bench, gate, first, nozzles):
    command = host.command(gate=gate, first_nozzle=first, nozzles=nozzles)
    host.send(command)
    host.run(60)
    found = opened(bench)
    assert set(found) == {(gate, nozzle) for nozzle in range(first, first + nozzles)}
    for (spell,) in found.values():
        assert spell.count == command.position
        assert spell.length_s == pytest.approx(0.003, abs=bench.timing_s)
    assert host.results() == [(1, Result.FIRED)]
    assert (host.reply.gates, host.reply.nozzles) == (BANKS, NOZZLES)


def test_range_that_leaves_the_bank_is_refused_whole(host, bench):
    ranges = [(64, 1), (60, 5), (0, 65), (5, 0), (0x100, 1), (0, 0x101)]
    ranges += [(0xFFFF, 2), (2, 0xFFFF), (0x8000, 0x8001), (0x7FFF, 0x7FFF)]
    for number, (first, nozzles) in enumerate(ranges, start=1):
        host.send(host.command(number, first_nozzle=first, nozzles=nozzles))
    host.run(50)
    assert [result for _, result in host.results()] == [Result.NO_SUCH_GATE] * len(ranges)
    assert not opened(bench)


def test_commands_for_one_count_all_fire_and_end_each_in_its_own_time(host, bench):
    slots = range(1, COMMAND_SLOTS + 1)
    commands = [host.command(n, first_nozzle=3 * n, stroke_us=2000 * (7 - n)) for n in slots]
    host.send(*commands)
    host.run(80)
    assert {spell.count for (spell,) in opened(bench).values()} == {commands[0].position}
    assert_lengths_ms(bench, {3 * n: [2 * (7 - n)] for n in slots})


@pytest.mark.parametrize(
    ("second_ms", "max_on_ms", "shared_ms"), [(20, 100, 30), (2, 100, 20), (20, 25, 25)]
)
def test_overlapping_ranges_join_valve_by_valve(host, bench, second_ms, max_on_ms, shared_ms):
    first = host.command(1, first_nozzle=6, nozzles=3, stroke_us=20_000)
    second = host.command(2, ahead=60, first_nozzle=7, nozzles=3, stroke_us=second_ms * 1000)
    host.send(first, second, max_on_ms=max_on_ms)
    host.run(120)
    assert_lengths_ms(bench, {6: [20], 7: [shared_ms], 8: [shared_ms], 9: [second_ms]})


def test_strokes_that_walk_along_the_bank_are_limited_by_each_valves_own_time(host, bench):
    steps = range(5)
    host.send(
        *(
            host.command(1 + n, ahead=40 + 10 * n, first_nozzle=n, nozzles=2, stroke_us=7000)
            for n in steps
        ),
        max_on_ms=15,
    )
    host.run(110)
    assert_lengths_ms(bench, {0: [7], 1: [12], 2: [12], 3: [12], 4: [12], 5: [7]})


def test_test_firing_opens_one_nozzle_of_a_stopped_line(host, bench):
    bench.set_speed(0)
    host.run(20)
    host.send(host.command(first_nozzle=37, stroke_us=20_000), outputs=Output.TEST_FIRING)
    host.run(50)
    assert_lengths_ms(bench, {37: [20]})


@pytest.mark.parametrize("cause", ["stall", "disarming", "emergency stop", "watchdog"])
def test_every_nozzle_is_shut_by(host, bench, cause):
    whole = {"nozzles": NOZZLES, "stroke_us": 90_000}
    host.send(*(host.command(gate, gate=gate, **whole) for gate in (1, 2)))
    host.run(45)
    assert [spell.length_s for (spell,) in opened(bench).values()] == [None] * BANKS * NOZZLES
    if cause == "stall":
        bench.set_speed(0)
    bench.switch(Input.EMERGENCY_STOP, cause == "emergency stop")
    host.send(outputs=RUNNING * (cause != "disarming"), watchdog_ms=10 * (cause == "watchdog"))
    host.run(30)
    assert all(spell.length_s < 0.05 for (spell,) in opened(bench).values())


def test_full_queue_fires_every_command_at_its_count_in_any_order(host, bench):
    size, start = min(host.reply.queue_size, 2 * NOZZLES), bench.count + 600
    assert size == 2 * NOZZLES
    commands = [
        host.command(1 + n, gate=1 + n % 2, first_nozzle=n // 2, position=start + n * 37 % size)
        for n in range(size)
    ]
    for first in range(0, size, COMMAND_SLOTS):
        host.send(*commands[first : first + COMMAND_SLOTS])
    host.run(start + size + 10 - bench.count)
    found = {key: spell.count for key, (spell,) in opened(bench).items()}
    assert found == {(each.gate, each.first_nozzle): each.position for each in commands}
    assert sorted(host.results()) == [(each.id, Result.FIRED) for each in commands]
