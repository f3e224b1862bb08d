import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest

from benchmarks.waiting import free_port, until
from hw_sim.scenario_file import yaml_text

SORTD = (sys.executable, "-m", "sortd")
PROMPT = re.compile(r"(Enter|unit|to \d+): $")


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate()


class Technician:
    """Stands at a simulated line, runs sortd's commands, and does what they say.

    Of the line's true geometry it uses only what eyes would: where a piece is, to `EYE_MM`.
    """

    EYE_MM = 0.4
    STRIP_MM = 300

    def __init__(self, folder, ready, stack):
        self.folder, self._stack = folder, stack
        self.true_line = ready["line_file"]
        self._sim = stack.enter_context(
            httpx.Client(base_url=ready["page_url"] + "/api", timeout=60, trust_env=False)
        )
        self.usual_mm_per_s = self.see()["belt"]["set_speed_mm_per_s"]
        self.classes = [None]  # of the pieces that it lays by hand

    def do(self, path, **order):
        return self._sim.post(path, json=order).raise_for_status().json()

    def undo(self, path):
        self._sim.delete(path).raise_for_status()

    def see(self, path="state"):
        return self._sim.get(path).raise_for_status().json()

    def write_true_line(self, **changes):
        sections = {key: self.true_line.get(key, {}) | change for key, change in changes.items()}
        (self.folder / "line.yaml").write_text(yaml_text(self.true_line | sections))
        return self.folder / "line.yaml"

    def run(self, *arguments):
        """The command's exit status, and all that it printed."""
        options = {"stdin": subprocess.PIPE, "stderr": subprocess.STDOUT, "cwd": self.folder}
        with running(*SORTD, *arguments, **options) as process:
            said = ""
            while heard := os.read(process.stdout.fileno(), 4096).decode():
                start = said.rfind("\n") + 1
                said += heard
                *lines, unfinished = said[start:].split("\n")
                for line in lines:
                    self._obey(line)
                if PROMPT.search(unfinished):
                    answer = f"{self._obey(unfinished)}\n"
                    os.write(process.stdin.fileno(), answer.encode())
                    said += answer
            return process.wait(), said

    def start_daemon(self, *arguments):
        log = self._stack.enter_context((self.folder / "sortd.log").open("w"))
        self._stack.enter_context(running(*SORTD, "run", *arguments, cwd=self.folder, stderr=log))
        until(lambda: self.daemon_status().get("ready"))

    def daemon_status(self):
        try:
            return httpx.get(self.see()["sortd_url"] + "/api/status", trust_env=False).json()
        except httpx.TransportError:
            return {}

    def sort(self, pieces, classes=()):
        """The referee's score."""
        until(lambda: self.daemon_status().get("state") == "running")
        self._wait_until_empty()
        self.do("bins/empty")
        self.do("feeder", pieces=pieces, classes=classes)
        until(lambda: self.see()["feeder"]["remaining"] == 0)
        self._wait_until_empty()
        return self.see("score")

    def lay(self, pieces, gap_mm=100):
        for index in range(pieces):
            self.do("pieces", **{"class": self.classes[index % len(self.classes)]})
            time.sleep((gap_mm + 30) / self.usual_mm_per_s)

    def _obey(self, text):
        if re.search("Run the (clean, )?empty belt", text):
            self.do("belt/clear")
            self.do("belt", speed_mm_per_s=self.usual_mm_per_s)
            until(lambda: self.see()["belt"]["speed_mm_per_s"] > 0.9 * self.usual_mm_per_s)
        elif "How long is it?" in text:
            return f"{self.STRIP_MM} mm"
        elif "Lay the strip" in text:
            self.do("pieces", length_mm=self.STRIP_MM)
        elif "Stop the belt and clear it" in text:
            self._lay_marker(text)
        elif "Inch" in text:
            self._inch(text)
        elif "How far" in text:
            return f"{self._measure_mm(text):.1f} mm"
        elif "empty the bin" in text:
            self._wait_until_empty()
            self.do("bins/empty")
        elif feed := re.match(r"Feed (\d+) pieces(?:, at least (\d+) mm apart)?\.", text):
            self.lay(int(feed[1]), int(feed[2] or 100))
        elif asked := re.match(r"How many did (\w+) take", text):
            line = self.see()
            (knocked,) = (gate["knocked"] for gate in line["gates"] if gate["name"] == asked[1])
            return sum(line["bins"][asked[1]].values()) + knocked
        return ""

    def _lay_marker(self, text):
        self.do("belt", speed_mm_per_s=0)
        until(lambda: self.see()["belt"]["speed_mm_per_s"] == 0)
        self.do("belt/clear")
        bank, across_mm = self.see()["gates"][0], 0.0
        if end := re.search("from the (first|last) nozzle", text):
            across_mm = 0.75 * bank[f"{end[1]}_nozzle_mm"]
        self.do("pieces", across_mm=across_mm, **{"class": "darkish-black"})
        time.sleep(0.1)  # longer than the stall time
        self._mark_mm = self.see()["pieces"][0]["centre_mm"]

    def _measure_mm(self, text):
        """With a tape, which reads to half a millimetre."""
        line = self.see()
        (piece,) = line["pieces"]
        bank = next((gate for gate in line["gates"] if gate["name"] in text), None)
        if bank is None:
            return round(2 * (piece["centre_mm"] - self._mark_mm)) / 2
        to_mm = bank["last_nozzle_mm"] if "its last" in text else piece["across_mm"]
        return round(2 * abs(to_mm - bank["first_nozzle_mm"])) / 2

    def _inch(self, text):
        line = self.see()
        views = 4 if line["belt"]["fork_blocked"] is None else 1  # a wide belt's view is longer
        places_mm = {gate["name"]: gate["distance_mm"] for gate in line["gates"]} | {
            "exit fork": line["belt"]["exit_fork_mm"],
            "just wholly in view": line["belt"]["camera_mm"] - 6.3 * views,
            "stays wholly in view": line["belt"]["camera_mm"] + 8.1 * views,
            "as far as it can carry": line["gates"][-1]["distance_mm"],
            "past the camera": line["belt"]["camera_mm"] + 170,
        }
        (place_mm,) = (at_mm for name, at_mm in places_mm.items() if name in text)
        (piece,) = line["pieces"]
        slip_mm = self.EYE_MM * (-1) ** int(place_mm) * ("view" not in text)
        self.do("belt/jog", mm=place_mm + slip_mm - piece["centre_mm"])
        time.sleep(0.05)  # longer than the stall time

    def _wait_until_empty(self):
        until(lambda: not self.see()["pieces"])


@contextmanager
def technician_at(folder, scenario, *options):
    scenario = {"pieces": 0, "sortd_port": free_port()} | scenario
    (folder / "scenario.yaml").write_text(yaml_text(scenario))
    with ExitStack() as stack:
        command = (
            Path(sys.executable).with_name("hw-sim"),
            "run",
            "scenario.yaml",
            "--json",
            *options,
        )
        simulator = stack.enter_context(running(*command, cwd=folder))
        yield Technician(folder, json.loads(simulator.stdout.readline()), stack)


@pytest.fixture(scope="session")
def at_the_line():
    """`with at_the_line(folder, scenario) as technician:` runs `hw-sim run` meanwhile."""
    return technician_at
