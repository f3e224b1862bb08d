import re
import shlex
import shutil
from pathlib import Path

import pytest

from hw_sim.live.run import USUAL_ADDRESSES
from hw_sim.scenario_file import load_scenario
from sortd.settings.files import load_line
from sortd.settings.yaml.editing import update_yaml

ROOT = Path(__file__).parents[2]
BLOCKS = re.findall(r"```sh\n(.*?)```", (ROOT / "config/README.md").read_text("utf-8"), re.DOTALL)
EXAMPLES = [[shlex.split(line)[1:] for line in block.splitlines()] for block in BLOCKS]
each_example = pytest.mark.parametrize("commands", EXAMPLES, ids=lambda rows: rows[-1][1])


def scenario_of(commands):
    named = [word for word in commands[0] if word.endswith(".yaml")]
    return load_scenario(ROOT / named[0]) if named else USUAL_ADDRESSES


@each_example
def test_example_line_has_the_simulators_addresses(commands):
    line, scenario = load_line(ROOT / commands[-1][1]), scenario_of(commands)
    key = "device" if line.controller.link == "serial" else "port"
    assert getattr(line.controller, key) == getattr(scenario.controller, key)
    assert line.http.port == scenario.sortd_port
    assert line.camera.serial == scenario.camera.serial and line.camera.producer.is_file()


@pytest.mark.slow
@each_example
def test_example_line_sorts_on_the_simulator(commands, at_the_line, tmp_path):
    """Only the addresses are changed, so that it can run beside other tests."""
    leftovers = shutil.ignore_patterns("state", "simulated", "*.npz")
    shutil.copytree(ROOT / "config", tmp_path / "config", ignore=leftovers)
    (tmp_path / "hw_sim").symlink_to(ROOT / "hw_sim")
    simulate, *prepare, (_, line_file, *options) = commands
    scenario = scenario_of(commands).model_dump(include={"machine", "product"}, exclude_unset=True)
    with at_the_line(tmp_path, scenario, *simulate[-2:]) as at:
        link = "device" if "device" in at.true_line["controller"] else "port"
        addresses = [("controller", link), ("camera", "serial"), ("http", "port")]
        update_yaml(tmp_path / line_file, {(s, key): at.true_line[s][key] for s, key in addresses})
        for command in prepare:
            status, said = at.run(*command)
            assert status == 0, said
        _, report = at.run("doctor", line_file, "--watch", "0.2")
        assert f"{load_line(tmp_path / line_file).recipe} takes" in report
        at.start_daemon(line_file, *options)
        score = at.sort(30)
    assert score["misrouted"] == 0 and score["right_bin"] >= 15, score
