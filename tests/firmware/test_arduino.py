"""What only the Arduino firmware has to get right."""

import random
import re
import subprocess
from dataclasses import replace

import pytest

from benchmarks.firmware import bank_trial, single_file_trial
from firmware.generate import ROOT
from firmware.simavr import board as uno
from sortd.protocol.blocks import REQUEST, Command, Input, Output, Request
from sortd.protocol.framing import frame
from sortd.protocol.wrapping import ahead_32

EVERYTHING = Output.FEEDER | Output.ARMED | Output.GREEN | Output.AMBER | Output.RED
RAM_START = 0x100


@pytest.mark.parametrize("build", [uno.UNO, uno.MEGA], ids=lambda build: build.name)
def test_sketch_compiles_without_a_warning(built, build):
    assert not re.findall(r"sortd_arduino/.*warning.*", (built / f"{build.name}.txt").read_text())


def test_outputs_are_off_from_a_reset_until_sortd_asks(board):
    board.run(0.05)
    assert not board.pulses
    boot = board.exchange(Request(nonce=1)).boot
    open_gates = tuple(Command(gate, gate, 0, 900_000) for gate in range(1, 5))
    outputs = EVERYTHING | Output.TEST_FIRING
    board.exchange(Request(2, boot=boot, outputs=outputs, max_on_ms=900, commands=open_gates))
    assert sum(map(board.is_on, range(20))) == 8
    board.reset()
    board.run(0.2)
    assert not any(map(board.is_on, range(20)))
    assert [len(pulses) for pulses in board.pulses.values()] == [1] * 8


def test_no_nozzle_opens_at_power_up_and_a_reset_shuts_them_all(mega):
    mega.run(0.05)
    assert not mega.pulses
    boot, banks = mega.exchange(Request(nonce=1)).boot, (1, 2)
    commands = tuple(Command(bank, bank, 0, 900_000, 0, 64) for bank in banks)
    mega.exchange(
        Request(2, boot=boot, outputs=Output.TEST_FIRING, max_on_ms=900, commands=commands)
    )
    nozzles = [mega.build.pin(bank, nozzle) for bank in banks for nozzle in range(64)]
    assert all(map(mega.is_on, nozzles))
    mega.reset()
    assert_shut_once(mega, nozzles, after_s=1e-6)
    assert_shut_once(mega, nozzles, after_s=0.05)


def assert_shut_once(board, pins, after_s):
    board.run(after_s)
    assert not any(map(board.is_on, pins))
    assert {len(board.pulses[pin]) for pin in pins} == {1}


def test_count_that_stands_and_goes_on_fires_nothing_however_busy_the_board_is(board):
    """The pause ends at every point of an exchange in turn."""
    board.run(0.02)
    board.set_speed(20_000)
    request = Request(1, outputs=Output.ARMED, stall_us=250, max_on_ms=10)
    for number in range(1, 40):
        reply = board.exchange(request := replace(request, nonce=request.nonce + 1))
        command = Command(number, 1, board.count + 400, 1000)
        request = replace(request, nonce=request.nonce + 1, boot=reply.boot, epoch=reply.epoch)
        board.exchange(replace(request, commands=(command,)))
        board.run((command.position - 1 - board.count) / 20_000 - 0.003 - number * 50e-6)
        board.write(frame(REQUEST.encode(request)))
        board.run((command.position - 1 - board.count) / 20_000)
        board.set_speed(0)
        board.run(400e-6)
        board.set_speed(20_000)
        board.run(0.01)
        board.read()
    assert not board.pulses[uno.GATES[0]]
    assert reply.epoch == 39


def test_noise_and_damaged_frames_get_no_answer_and_do_nothing(board):
    board.run(0.02)
    draw = random.Random(1)
    whole = frame(REQUEST.encode(Request(nonce=1, outputs=EVERYTHING)))
    for at in range(1, len(whole) - 1, 3):
        damaged = whole[:at] + bytes([whole[at] ^ 1 << draw.randrange(8)]) + whole[at + 1 :]
        for data in (damaged, whole[:at], draw.randbytes(draw.randrange(300))):
            board.write(data)
            board.run(len(data) * 25e-6 + 0.001)
    assert (board.read(), dict(board.pulses)) == (b"", {})
    assert board.exchange(Request(nonce=2)).nonce == 2


def test_belt_that_trembles_on_an_edge_gains_no_counts(board):
    board.run(0.02)
    for high in (True, False) * 50:
        board.set_pin(uno.ENCODER_A, high)
        board.run(0.0001)
    assert board.exchange(Request(nonce=1)).count == 0


def spikes(board, pin, level):
    """Each lasts 0.25 µs, and together they meet the firmware at every point of its loop."""
    for index in range(600):
        board.set_pin(pin, level)
        board.run(0.25e-6)
        board.set_pin(pin, not level)
        board.run(211e-6 + index % 7 * 1e-6)


@pytest.mark.parametrize("a_is_high", [False, True])
@pytest.mark.parametrize("b_is_high", [False, True])
def test_spikes_on_the_encoder_are_not_counted(board, a_is_high, b_is_high):
    board.run(0.02)
    board.set_pin(uno.ENCODER_B, b_is_high)
    board.set_pin(uno.ENCODER_A, a_is_high)
    board.run(0.02)
    before = board.exchange(Request(nonce=1))
    spikes(board, uno.ENCODER_A, not a_is_high)
    after = board.exchange(Request(nonce=2))
    assert (after.count, after.epoch, after.seen_inputs) == (before.count, before.epoch, 0)


@pytest.mark.parametrize("pin", [uno.FORK, uno.EMERGENCY_STOP, uno.LOW_AIR, uno.BIN_FULL])
def test_spikes_on_the_other_inputs_are_not_seen(board, pin):
    board.run(0.02)
    board.set_speed(2000)
    board.exchange(Request(nonce=1))
    spikes(board, pin, True)
    reply = board.exchange(Request(nonce=2))
    assert (reply.seen_inputs, reply.newest_pulse) == (Input.MOVING, 0)


def test_strokes_that_only_just_overlap_leave_no_gap(board):
    board.run(0.02)
    board.set_speed(10_000)
    boot = board.exchange(Request(nonce=1)).boot
    request = Request(boot=boot, epoch=1, outputs=Output.ARMED, max_on_ms=200)
    first = board.count + 800
    commands = [Command(1 + index, 1, first + 30 * index, 3020) for index in range(30)]
    for at in range(0, 30, 6):
        board.exchange(replace(request, nonce=2 + at, commands=tuple(commands[at : at + 6])))
    board.run(0.15)
    assert [each.count for each in board.pulses[uno.GATES[0]]] == [first]


def test_chatter_at_the_fork_hides_no_piece(board):
    board.run(0.02)
    board.set_speed(2000)
    board.exchange(Request(nonce=1, debounce_counts=5))
    lead = board.count
    for blocked in (True, False) * 100:
        board.set_pin(uno.FORK, blocked)
        board.run(20e-6)
    trail = board.count
    board.run(0.01)
    (pulse,) = board.exchange(Request(nonce=2)).pulses
    assert (pulse.lead, pulse.trail) == pytest.approx((lead, trail), abs=1)


def test_too_many_pieces_before_the_camera_are_reported_unpulsed(board):
    for index in range(18):
        board.lay_piece(100 + 20 * index, 110 + 20 * index)
    board.run(0.02)
    board.set_speed(5000)
    board.exchange(Request(nonce=1, camera_counts=10_000))
    board.run(0.1)
    reply = board.exchange(Request(nonce=2, camera_counts=10_000))
    assert [(each.lead, each.flags) for each in reply.pulses] == [(100, 0), (120, 0)]
    assert reply.reported_to == 140


@pytest.mark.parametrize("count_us", [20, 50_000])
def test_time_is_counted_truly_at_both_ends_of_the_range(board, count_us):
    board.run(0.02)
    first = board.exchange(Request(nonce=1, count_us=count_us))
    board.run(0.3)
    last = board.exchange(Request(nonce=2, count_us=count_us))
    expected = ahead_32(last.now_us, first.now_us) / count_us
    assert last.count - first.count == pytest.approx(expected, abs=2 if count_us < 100 else 0.5)


def test_stack_stays_clear_of_the_variables(built, board):
    board.run(0.02)
    board.set_speed(50_000)
    boot = board.exchange(Request(nonce=1)).boot
    request = Request(boot=boot, epoch=1, outputs=EVERYTHING, pulse_counts=40, max_on_ms=10)
    for nonce in range(2, 40):
        board.lay_piece(board.count + 50, board.count + 150)
        commands = (Command(nonce, 1, board.count + 900 - 9 * nonce, 1000),)
        board.exchange(replace(request, nonce=nonce, commands=commands))
    used = int(re.search(r"variables use (\d+)", (built / "uno.txt").read_text())[1])
    assert board.lowest_stack_address - (RAM_START + used) > 128


def test_uno_is_exact_at_the_highest_stated_encoder_rate(built):
    assert "| 50,000 | 30,000 |" in (ROOT / "docs/firmware.md").read_text()
    found = single_file_trial(built, 50_000, pieces=200)
    assert (found.wrong, found.late_counts) == (0, 0)
    assert -0.01e-3 < min(found.overrun_s) <= max(found.overrun_s) < 0.12e-3


@pytest.mark.parametrize(
    ("counts_per_s", "widest", "seed"), [(30_000, 3, 0), (20_000, 64, 0), (20_000, 64, 2)]
)
def test_megas_valves_are_no_later_than_a_new_line_file_allows(built, counts_per_s, widest, seed):
    found = bank_trial(built, counts_per_s, commands=240, widest=widest, seed=seed)
    assert found.wrong == 0
    assert all(0 <= late_s < 0.8e-3 for late_s in (*found.late_s, *found.overrun_s))


def test_rate_trials_can_fail(built):
    assert single_file_trial(built, 80_000, pieces=20).wrong > 0
    assert bank_trial(built, 90_000, commands=12).wrong > 0


def make_flash(built, *settings):
    command = ["make", "-n", "-C", ROOT / "firmware", "flash", f"BUILD={built}", *settings]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("settings", "upload", "folder"),
    [
        ("BOARD=uno", "atmega328p -c arduino -b 115200", "uno"),
        ("BOARD=nano", "atmega328p -c arduino -b 115200", "uno"),
        ("BOARD=nano-old", "atmega328p -c arduino -b 57600", "uno"),
        ("BOARD=mega BANKS=2 NOZZLES=64", "atmega2560 -c wiring -b 115200", "mega-2x64"),
    ],
)
def test_flashing_command_hands_the_sketch_to_avrdude(built, settings, upload, folder):
    planned = make_flash(built, *settings.split(), "PORT=/dev/x").stdout
    assert re.search(rf'avrdude -p {upload} -P "/dev/x" .*{built}/{folder}/.*ino.hex', planned)
    assert "name the board's port" in make_flash(built, *settings.split()).stderr


def test_mega_is_not_flashed_for_a_chain_of_unknown_length(built):
    assert "give the chain's size" in make_flash(built, "BOARD=mega", "PORT=/dev/x").stderr
