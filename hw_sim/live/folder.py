"""Writes a line file, a recipe and its photos for a simulated line."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from hw_sim.errors import BadInput
from hw_sim.live.line import LiveLine
from hw_sim.live.recipes import DEFAULT_LANE
from hw_sim.scenario_file import yaml_text

RECIPE = "demo"
PHOTOS = "demo-photos"
USUAL_MAX_ERROR = "5%"


@dataclass(frozen=True)
class Folder:
    root: Path

    @classmethod
    def fresh(cls, wanted: Path) -> "Folder":
        """The folder itself if it holds nothing, or else the first free `run-N` inside it."""
        try:
            wanted.mkdir(parents=True, exist_ok=True)
            root = wanted
            if any(wanted.iterdir()):
                root = next(run for n in count(2) if not (run := wanted / f"run-{n}").exists())
            (root / "recipes").mkdir(parents=True)
        except OSError as error:
            raise BadInput(
                f"{wanted}: cannot write there: {error.strerror}", "Name another folder."
            ) from None
        return cls(root)

    @property
    def line(self) -> Path:
        return self.root / "line.yaml"

    @property
    def scenario(self) -> Path:
        return self.root / "scenario.yaml"

    @property
    def recipe(self) -> Path:
        return self.root / "recipes" / f"{RECIPE}.yaml"

    @property
    def records(self) -> Path:
        return self.root / "state" / "records.sqlite"

    @property
    def log(self) -> Path:
        return self.root / "sortd.log"

    def write(self, line: LiveLine) -> None:
        line.supply.write_teaching_photos(self.recipe.parent / PHOTOS)
        _write(self.line, "The simulated line.", {"recipe": RECIPE} | line.line_file())
        _write(self.scenario, "`hw-sim run` on this file serves line.yaml.", _again(line))
        self.write_recipe(line, line.scenario.max_error or USUAL_MAX_ERROR)

    def write_recipe(self, line: LiveLine, max_error: str) -> None:
        recipe = {
            "product": line.machine.product,
            "method": line.scenario.method,
            "photos": PHOTOS,
            "max_error": max_error,
            "lanes": {name: lane or DEFAULT_LANE for name, lane in line.lanes.items()},
        } | ({"rejects": line.reject_lane} if line.reject_lane else {})
        _write(self.recipe, "Which class goes to which lane.", recipe)


def _write(path: Path, comment: str, mapping: dict[str, Any]) -> None:
    path.write_text(f"# {comment}\n{yaml_text(mapping)}", encoding="utf-8")


def _again(line: LiveLine) -> dict[str, object]:
    """The scenario that gives the same line at the same addresses, with no faults and no end."""
    left_out = {"faults", "random_faults_every_s", "pieces", "line", "method", "max_error"}
    scenario = line.scenario.model_dump(
        mode="json", exclude_unset=True, exclude_none=True, exclude=left_out
    )
    for key in ("photos", "recording", "line_file"):
        if path := getattr(line.scenario, key):
            scenario[key] = str(path.resolve())
    address = {key: at for key, at in line.link.settings.items() if key in ("port", "device")}
    wiring = {key: at for key, at in scenario.get("controller", {}).items() if key != "device"}
    scenario["controller"] = wiring | address
    scenario["camera"] = scenario.get("camera", {}) | {"serial": line.camera.serial}
    return scenario
