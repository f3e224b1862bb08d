"""The rules of docs/protocols.md, held against the simulator, the firmware and the PLC program."""

from itertools import pairwise

import pytest

from sortd.protocol.blocks import (
    COMMAND_SLOTS,
    MAP_VERSION,
    WORD_ORDER_MARK,
    Input,
    Output,
    PulseFlag,
    PulseMode,
    Result,
)
from sortd.protocol.wrapping import MASK_16, MASK_32, ahead_32
from tests.firmware.benches import GATES, SCAN_S, make_bench
from tests.firmware.host import CAMERA_COUNTS, COUNTS_PER_S, RUNNING, Host

PULSED, CUT_AT_LEAD, CUT_AT_TRAIL = PulseFlag
PLCS = [pytest.param(f"plc-{bits}", marks=pytest.mark.slow) for bits in (16, 32, 64)]


def near(counts):
    """A scan sees the fork up to one count late."""
    return pytest.approx(counts, abs=1)


@pytest.fixture(params=["simulator", "scanning simulator", "uno", "mega", *PLCS])
def bench(request):
    return make_bench(request, SCAN_S)


@pytest.fixture(params=["scanning simulator", *PLCS])
def slow_scan(request):
    """A host whose controller sees ten counts go by in each scan."""
    return Host(make_bench(request, 10 / COUNTS_PER_S))


@pytest.fixture
def host(bench):
    return Host(bench)


def test_reply_names_the_map_and_follows_clock_and_belt(host, bench):
    first = host.send(nonce=0xFFFF)
    host.run(200)
    second = host.send(nonce=7)
    assert (first.map_version, first.mark) == (MAP_VERSION, WORD_ORDER_MARK)
    assert (first.nonce, second.nonce) == (0xFFFF, 7)
    assert second.boot == first.boot != 0
    assert (second.epoch, second.inputs) == (first.epoch, Input.MOVING)
    elapsed_s = ahead_32(second.now_us, first.now_us) / 1e6
    assert second.count - first.count == near(elapsed_s * COUNTS_PER_S)
    assert 0.099 < elapsed_s < 0.11
    assert second.reported_to == second.count
    assert (second.gates, second.nozzles, second.newest_command) == (bench.gates, bench.nozzles, 0)


def test_request_with_the_same_nonce_is_not_acted_on_again(host, bench):
    host.send(nonce=host.request.nonce, outputs=Output.RED)
    assert bench.outputs == Output.FEEDER | Output.GREEN


@pytest.mark.parametrize("behind", [1, 0x8000])
def test_request_that_a_later_one_has_overtaken_is_not_acted_on(host, bench, behind):
    host.open_gate_and_queue_another()
    last = host.request
    reply = host.send(heartbeat=(last.heartbeat - behind) & MASK_16, outputs=Output.RED)
    assert (reply.nonce, bench.outputs) == (last.nonce, Output.FEEDER | Output.GREEN)
    assert bench.strokes[1][0].length_s is None


def test_heartbeat_may_wrap(host, bench):
    for heartbeat in (0x7000, 0xE000, 0xFFFF):
        host.send(heartbeat=heartbeat)
    host.send(heartbeat=0, outputs=Output.AMBER)
    assert bench.outputs == Output.AMBER


def test_sortd_that_starts_again_is_heard_at_once(host, bench):
    boot = host.send(heartbeat=500).boot
    host.send(heartbeat=1, boot=0)
    host.send(boot=boot, outputs=Output.AMBER)
    assert bench.outputs == Output.AMBER


def test_stray_heartbeat_shuts_sortd_out_only_until_the_watchdog_trips(host, bench):
    host.send(heartbeat=500, watchdog_ms=50)
    host.send(heartbeat=2, outputs=Output.AMBER)
    assert bench.outputs == Output.FEEDER | Output.GREEN
    host.run(110)
    host.send(watchdog_ms=5000)
    assert bench.outputs == Output.AMBER


def test_overtaken_request_is_not_taken_up_when_the_watchdog_trips(host, bench):
    host.send(heartbeat=500, watchdog_ms=50, outputs=Output.AMBER)
    host.send(heartbeat=499, watchdog_ms=5000, outputs=RUNNING)
    host.run(110)
    assert bench.outputs == Output.RED


@pytest.mark.parametrize("output", [Output.FEEDER, Output.GREEN, Output.AMBER, Output.RED])
def test_each_output_follows_its_bit(host, bench, output):
    host.send(outputs=output)
    assert bench.outputs == output


@pytest.mark.parametrize("switch", [Input.LOW_AIR, Input.BIN_FULL])
def test_each_switch_is_shown(host, bench, switch):
    bench.switch(switch, True)
    assert host.send().inputs == Input.MOVING | switch
    bench.switch(switch, False)
    assert host.send().inputs == Input.MOVING


def test_piece_is_reported_only_when_the_camera_is_pulsed(host, bench):
    edges = host.pass_piece(gap=20)
    before = host.send()
    assert (before.pulses, bench.pulses, before.reported_to) == ((), [], near(edges[0]))
    host.run(CAMERA_COUNTS)
    (pulse,) = host.send().pulses
    assert (pulse.sequence, pulse.epoch, pulse.flags) == (1, before.epoch, PULSED)
    assert (pulse.lead, pulse.trail) == near(edges)
    assert bench.pulses == [pulse.count] == [(pulse.lead + pulse.trail) // 2 + CAMERA_COUNTS]
    since_s = ahead_32(pulse.at_us, before.now_us) / 1e6
    assert since_s * COUNTS_PER_S == near(bench.pulses[0] - before.count)


def test_piece_longer_than_the_way_to_the_camera_is_pulsed_as_it_ends(host, bench):
    host.send(camera_counts=10)
    _, trail = host.pass_piece(length=60, gap=20)
    assert bench.pulses == [near(trail + 5)]
    assert [each.count for each in host.send().pulses] == [near(trail + 5)]


def test_gap_shorter_than_the_debounce_does_not_split_a_piece(host):
    (lead, _), (_, trail) = host.pass_piece(gap=3), host.pass_piece(gap=8)
    second = host.pass_piece(gap=CAMERA_COUNTS)
    found = [(each.lead, each.trail) for each in host.collect("pulses")]
    assert found == [near((lead, trail)), near(second)]


@pytest.mark.parametrize(
    ("mode", "later_flags"), [(PulseMode.SHADOWS, PULSED), (PulseMode.FRONTS, 0)]
)
def test_long_shadow_is_cut_into_stretches(host, bench, mode, later_flags):
    host.send(pulse_mode=mode, pulse_counts=30)
    lead, trail = host.pass_piece(length=75, gap=CAMERA_COUNTS + 10)
    pulses = host.collect("pulses")
    assert [each.flags for each in pulses] == [
        PULSED | CUT_AT_TRAIL,
        later_flags | CUT_AT_LEAD | CUT_AT_TRAIL,
        later_flags | CUT_AT_LEAD,
    ]
    assert (pulses[0].lead, pulses[-1].trail) == near((lead, trail))
    assert all(one.lead + 30 == one.trail == other.lead for one, other in pairwise(pulses))
    due = [(each.lead + each.trail) // 2 + CAMERA_COUNTS for each in pulses]
    assert [each.count for each in pulses] == near(due)
    assert bench.pulses == due[: 3 if later_flags else 1]


def test_shadow_is_cut_even_where_a_glint_clears_the_beam(host):
    host.send(pulse_counts=30, debounce_counts=10)
    host.pass_piece(length=27, gap=6)
    host.pass_piece(length=17, gap=CAMERA_COUNTS + 10)
    first, second = host.collect("pulses")
    assert first.trail == second.lead == first.lead + 30


def test_every_stretch_is_pulsed_with_no_fork(host, bench):
    host.send(pulse_mode=PulseMode.ALWAYS, pulse_counts=40, camera_counts=30)
    host.pass_piece(gap=160)
    pulses = host.send().pulses
    leads = [pulses[0].lead + 40 * index for index in range(4)]
    assert [(each.lead, each.trail) for each in pulses] == [(lead, lead + 40) for lead in leads]
    assert bench.pulses[:4] == [lead + 20 + 30 for lead in leads]
    assert [each.flags & ~CUT_AT_LEAD for each in pulses] == [PULSED | CUT_AT_TRAIL] * 4
    assert host.reply.inputs == Input.MOVING


def test_new_stretch_length_holds_from_the_present_count(host, bench):
    bench.shade(True)
    host.run(100)
    changed_at = host.send(pulse_counts=30, camera_counts=0).count
    host.run(70)
    first, second, *_ = host.send().pulses
    assert first.trail == second.lead == second.trail - 30 == pytest.approx(changed_at, abs=3)
    assert first.trail - first.lead >= 99


@pytest.mark.parametrize("bit", [Input.FORK_BLOCKED, Input.LOW_AIR, Input.BIN_FULL])
def test_input_that_came_and_went_is_shown_once(host, bench, bit):
    set_input = bench.shade if bit is Input.FORK_BLOCKED else lambda on: bench.switch(bit, on)
    set_input(True)
    host.run(3)
    set_input(False)
    host.run(3)
    assert (host.send().inputs, host.reply.seen_inputs) == (Input.MOVING, Input.MOVING | bit)
    assert host.send().seen_inputs == Input.MOVING


def test_pulses_stay_until_this_boot_acknowledges_them(host):
    for _ in range(6):
        host.pass_piece(length=8, gap=8)
    host.run(CAMERA_COUNTS)
    boot = host.reply.boot

    def shown(**changes):
        return [pulse.sequence for pulse in host.send(**changes).pulses]

    assert shown(pulse_ack=7) == shown(pulse_ack=0xFFF0) == [1, 2, 3, 4]
    assert shown(pulse_ack=3, boot=boot + 1) == [1, 2, 3, 4]
    assert shown(boot=boot) == [4, 5, 6]
    assert shown(pulse_ack=6) == []
    assert host.reply.newest_pulse == 6


def test_overflow_loses_the_oldest_firings(host):
    for first in range(1, 151, COMMAND_SLOTS):
        host.send(*(host.command(first + slot, gate=0) for slot in range(COMMAND_SLOTS)))
    kept = [number for number, _ in host.results()]
    assert kept == list(range(151 - host.reply.queue_size, 151))


def test_overflow_loses_the_oldest_pulses(host):
    host.send(pulse_mode=PulseMode.ALWAYS, pulse_counts=4, camera_counts=10)
    host.run(300)
    host.send(pulse_mode=PulseMode.SHADOWS)
    host.run(30)
    kept = [each.sequence for each in host.collect("pulses")]
    assert 16 <= len(kept) < host.reply.newest_pulse
    assert kept == list(range(host.reply.newest_pulse + 1))[-len(kept) :]


def test_each_gate_fires_at_its_count_for_its_stroke(host, bench):
    commands = [
        host.command(gate, ahead=150 - 13 * gate, gate=gate, stroke_us=2000 * gate)
        for gate in range(1, bench.gates + 1)
    ]
    host.send(*commands)
    host.run(160)
    for command in commands:
        (stroke,) = bench.strokes[1 + (command.gate - 1) * bench.nozzles]
        assert stroke.count == command.position
        assert stroke.length_s == pytest.approx(command.stroke_us / 1e6, abs=bench.timing_s)
    reported = [(each.command, each.result, each.position) for each in host.collect("firings")]
    assert reported == [(each.id, Result.FIRED, each.position) for each in commands[::-1]]


def test_repeated_command_fires_once(host, bench):
    command = host.command()
    for _ in range(3):
        host.send(command, command)
        host.run(25)
    assert len(bench.strokes[1]) == 1
    assert host.results() == [(1, Result.FIRED)]


def test_command_is_heeded_only_if_its_id_is_past_the_newest(host):
    for number, newest in [
        (0, 0),
        (0x8000, 0),
        (0x7FFF, 0x7FFF),
        (0x7FFE, 0x7FFF),
        (0xFFFE, 0xFFFE),
        (0, 0),
        (0xFFFF, 0),
    ]:
        assert host.send(host.command(number, gate=0)).newest_command == newest
    assert [number for number, _ in host.results()] == [0x7FFF, 0xFFFE, 0]


@pytest.mark.parametrize(
    ("changes", "asked", "result"),
    [
        ({"ahead": 0}, {}, Result.LATE),
        ({"ahead": -1000}, {}, Result.LATE),
        ({"gate": 0}, {"epoch": 999}, Result.WRONG_EPOCH),
        ({"gate": 0}, {"outputs": 0}, Result.NO_SUCH_GATE),
        ({"gate": GATES + 1}, {}, Result.NO_SUCH_GATE),
        ({"gate": 0x101}, {}, Result.NO_SUCH_GATE),
        ({"nozzles": 0}, {}, Result.NO_SUCH_GATE),
        ({"ahead": 0}, {"outputs": 0}, Result.DROPPED),
    ],
)
def test_bad_command_is_refused(host, bench, changes, asked, result):
    host.send(host.command(**changes), **asked)
    host.run(50)
    assert host.results() == [(1, result)]
    assert not any(bench.strokes.values())


@pytest.mark.parametrize("outputs", [RUNNING, Output.TEST_FIRING])
def test_nozzle_past_the_gates_last_is_refused(host, bench, outputs):
    past = host.command(1, first_nozzle=bench.nozzles), host.command(2, nozzles=bench.nozzles + 1)
    host.send(*past, outputs=outputs)
    host.run(50)
    assert host.results() == [(1, Result.NO_SUCH_GATE), (2, Result.NO_SUCH_GATE)]
    assert not any(bench.strokes.values())


def test_command_for_another_boot_is_ignored(host, bench):
    host.send(host.command(), boot=host.reply.boot + 1)
    host.run(50)
    assert (host.send().firings, host.reply.newest_command, bench.strokes[1]) == ((), 0, [])


def test_queue_holds_as_many_as_it_says_and_can_report_them_all(host, bench):
    size = host.reply.queue_size
    commands = [host.command(number, ahead=100_000) for number in range(1, size + 2)]
    for first in range(0, len(commands), COMMAND_SLOTS):
        host.send(*commands[first : first + COMMAND_SLOTS])
    host.send(host.command(size + 2), outputs=RUNNING | Output.TEST_FIRING)
    assert size >= 32
    assert host.results() == [(size + 1, Result.QUEUE_FULL), (size + 2, Result.FIRED)]
    host.send(outputs=0)
    assert host.results() == [(number, Result.DROPPED) for number in range(1, size + 1)]


@pytest.mark.parametrize(
    ("second_us", "max_on_ms", "length_s"),
    [(20_000, 100, 0.03), (2000, 100, 0.02), (20_000, 25, 0.025)],
)
def test_strokes_join_up_to_the_longest_allowed(host, bench, second_us, max_on_ms, length_s):
    first = host.command(1, stroke_us=20_000)
    host.send(first, host.command(2, ahead=60, stroke_us=second_us), max_on_ms=max_on_ms)
    host.run(110)
    (stroke,) = bench.strokes[1]
    assert stroke.count == first.position
    assert stroke.length_s == pytest.approx(length_s, abs=bench.timing_s)
    assert host.results() == [(1, Result.FIRED), (2, Result.FIRED)]


def test_valve_that_was_cut_off_can_be_energised_again(host, bench):
    long = {"stroke_us": 50_000}
    host.send(host.command(1, **long), host.command(2, ahead=70, **long), max_on_ms=10)
    host.run(100)
    lengths_s = [each.length_s for each in bench.strokes[1]]
    assert lengths_s == pytest.approx([0.01, 0.01], abs=bench.timing_s)


def test_stroke_is_cut_to_the_longest_allowed(host, bench):
    host.send(host.command(stroke_us=MASK_32), max_on_ms=10)
    host.run(70)
    assert bench.strokes[1][0].length_s == pytest.approx(0.01, abs=bench.timing_s)


def test_test_firing_works_on_a_stopped_line(host, bench):
    bench.set_speed(0)
    host.run(20)
    host.send(host.command(position=0, stroke_us=30_000), outputs=Output.TEST_FIRING, epoch=999)
    host.send(outputs=0)
    host.run(70)
    assert bench.strokes[1][0].length_s == pytest.approx(0.03, abs=bench.timing_s)
    assert host.results() == [(1, Result.FIRED)]


def test_stall_starts_one_epoch_and_closes_the_gates(host, bench):
    epoch = host.reply.epoch
    host.open_gate_and_queue_another()
    bench.set_speed(0)
    host.run(60)
    assert (host.send().epoch, host.reply.inputs) == (epoch + 1, 0)
    host.assert_closed_and_dropped()


def test_pause_shorter_than_the_stall_time_changes_nothing(host, bench):
    epoch = host.send(host.command()).epoch
    bench.set_speed(0)
    host.run(6)
    bench.set_speed(COUNTS_PER_S)
    host.run(50)
    assert host.results() == [(1, Result.FIRED)]
    assert host.reply.epoch == epoch


def test_reversal_starts_an_epoch_and_closes_the_gates(host, bench):
    epoch = host.reply.epoch
    host.open_gate_and_queue_another()
    bench.set_speed(-COUNTS_PER_S)
    host.run(4)
    assert host.send().inputs == Input.REVERSING
    assert host.reply.epoch > epoch
    host.assert_closed_and_dropped()


def test_stall_time_may_change_with_each_request(host, bench):
    epoch = host.send(stall_us=200_000).epoch
    bench.set_speed(0)
    host.run(40)
    assert (host.send(stall_us=0).epoch, host.reply.inputs) == (epoch, Input.MOVING)
    host.send(stall_us=10_000)
    assert (host.send().epoch, host.reply.inputs) == (epoch + 1, 0)


def test_falling_back_within_the_backlash_changes_nothing(host, bench):
    command = host.command(ahead=100)
    epoch = host.send(command, backlash_counts=10, stall_us=200_000).epoch
    furthest = bench.count
    host.move(-8)
    assert host.send(host.command(2, ahead=4)).count == bench.count == near(furthest - 8)
    assert host.reply.inputs == Input.MOVING
    host.move(130)
    assert [each.count for each in bench.strokes[1]] == [command.position]
    assert host.results() == [(2, Result.LATE), (1, Result.FIRED)]
    assert host.reply.epoch == epoch


def test_belt_that_trembles_at_rest_starts_no_more_epochs(host, bench):
    epoch = host.send(backlash_counts=10).epoch
    host.move(-6)
    for _ in range(5):
        host.run(12)
        host.move(2)
        host.move(-2)
    assert (host.send().epoch, host.reply.inputs) == (epoch + 1, 0)


def test_furthest_count_follows_a_belt_that_goes_back(host, bench):
    epoch = host.send(backlash_counts=10, stall_us=200_000).epoch
    host.move(-100)
    assert host.send().epoch > epoch
    host.move(8)
    assert host.send().inputs == Input.REVERSING
    host.move(5)
    assert host.send().inputs == Input.MOVING


def test_piece_that_rolls_back_out_of_the_beam_has_no_negative_length(host, bench):
    host.send(backlash_counts=10)
    bench.shade(True)
    host.run(2)
    host.move(-7)
    bench.shade(False)
    host.run(20)
    (pulse,) = host.collect("pulses")
    assert pulse.trail == pulse.lead


def test_disarming_closes_the_gates(host):
    host.open_gate_and_queue_another()
    host.send(outputs=Output.FEEDER)
    host.assert_closed_and_dropped()


def test_standing_heartbeat_leaves_only_the_red_light(host, bench):
    host.open_gate_and_queue_another()
    host.send(watchdog_ms=20)
    for _ in range(3):
        host.run(15)
        host.send(heartbeat=host.request.heartbeat)
    assert bench.outputs == Output.RED
    host.send(watchdog_ms=5000)
    assert bench.outputs == Output.FEEDER | Output.GREEN
    host.assert_closed_and_dropped()


def test_emergency_stop_holds_until_released_and_reset(host, bench):
    host.open_gate_and_queue_another()
    bench.switch(Input.EMERGENCY_STOP, True)
    host.run(2)
    assert host.send(outputs=RUNNING | Output.RESET_STOP).inputs & Input.EMERGENCY_STOP
    bench.switch(Input.EMERGENCY_STOP, False)
    assert host.send(outputs=RUNNING).inputs & ~Input.MOVING == Input.STOP_LATCHED
    assert bench.outputs == Output.GREEN
    host.assert_closed_and_dropped()
    assert bench.outputs == Output.FEEDER | Output.GREEN


@pytest.mark.parametrize("cause", ["emergency stop", "watchdog"])
def test_test_firing_is_cut_short_and_then_refused(host, bench, cause):
    host.send(host.command(1, stroke_us=90_000), outputs=Output.TEST_FIRING, watchdog_ms=30)
    if cause == "emergency stop":
        bench.switch(Input.EMERGENCY_STOP, True)
    host.run(80)
    assert bench.strokes[1][0].length_s < 0.04
    host.send(host.command(2), heartbeat=host.request.heartbeat)
    assert host.results() == [(1, Result.FIRED), (2, Result.DROPPED)]


def test_pieces_caught_by_a_stall_are_reported_unpulsed_in_their_own_epoch(host, bench):
    epoch = host.reply.epoch
    host.pass_piece(gap=10)
    bench.shade(True)
    host.run(10)
    bench.set_speed(0)
    host.run(20)
    assert host.send().inputs == Input.FORK_BLOCKED
    bench.shade(False)
    host.run(2)
    host.pass_piece(gap=2)
    found = [(each.epoch, each.flags) for each in host.collect("pulses")]
    assert found == [(epoch, 0), (epoch, 0), ((epoch + 1) & MASK_16, 0)]
    assert not bench.pulses


def test_restart_forgets_everything_and_pulses_nothing_until_sortd_speaks(host, bench):
    boot = host.send(host.command(ahead=100)).boot
    bench.restart()
    host.run(10)
    host.pass_piece(gap=150)
    assert (bench.outputs, bench.pulses, bench.strokes[1]) == (0, [], [])
    assert host.send().boot not in (0, boot)
    assert [(each.sequence, each.flags) for each in host.reply.pulses] == [(1, 0)]


def test_with_no_encoder_time_counts_while_the_belt_runs(host, bench):
    set_running = getattr(bench, "run_without_encoder", bench.set_speed)
    set_running(True)
    host.send(count_us=100)
    first = host.send()
    host.run(100)
    second = host.send()
    assert second.count - first.count == near(ahead_32(second.now_us, first.now_us) / 100)
    set_running(False)
    host.run(20)
    assert (host.send().epoch, host.reply.inputs) == (second.epoch + 1, 0)


def test_scan_misses_what_passes_the_fork_between_two_scans(slow_scan):
    slow_scan.bench.shade(True)
    slow_scan.bench.shade(False)
    slow_scan.run(30)
    lead, trail = slow_scan.pass_piece(gap=CAMERA_COUNTS + 30)
    (pulse,) = slow_scan.collect("pulses")
    assert 0 <= pulse.lead - lead <= 10
    assert 0 <= pulse.trail - trail <= 10


def test_scan_fires_in_whole_scans(slow_scan):
    command = slow_scan.command(ahead=45, stroke_us=6000)
    slow_scan.send(command)
    slow_scan.run(90)
    (firing,) = slow_scan.collect("firings")
    assert 0 < firing.position - command.position < 10
    assert slow_scan.bench.strokes[1][0].length_s == pytest.approx(0.01)


def test_scan_keeps_pulses_two_scans_apart(slow_scan):
    slow_scan.send(pulse_mode=PulseMode.ALWAYS, pulse_counts=12)
    slow_scan.run(CAMERA_COUNTS + 80)
    pulses = slow_scan.send().pulses
    assert [other.count - one.count for one, other in pairwise(pulses)] == [20] * 3
    assert [each.trail - each.lead for each in pulses] == [12] * 4


@pytest.mark.parametrize(("speed_share", "stalls"), [(0.8, False), (0.5, True)])
def test_scan_finds_a_stall_by_the_counts_that_are_missing(slow_scan, speed_share, stalls):
    epoch = slow_scan.send(stall_us=round(1.4e6 / COUNTS_PER_S)).epoch
    slow_scan.run(50)
    slow_scan.bench.set_speed(speed_share * COUNTS_PER_S)
    slow_scan.run(20)
    slow_scan.bench.set_speed(COUNTS_PER_S)
    slow_scan.run(20)
    assert (slow_scan.send().epoch > epoch, slow_scan.reply.inputs) == (stalls, Input.MOVING)
