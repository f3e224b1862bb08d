import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from benchmarks.service_rig import OAK, piece, verdict, write_line, write_recipe
from benchmarks.waiting import until
from hw_sim.pictures.amber import AMBER_CLASSES
from hw_sim.pictures.folders import write_photos
from sortd.cli.main import app
from sortd.model.alarms import Alarm
from sortd.model.errors import SortdError


def sortd(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_commands_drive_the_daemon(rig):
    line = ("--line", rig.line_path)
    assert "test-line: running" in sortd("start", *line)
    sortd("batch", "Monday", *line)
    rig.send(piece(1, verdict()))
    rig.alarms.set(Alarm.BIN_FULL, True)
    until(lambda: "Monday: 1 pieces, 1 sorted" in sortd("status", *line))
    assert "Empty it." in sortd("acknowledge", "--url", rig.url)
    assert json.loads(sortd("stop", "--json", *line))["state"] == "stopped"


def test_use_takes_a_name_a_file_or_a_packed_recipe_and_overwrites_only_when_told(rig, tmp_path):
    line = ("--line", rig.line_path)
    elsewhere = write_line(tmp_path / "office")
    sortd("pack", write_recipe(elsewhere, "ash"), tmp_path / "ash.recipe.zip")
    assert "recipe  ash" in sortd("use", tmp_path / "ash.recipe.zip", *line)
    assert "recipe  oak" in sortd("use", rig.line.recipes / "oak.yaml", *line)
    assert "recipe  ash" in sortd("use", "--back", *line)
    other_oak = write_recipe(elsewhere, "oak", OAK.replace("5%", "1%"))
    with pytest.raises(SortdError, match="--replace"):
        sortd("use", other_oak, *line)
    sortd("use", other_oak, "--replace", *line)
    assert rig.recipe()["max_error"] == 0.01
    with pytest.raises(SortdError, match=r'no recipe "oka"(.|\n)*oak'):
        sortd("use", "oka", *line)


def test_a_command_for_one_line_does_not_start_another_on_the_same_port(rig, tmp_path):
    (tmp_path / "other.yaml").write_text(rig.line_path.read_text().replace("test-line", "other"))
    with pytest.raises(SortdError, match='runs "test-line", not "other"'):
        sortd("start", "--line", tmp_path / "other.yaml")
    assert rig.mode == "stop"


def test_with_no_daemon_a_command_says_how_to_start_one(line_path):
    with pytest.raises(SortdError, match="sortd run"):
        sortd("status", "--line", line_path)


def test_the_manual_names_every_route(rig):
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    paths = re.findall(r"[` ](/[\w/.-]+)`", manual)
    documented = {re.sub(r"\b[A-Z]+\b", "*", path) for path in paths}
    routes = {re.sub(r"{\w+}", "*", path) for path in rig.get("/api/openapi.json")["paths"]}
    assert routes - documented == set()


@pytest.mark.slow
def test_teaching_runs_as_a_child_and_its_recipe_can_be_used(rig):
    def finished():
        job = rig.get("/api/teaching")
        return job if job["state"] != "running" else None

    rig.post("/api/recipes/-amber/teach", product="nugget")
    assert "no such folder" in until(finished, 120)["error"]
    classes = sorted(AMBER_CLASSES)[::15]
    write_photos(rig.line.recipes / "photos" / "-amber", "nugget", classes, 6, 1)
    rig.post("/api/recipes/-amber/teach", product="nugget")
    assert rig.http.post("/api/recipes/oak/teach").status_code == 409
    job = until(finished, 240)
    assert (job["state"], job["error"]) == ("done", None)
    assert sorted(rig.post("/api/recipe/use", recipe="-amber")["recipe"]["lanes"]) == classes
