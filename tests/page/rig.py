"""A real sortd with no recipe on a simulated line, and a browser to work them with."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from playwright.sync_api import sync_playwright

from benchmarks.browser import OFFLINE, PANEL
from benchmarks.waiting import PATIENCE_S, until

MONITOR = {"width": 1920, "height": 1080}


@dataclass
class Rig:
    sortd: httpx.Client
    simulator: httpx.Client
    recipes: Path
    start_daemon: Callable[[], subprocess.Popen]
    daemon: subprocess.Popen | None = None

    def start(self):
        self.daemon = self.start_daemon()
        until(lambda: _is_ready(self))

    def status(self):
        return self.sortd.get("/api/status").json()

    def world(self):
        return self.simulator.get("/api/state").json()

    def load_feeder(self, pieces, family=None, *classes):
        until(lambda: not self.world()["pieces"])
        order = {"pieces": pieces, "family": family, "classes": classes}
        self.simulator.post("/api/feeder", json=order).raise_for_status()

    def wait_until_all_are_in_bins(self):
        until(lambda: not (world := self.world())["feeder"]["remaining"] and not world["pieces"])


@contextmanager
def _running(command, *arguments, **options):
    program = Path(sys.executable).with_name(command)
    with subprocess.Popen([program, *arguments], **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def open_rig(folder, **scenario):
    """With a `line_file`, sortd runs that file as it is, on the addresses in the scenario."""
    with ExitStack() as stack:
        with socket.create_server(("127.0.0.1", scenario.get("sortd_port", 0))) as reserved:
            port = reserved.getsockname()[1]
            addresses = {"controller": {"port": 0}, "camera": {"serial": f"page-{port}"}}
            scenario = addresses | scenario | {"pieces": 0, "page_port": 0, "sortd_port": port}
            (folder / "scenario.yaml").write_text(json.dumps(scenario))
            arguments = "run", folder / "scenario.yaml", "--json"
            run = _running("hw-sim", *arguments, stdout=subprocess.PIPE)
            ready = json.loads(stack.enter_context(run).stdout.readline())
        if "line_file" not in scenario:
            (folder / "line.yaml").write_text(json.dumps(ready["line_file"]))
        log = stack.enter_context((folder / "sortd.log").open("wb"))
        environment = os.environ | {"GENICAM_GENTL64_PATH": str(Path(ready["producer"]).parent)}

        def start_daemon():
            options = {"env": environment, "stdout": log, "stderr": log}
            return stack.enter_context(_running("sortd", "run", folder / "line.yaml", **options))

        sortd, simulator = (
            stack.enter_context(httpx.Client(base_url=url, timeout=PATIENCE_S, trust_env=False))
            for url in (f"http://127.0.0.1:{port}", ready["page_url"])
        )
        rig = Rig(sortd, simulator, folder / "recipes", start_daemon)
        rig.start()
        yield rig


def _is_ready(rig):
    assert rig.daemon.poll() is None, (rig.recipes.parent / "sortd.log").read_text()
    try:
        return rig.status()["ready"]
    except httpx.TransportError:
        return False


@contextmanager
def open_page(chromium):
    """Fails if a script throws, or if the page asks anything of another computer."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        panels = browser.new_context(viewport=PANEL, has_touch=True)
        panels.set_default_timeout(PATIENCE_S * 1000)
        page = panels.new_page()
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda request: requests.append(request.url))
        yield page
        browser.close()
    assert errors == []
    assert [url for url in requests if not url.startswith("http://127.0.0.1:")] == []


def on_each_screen(page, name):
    """With SCREENSHOTS=FOLDER in the environment, it also saves what each screen shows."""
    for screen in (MONITOR, PANEL):
        page.set_viewport_size(screen)
        if folder := os.environ.get("SCREENSHOTS"):
            page.wait_for_timeout(1200)
            page.screenshot(path=Path(folder, f"{name}-{screen['width']}.png"))
        yield
