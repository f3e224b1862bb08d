"""The firmware under simavr, in step with the wall clock, sorts for a real `sortd run`."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress

import httpx
import numpy as np
import pytest

from firmware.simavr import board as uno
from hw_sim.camera.producer import producer_path
from hw_sim.camera.server import CameraServer
from hw_sim.links.pty import open_pty
from hw_sim.pictures.amber import AMBER_CLASSES, draw_nugget
from hw_sim.pictures.folders import write_photos
from sortd.protocol.blocks import REQUEST
from sortd.protocol.framing import Unframer

SORTD = (sys.executable, "-m", "sortd")
PIECES = 40
COUNTS_PER_MM, MM_PER_PIXEL, SPEED_MM_PER_S, PITCH_MM, CAMERA_MM = 10, 0.05, 400, 80, 60
GATES_MM = (400, 450, 500)
RESONATOR = 1.005  # as fast as an Uno's may run
LINE = """\
controller: {{link: serial, device: tty, baud: 500000, timeout: 1 s, watchdog: 3 s}}
belt: {{counts_per_mm: 10, speed: 400 mm/s, max_speed: 450 mm/s, longest_piece: 30 mm}}
camera: {{producer: {producer}, serial: {serial}, distance: 60 mm, mm_per_pixel: 0.05}}
gates:
  lane_1: {{output: 1, distance: 400 mm}}
  lane_2: {{output: 2, distance: 450 mm}}
  lane_3: {{output: 3, distance: 500 mm}}
recipe: amber
http: {{port: {port}}}
"""


class Line:
    """The board's clock never leads the wall's, and a byte never reaches it before it was sent."""

    def __init__(self, board, classes):
        self.board = board
        self.camera = CameraServer(f"uno-{os.getpid()}", (640, 480), time.monotonic_ns, print)
        self.commands = {}
        self.pieces = {}  # centre count: (gate, picture)
        draw = np.random.default_rng(99)
        self._hopper = [(n % 3 + 1, draw_nugget(classes[n % 3], draw)) for n in range(PIECES)]
        self._next_lead = self._frames = 0
        self._start_s = time.monotonic()

    @property
    def is_done(self):
        return not self._hopper and self.board.count > self._next_lead + 600 * COUNTS_PER_MM

    async def run(self, reader, write):
        unframer = Unframer()
        self.board.run(0.02)
        self._start_s = time.monotonic() - self.board.now_s / RESONATOR
        self.board.set_speed(SPEED_MM_PER_S * COUNTS_PER_MM)
        while True:
            data = b""
            with suppress(TimeoutError):
                async with asyncio.timeout(0.001):
                    data = await reader.read(1024)
            self.board.run((time.monotonic() - self._start_s) * RESONATOR - self.board.now_s)
            self.board.write(data)
            write(self.board.read())
            # The first frames also ask for the version, in another size.
            frames = [each for each in unframer.feed(data) if len(each) == 2 * REQUEST.size]
            for request in map(REQUEST.decode, frames):
                self.commands |= {command.id: command for command in request.commands}
            self._feed()
            self._take_pictures()

    def _feed(self):
        if self._hopper and self.board.is_on(uno.FEEDER) and self.board.count >= self._next_lead:
            gate, drawing = self._hopper.pop()
            lead = self.board.count + 100
            trail = lead + round(drawing.length_px * MM_PER_PIXEL * COUNTS_PER_MM)
            self.board.lay_piece(lead, trail)
            self.pieces[(lead + trail) // 2] = gate, drawing.bgr
            self._next_lead = self.board.count + PITCH_MM * COUNTS_PER_MM

    def _take_pictures(self):
        for pulse in self.board.pulses[uno.CAMERA][self._frames :]:
            self._frames += 1
            _, picture = self.pieces[pulse.count - CAMERA_MM * COUNTS_PER_MM]
            taken_s = self._start_s + pulse.start_s / RESONATOR
            self.camera.deliver(picture, self._frames, round(taken_s * 1e9))


@pytest.fixture
def classes(tmp_path):
    """Teaches three classes of different groups, one for each gate."""
    names = list({group: name for name, group in AMBER_CLASSES.items()}.values())[:3]
    write_photos(tmp_path / "recipes/photos", "nugget", names, 20, 0)
    lanes = ", ".join(f"{name}: lane_{gate}" for gate, name in enumerate(names, start=1))
    recipe = tmp_path / "recipes/amber.yaml"
    recipe.write_text(f"product: nugget\nphotos: photos\nlanes: {{{lanes}}}\n")
    subprocess.run([*SORTD, "teach", recipe], check=True)
    return names


@pytest.mark.slow
async def test_gates_fire_at_the_counts_that_the_daemon_commands(board, classes, tmp_path):
    line = Line(board, classes)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = LINE.format(producer=producer_path(), serial=line.camera.serial, port=port)
    (tmp_path / "line.yaml").write_text(settings)
    await line.camera.start()
    async with open_pty(tmp_path / "tty") as ends, httpx.AsyncClient(trust_env=False) as http:
        running = asyncio.create_task(line.run(*ends))
        sortd = await asyncio.create_subprocess_exec(
            *SORTD, "run", tmp_path / "line.yaml", "--start"
        )
        try:
            while not line.is_done and sortd.returncode is None:
                if (await asyncio.wait([running], timeout=0.1))[0]:
                    running.result()
            assert line.is_done
            await asyncio.sleep(1)
            records = (await http.get(f"http://127.0.0.1:{port}/api/pieces", timeout=60)).json()
        finally:
            with suppress(ProcessLookupError):
                sortd.terminate()
            await sortd.wait()
            running.cancel()
            await line.camera.close()

    fired = {
        (gate, stroke.count)
        for gate, pin in enumerate(uno.GATES, start=1)
        for stroke in board.pulses[pin]
    }
    commanded = {(each.gate, each.position) for each in line.commands.values()}
    recorded = [each for each in records if each["outcome"] == "fired"]
    assert fired <= commanded
    # After a pause of the PC, sortd rightly says that it does not know what a stroke did.
    unsure = [each for each in records if each["outcome"] == "unknown"]
    strokes = Counter(f"lane_{gate}" for gate, _ in fired)
    claimed = Counter(each["lane"] for each in recorded)
    assert claimed <= strokes <= claimed + Counter(each["lane"] for each in unsure)
    assert len(records) == PIECES
    assert len(recorded) >= PIECES / 2
    struck = set()
    for gate, count in fired:
        at_fork = count - GATES_MM[gate - 1] * COUNTS_PER_MM
        centre = min(line.pieces, key=lambda centre: abs(centre - at_fork))
        assert abs(centre - at_fork) < 2 * COUNTS_PER_MM
        assert line.pieces[centre][0] == gate
        struck.add((sorted(line.pieces).index(centre) + 1, f"lane_{gate}"))
    assert {(each["sequence"], each["lane"]) for each in recorded} <= struck
    assert not any(map(board.is_on, (*uno.GATES, uno.FEEDER)))
    print(f"{len(fired)} of {len(commanded)} commands fired, for {PIECES} pieces")
