import re
import shlex
from pathlib import Path

import pytest

from sortd.settings.files import load_line
from sortd.settings.yaml.editing import update_yaml

MANUAL = Path(__file__).parents[2] / "docs" / "commissioning.md"
GATES = {
    "lane_1": {"distance_mm": 283.7, "opening_delay_s": 0.0093, "closing_delay_s": 0.0121},
    "lane_2": {"distance_mm": 336.2, "opening_delay_s": 0.0042, "closing_delay_s": 0.0027},
    "lane_3": {"distance_mm": 401.9, "opening_delay_s": 0.0014, "closing_delay_s": 0.0066},
}
SPEED_MM_PER_S = 720
SCENARIO = {
    "gates": 3,
    "rate_per_s": 15,
    "speed_variation": 0,
    "geometry": {
        "counts_per_mm": 7.37,
        "speed_mm_per_s": SPEED_MM_PER_S,
        "max_speed_mm_per_s": 800,
        "camera_mm": 83.4,
        "mm_per_pixel": 0.057,
        "stamp_delay_s": 0.002,
        "gates": {name: gate | {"width_mm": 3} for name, gate in GATES.items()},
    },
}
CLASSES = {
    "pale": ["opaque-butter", "opaque-yolk", "opaque-butterscotch", "opaque-marbled-yolk"],
    "dark": ["darkish-cherry", "darkish-earth", "darkish-moss", "darkish-black"],
}


def commands_in_the_manual():
    """Those for single file, and the `init` of a wide belt."""
    blocks = re.findall(r"```sh\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    *commands, wide = (shlex.split(line)[1:] for block in blocks for line in block.splitlines())
    return commands, wide


def follow(technician, commands, line_file, marked_set, unmeasured):
    for command in commands:
        if command[0] == "run":
            technician.start_daemon(command[1])
            continue
        if "--pieces" in command:
            technician.classes = CLASSES[Path(command[2]).name]
        status, said = technician.run(*command)
        if command[0] == "doctor":
            # It comes before `calibrate`, so it must name the guesses of `init` that cannot work.
            assert set(re.findall(r"^  fault +(\w+)", said, re.M)) == unmeasured, said
        else:
            assert status == 0, f"sortd {shlex.join(command)}\n{said}"
        if command[0] == "init":
            fill_in_what_is_marked_set(line_file, technician.true_line, marked_set)
        elif command[:2] == ["calibrate", "delays"]:
            gates = load_line(line_file).gates
            for name in gates:
                gate = gates[command[3] if command[3:] else name]
                times_s = {
                    key: getattr(gate, f"{key}_s") for key in ("opening_delay", "closing_delay")
                }
                times_s["stroke"] = gate.opening_delay_s + 0.002
                changes = {("gates", name, key): f"{each:.4f} s" for key, each in times_s.items()}
                update_yaml(line_file, changes)


def fill_in_what_is_marked_set(path, told, marked_set):
    """Addresses and data-sheet figures: no distance, delay or scale."""
    changes = {
        ("controller", "port"): told["controller"]["port"],
        ("controller", "scan"): "0 ms",
        ("controller", "stamps"): "latched",
        ("belt", "max_speed"): "800 mm/s",
        ("belt", "longest_piece"): "13 mm",
        ("belt", "ramp_time"): told["belt"]["ramp_time"],
        ("camera", "producer"): told["camera"]["producer"],
        ("camera", "serial"): told["camera"]["serial"],
        ("http", "port"): told["http"]["port"],
    }
    update_yaml(path, changes | marked_set)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_technician_who_follows_the_manual_misroutes_nothing(at_the_line, tmp_path):
    line_file = tmp_path / "plant" / "line.yaml"
    with at_the_line(tmp_path, SCENARIO) as technician:
        widths = {("gates", name, "width"): "3 mm" for name in GATES}
        # The camera stamps its frames 2 ms late, and a new file allows for no delay.
        follow(technician, commands_in_the_manual()[0], line_file, widths, {"timestamp"})
        score = technician.sort(100, [*CLASSES["pale"], *CLASSES["dark"]])
        bins = technician.see()["bins"]

    assert (score["fed"], score["misrouted"]) == (100, 0)
    assert all(sum(bins[lane].values()) > 20 for lane in ("lane_1", "lane_2")), bins
    line = load_line(line_file)
    assert "# MEASURED" in line_file.read_text()
    assert line.belt.counts_per_mm == pytest.approx(7.37, rel=0.002)
    assert line.camera.distance_mm == pytest.approx(83.4, abs=1)
    assert line.camera.mm_per_pixel == pytest.approx(0.057, rel=0.03)
    for name, true in GATES.items():
        gate, one_mm_s = line.gates[name], 1 / SPEED_MM_PER_S
        assert gate.distance_mm == pytest.approx(true["distance_mm"], abs=1)
        assert gate.opening_delay_s == pytest.approx(true["opening_delay_s"], abs=1.5 * one_mm_s)
        assert gate.closing_delay_s == pytest.approx(true["closing_delay_s"], abs=1.5 * one_mm_s)


BANK_DELAYS = {"opening_delay_s": 0.0031, "closing_delay_s": 0.0044}
BANKS = {
    "lane_1": {"distance_mm": 463.7, "first_nozzle_mm": 306.2, "last_nozzle_mm": -309.1},
    "lane_2": {"distance_mm": 581.2, "first_nozzle_mm": 310.5, "last_nozzle_mm": -304.8},
}
WIDE_SCENARIO = {
    "machine": "wide-belt",
    "rate_per_s": 100,
    "geometry": {
        "counts_per_mm": 14.4,
        "speed_mm_per_s": SPEED_MM_PER_S,
        "max_speed_mm_per_s": 800,
        "camera_mm": 171.3,
        "mm_per_pixel": 3 / 14.4,
        "stamp_delay_s": 0.002,
        "gates": {name: bank | BANK_DELAYS for name, bank in BANKS.items()},
    },
}


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("sensor", ["line", "area"])
def test_technician_who_follows_the_manual_misroutes_nothing_on_a_wide_belt(
    at_the_line, tmp_path, sensor
):
    line_file, (commands, init) = tmp_path / "plant" / "line.yaml", commands_in_the_manual()
    # The banks have the same valves, so one is measured. One nozzle stands for the test firing.
    more = {"delays": ["lane_1"], "fire": ["--nozzle", "1"], "doctor": ["--watch", "0.5"]}
    commands = [
        each + more.get(each[each[0] == "calibrate"], [])
        for each in (init, *commands[1:])
        if "flat-field" not in each
    ]
    with at_the_line(tmp_path, WIDE_SCENARIO | {"sensor": sensor}) as technician:
        # Its stamps are late too. At a new file's 10 counts a mm, it also seems to run too fast.
        marked_set = {("controller", "scan"): "1 ms", ("camera", "sensor"): sensor}
        marked_set["camera", "transfer_time"] = technician.true_line["camera"]["transfer_time"]
        follow(technician, commands, line_file, marked_set, {"timestamp", "encoder"})
        score = technician.sort(300, [*CLASSES["pale"], *CLASSES["dark"]])
        bins = technician.see()["bins"]

    assert (score["fed"], score["misrouted"]) == (300, 0)
    assert all(sum(bins[lane].values()) > 75 for lane in BANKS), bins
    line = load_line(line_file)
    assert line.belt.counts_per_mm == pytest.approx(14.4, rel=0.003)
    assert line.camera.mm_per_pixel == pytest.approx(3 / 14.4, rel=0.003)
    for name, true in BANKS.items():
        gate, past_camera_mm = line.gates[name], true["distance_mm"] - 171.3
        assert gate.distance_mm - line.camera.distance_mm == pytest.approx(past_camera_mm, abs=1.2)
        assert gate.first_nozzle_mm == pytest.approx(true["first_nozzle_mm"], abs=1.2)
        assert gate.last_nozzle_mm == pytest.approx(true["last_nozzle_mm"], abs=1.2)
