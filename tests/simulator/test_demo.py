"""The whole path, on real processes. A loaded machine may miss pieces, but never misroute one."""

import asyncio
import json
import math
import os
import select
import shutil
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import sortd
from benchmarks.waiting import free_port
from hw_sim import commands
from hw_sim.demo.demo import open_demo
from hw_sim.faults import FAULTS
from hw_sim.live.machine import build_machine
from hw_sim.scenario import Scenario
from hw_sim.world.geometry import LINKS
from hw_sim.world.line_file import line_file
from hw_sim.world.machines import fastest

HW_SIM = Path(sys.executable).with_name("hw-sim")
SABOTAGES = Path(__file__).with_name("sabotages.py")
# Small slabs are the quickest to draw and to teach.
QUICK = {"product": "slab", "frame": [320, 240], "method": "rgb-mean", "rate_per_s": 10}
SPARSE_WIDE_BELT = {"machine": "wide-belt", "rate_per_s": 300, "pieces": 1500}


def hw_sim(*arguments, **options):
    return subprocess.run(
        [HW_SIM, *arguments], capture_output=True, text=True, check=False, **options
    )


def demo(tmp_path, *arguments, environment=None, **scenario):
    (tmp_path / "scenario.yaml").write_text(json.dumps(scenario))
    command = "demo", "--json", "--scenario", tmp_path / "scenario.yaml", *arguments
    finished = hw_sim(*command, env=environment)
    assert finished.stdout, finished.stderr
    result = json.loads(finished.stdout)
    assert finished.returncode == bool(result["failures"])
    return result


def broken(tmp_path, sabotage):
    """A package of the same name, earlier on the path, breaks the real one as it is imported."""
    (tmp_path / "sortd").mkdir()
    (tmp_path / "sortd" / "__init__.py").write_text(
        f"__path__ = {sortd.__path__!r}\n"
        f"import runpy; runpy.run_path({str(SABOTAGES)!r})[{sabotage!r}]()\n"
    )
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": path}


def assert_sorts(result, share=0.5):
    wrong = result["misrouted"], result["false_records"], result["unrecorded"]
    assert wrong == (0, 0, 0), "\n".join(result["findings"])
    assert result["fed"] == result["right_bin"] + result["wrong_bin"] + result["default_lane"]
    assert result["right_bin"] >= share * (result["fed"] - result["missed"]) > 0


def test_demo_sorts_through_the_real_daemon_and_keeps_its_files(tmp_path):
    result = demo(tmp_path, "--pieces", "30", "--folder", tmp_path / "kept", **QUICK)
    assert_sorts(result)
    assert (result["machine"], result["fed"], result["records"]) == ("fastest", 30, 30)
    assert result["verdicts_checked"] > result["verdicts_disputed"] == 0
    assert 0 < result["latency_ms"]["p50"] <= result["latency_ms"]["max"]
    assert (tmp_path / "kept" / "recipes" / "demo.model.npz").exists()


def test_faults_are_listed_one_to_a_line():
    names = [json.loads(row)["name"] for row in hw_sim("faults", "--json").stdout.splitlines()]
    assert names == list(FAULTS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--fault", "lost-frames"], '"lost-frame"?'), (["--photos", "nowhere"], "found 0 photos")],
)
def test_bad_input_gets_one_message(arguments, message):
    finished = hw_sim("demo", *arguments)
    assert (finished.returncode, finished.stdout) == (2, "")
    assert message in finished.stderr
    assert "Traceback" not in finished.stderr


@pytest.mark.slow
def test_gate_distance_wrong_by_one_spacing_fails_the_demo(tmp_path):
    true = asyncio.run(build_machine(Scenario(**QUICK, regular=True))).geometry
    mistake = {"lane_1": {"distance": f"{true.gates[0].distance_mm + true.pitch_mm:.0f} mm"}}
    result = demo(tmp_path, "--regular", **QUICK, sensors=False, line={"gates": mistake})
    assert result["failures"] and result["misrouted"] > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sabotage", "failure"),
    [
        ("rotate_the_lanes", "0 reached the right bin"),
        ("neither_fire_nor_record", "100 pieces have neither a record nor a shown gap"),
        ("repeat_one_verdict_in_20", "records are false"),
    ],
)
def test_broken_sortd_fails_the_demo(tmp_path, sabotage, failure):
    result = demo(tmp_path, "--pieces", "100", environment=broken(tmp_path, sabotage), **QUICK)
    assert any(failure in each for each in result["failures"]), result


@pytest.mark.slow
def test_every_verdict_on_a_wide_belt_is_repeated_exactly_after_its_gaps(tmp_path):
    faults = ("--fault", "lost-frame", "--fault", "dropped-lines", "--fault", "belt-stop")
    result = demo(tmp_path, *faults, **SPARSE_WIDE_BELT)
    assert_sorts(result)
    assert result["in_gaps"] and result["verdicts_checked"] == result["records"]


@pytest.mark.slow
def test_second_core_serves_the_daemon_through_gaps_and_a_killed_vision(tmp_path):
    counts = tmp_path / "counts.txt"
    environment = broken(tmp_path, "claim_a_spare_core") | {"SECOND_CORE_COUNTS": str(counts)}
    faults = ("--fault", "lost-frame", "--fault", "dropped-lines", "--fault", "vision-kill")
    scenario = SPARSE_WIDE_BELT | {"pieces": 4000}
    result = demo(tmp_path, *faults, environment=environment, **scenario)
    assert_sorts(result)
    assert result["verdicts_checked"] == result["records"]
    assert sum(map(int, counts.read_text().split())) > result["records"] / 4


@pytest.mark.slow
def test_gap_on_a_wide_belt_excuses_no_lane_that_was_not_earned(tmp_path):
    environment = broken(tmp_path, "trust_unsure_verdicts")
    result = demo(tmp_path, "--fault", "lost-frame", environment=environment, **SPARSE_WIDE_BELT)
    assert result["misrouted"] and result["verdicts_disputed"]


@pytest.mark.slow
@pytest.mark.parametrize("link", LINKS)
async def test_line_survives_a_bad_day_on_every_link(tmp_path, link):
    faults = {
        "link-drop": "link-down",
        "daemon-kill": "daemon-restarted",
    }
    async with open_demo(Scenario(**QUICK, link=link), tmp_path) as running:
        for name in faults:
            await running.feed(12, [name])
        before = await running.result()
        await running.until(lambda: running.operator.is_running)
        await running.feed(20)
        result = await running.result()
    assert_sorts(result)
    assert result["right_bin"] > before["right_bin"]
    assert set(faults.values()) <= set(result["alarms"])


@pytest.mark.slow
async def test_faults_of_the_pc_and_the_machine_are_named_and_passed(tmp_path):
    faults = {
        "disk-full": "disk-full",
        "clock-step": "clock-step",
        "vision-kill": "vision-down",
        "daemon-freeze": "control-stalled",
        "camera-unplug": "camera-lost",
        "e-stop": "emergency-stop",
    }
    async with open_demo(Scenario(**QUICK), tmp_path) as running:
        for name in faults:
            await running.feed(15, [name])
        result = await running.result()
    assert_sorts(result)
    assert set(faults.values()) <= set(result["alarms"])


@pytest.mark.slow
async def test_damaged_records_a_hung_folder_and_a_recipe_that_kills_vision_are_passed(tmp_path):
    def is_told(words):
        alarms = running.operator.status["alarms"] if running.operator.status else []
        return any(words in alarm["detail"] for alarm in alarms)

    told = {
        "records-damaged": "records.sqlite",
        "folder-hang": "does not answer",
        "recipe-crashes-vision": "vision crashed",
    }
    async with open_demo(Scenario(**QUICK), tmp_path) as running:
        for name, words in told.items():
            await running.feed(10)
            running.line.plant.faults.inject(name, math.inf)
            await running.until(partial(is_told, words))
            running.line.plant.faults.clear(name)
        await running.feed(10)
        assert_sorts(await running.result())


@pytest.mark.slow
async def test_recipe_with_the_operators_own_names_and_lanes_is_scored_by_them(tmp_path):
    names = {"light": "pale", "medium": "middling", "dark": "deep"}
    lanes = {"pale": "lane_5", "middling": "lane_4", "deep": "lane_6"}
    async with open_demo(Scenario(**QUICK), tmp_path) as running:
        recipes = running.folder.recipe.parent
        for tone, name in names.items():
            shutil.copytree(recipes / "demo-photos" / tone, recipes / "own" / name)
        recipe = {"product": "slab", "method": "rgb-mean", "photos": "own", "lanes": lanes}
        (recipes / "own.yaml").write_text(json.dumps(recipe))
        await commands.teach(recipes / "own.yaml", running.folder.line)
        await running.sortd.post("/api/recipe/use", recipe="own", bins_emptied=True)
        await running.until(lambda: len(running.scorer.recipes.versions) == 2)
        await running.feed(30)
        result = await running.result()
    assert_sorts(result, share=0.9)
    assert set(result["bins"]["lane_5"]) == {"light"} and result["verdicts_checked"] > 0


def test_run_serves_a_line_file_at_its_own_address(tmp_path):
    port, line = free_port(), line_file(fastest(5, product="slab", mm_per_pixel=0.2))
    line["controller"] |= {"port": port}
    line["camera"] |= {"serial": f"own-{port}", "region": {"width": 1400, "height": 400}}
    (tmp_path / "line.yaml").write_text(json.dumps(line | {"http": {"port": free_port()}}))
    command = HW_SIM, "run", tmp_path / "line.yaml", "--json"
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            served = json.loads(process.stdout.readline())["line_file"]
            socket.create_connection(("127.0.0.1", port)).close()
        finally:
            process.terminate()
    assert (served["gates"], served["camera"]["serial"]) == (line["gates"], f"own-{port}")


@pytest.mark.slow
def test_workshop_sorts_drawn_amber_into_six_bins(tmp_path):
    result = demo(tmp_path, "--pieces", "150")
    assert_sorts(result, share=0.8)
    assert result["machine"] == "workshop" and all(result["bins"].values())
    assert 0 < result["sorted_per_s"] <= result["rate_per_s"]


@pytest.mark.slow
def test_own_line_ejects_the_unwanted_and_is_never_called_at_its_address(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as plc:
        text = (Path(__file__).parents[2] / "config" / "cell" / "line.yaml").read_text()
        (tmp_path / "own.yaml").write_text(text.replace("5022", str(plc.getsockname()[1])))
        result = demo(tmp_path, "--line", tmp_path / "own.yaml", "--eject", "20%", "--rate", "15")
        assert not select.select([plc], [], [], 0)[0]
    assert (result["misrouted"], result["false_records"]) == (0, 0), result
    assert result["unwanted"] > 10 and result["unwanted_removed"] > 0.9
    assert [lane for lane, contents in result["bins"].items() if contents] == ["lane_1", "default"]


@pytest.mark.slow
def test_real_beans_reach_their_bins(tmp_path, real_photos):
    assert_sorts(demo(tmp_path, "--photos", real_photos / "beans-4-roasts"), share=0.95)
