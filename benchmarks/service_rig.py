"""The real service on a free loopback port, with its caller playing control and vision."""

import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import httpx

from benchmarks.waiting import free_port, until
from sortd.daemon.configure import Configure
from sortd.daemon.service.serve import serve
from sortd.ipc import messages
from sortd.ipc.channel import Channel
from sortd.ipc.pictures import Picture, PictureWriter, Purpose
from sortd.ipc.set_ups import SetUp
from sortd.line.alarm_board import AlarmBoard
from sortd.line.recipe_change import RecipeChange
from sortd.model.records import Outcome, PieceRecord
from sortd.model.states import LineState, Mode
from sortd.model.verdicts import Verdict
from sortd.recipes.conditions import conditions
from sortd.recipes.models import Header, Model, model_path, write_model
from sortd.settings.files import load_line, load_recipe

LINE = """\
name: test-line
belt: {{counts_per_mm: 10, speed: 500 mm/s, max_speed: 650 mm/s, longest_piece: 30 mm}}
camera: {{distance: 60 mm, mm_per_pixel: 0.1}}
gates:
  lane_1: {{output: 1, distance: 250 mm}}
  lane_2: {{output: 2, distance: 300 mm}}
  lane_3: {{output: 3, distance: 350 mm}}
recipe: oak
http:
  port: {port}
"""
WIDE_LINE = """\
name: test-line
belt: {{counts_per_mm: 10, speed: 2 m/s, max_speed: 2.2 m/s, longest_piece: 12 mm}}
camera: {{distance: 300 mm, mm_per_pixel: 0.2, travel: down}}
gates:
  lane_1: {{output: 1, distance: 600 mm, nozzles: 64, first_nozzle: -295 mm, last_nozzle: 295 mm}}
  lane_2: {{output: 2, distance: 800 mm, nozzles: 64, first_nozzle: 295 mm, last_nozzle: -295 mm}}
recipe: oak
http:
  port: {port}
"""
OAK = """\
# Oak, for the morning shift.
product: slab
max_error: 5%  # agreed with the buyer
lanes:
  light: lane_1
  dark: lane_2
"""


def write_line(folder, more="", text=LINE):
    port = free_port()
    folder.mkdir(exist_ok=True)
    (folder / "line.yaml").write_text(text.format(port=port) + more)
    return folder / "line.yaml"


def write_recipe(line_path, name="oak", text=OAK, classes=("dark", "light")):
    """With a model that has only its header, which is all that the service reads."""
    line = load_line(line_path)
    line.recipes.mkdir(exist_ok=True)
    path = line.recipes / f"{name}.yaml"
    path.write_text(text)
    taught_under = conditions(load_recipe(path), line)
    header = Header("0", "slab", "auto", [], [*classes], [1, 1], 0, "", None, taught_under)
    write_model(model_path(path), Model(header, {}, {}, {}))
    return path


def verdict(class_name="light", lane="lane_1", reason=None, version=None, timestamp_ns=1):
    now_s = time.monotonic()
    judged = (class_name, class_name or "dark", 0.9, lane, reason, 10.0)
    return Verdict(1, timestamp_ns, None, now_s, 0.001, version, *judged)


def piece(sequence, judged=None, reason=None, boot=7, seen_s=None):
    lane = judged.lane if judged and not reason else None
    outcome = Outcome.FIRED if lane else Outcome.RODE_ON
    seen_s = seen_s or time.monotonic()
    return PieceRecord(
        boot, sequence, seen_s, 10.0, LineState.RUNNING, judged, outcome, lane, reason, None
    )


class Rig:
    def __init__(self, line_path, own_process=False):
        self.line_path, self.line = line_path, load_line(line_path)
        self.alarms = AlarmBoard()
        self.raised = []
        self.received = []
        self.mode = Mode.STOP
        self.plc_number = 0
        self.set_ups = RecipeChange()
        self.belt_is_clear = True
        self.state = None  # else it follows the mode
        self.is_hung = self.joins_pictures = False
        self.vision_error = self.kills_vision = None
        self._last_order_id = 0
        self.scene = None
        self.nozzle_strokes = {}
        self.url = f"http://127.0.0.1:{self.line.http.port}"
        self.http = httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=60)
        self._own_process = own_process
        self._private = tempfile.TemporaryDirectory()
        self._socket_path = Path(self._private.name, "pictures")
        self._pictures = PictureWriter(self._socket_path)
        self._lock = threading.RLock()
        self.process = self._service = None
        self.start_service()

    def start_service(self):
        self._channel, theirs = Channel.pair()
        configure = Configure(self.line, self.line_path, self._socket_path)
        if self._own_process:
            self._channel.send(configure)
            with theirs:
                command = [sys.executable, "-m", "sortd.daemon.child", "service"]
                number = theirs.fileno()
                self.process = subprocess.Popen([*command, str(number)], pass_fds=[number])
        else:
            self._service = threading.Thread(target=_serve, args=[theirs, configure])
            self._service.start()
        self._running, self._ready = True, False
        self._control = threading.Thread(target=self._play_control)
        self._control.start()
        until(lambda: self._ready, 60)
        until(lambda: self.get("/api/status")["ready"])

    def stop_service(self, cleanly=True):
        self._running = False
        self._control.join()
        if cleanly:
            self._channel.send(messages.ShutDown())
        until(lambda: self._channel.flush() or (self.process and self.process.poll() is not None))
        self._channel.close()
        if self.process:
            self.process.wait()
        else:
            self._service.join()

    def close(self, cleanly=True):
        if self._running:
            self.stop_service(cleanly)
        self._pictures.close()
        self.http.close()
        self._private.cleanup()

    def send(self, *sent):
        with self._lock:
            for message in sent:
                assert self._channel.send(message)

    def show(self, picture):
        with self._lock:
            self._pictures.write(picture)

    def get(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()

    def post(self, path, **body):
        return self.http.post(path, json=body).raise_for_status().json()

    def recipe(self):
        return until(lambda: self.get("/api/status")["recipe"])

    def sent(self, kind):
        return [message for message in self.received if isinstance(message, kind)]

    def alarm(self, name):
        """Waits for it to stand, and gives its detail."""
        standing = until(lambda: [a for a in self.alarms.listed() if a.name == name and a.active])
        return standing[0].detail

    def _play_control(self):
        while self._running:
            time.sleep(0.03)
            if self.is_hung:
                continue
            with self._lock:
                try:
                    received = self._channel.receive()
                except EOFError:
                    return
                for message in received:
                    self._obey(message)
                self._play_vision()
                if self._ready:
                    self._channel.send(self._status())

    def _obey(self, message):
        self.received.append(message)
        self._last_order_id = getattr(message, "order_id", 0) or self._last_order_id
        match message:
            case messages.Alive():
                self._ready = True
            case messages.SetMode(mode):
                self.mode = mode
            case messages.Acknowledge(name):
                self.alarms.acknowledge(name)
            case messages.AlarmChange(name, active, detail):
                self.alarms.set(name, active, detail)
                self.raised += [name] if active else []
            case SetUp():
                self.set_ups.want(message)
            case messages.TakePicture() if self.scene is not None:
                self.show(Picture(None, self.scene, [], Purpose.SNAPSHOT))

    def _play_vision(self):
        if set_up := self.set_ups.release(self.belt_is_clear):
            if set_up.recipe and set_up.recipe.path.name == self.kills_vision:
                self.set_ups.on_vision_lost()
            else:
                self.set_ups.on_loaded(messages.SetUpLoaded(set_up.id, self.vision_error))

    def _status(self):
        usual = LineState.STOPPED if self.mode is Mode.STOP else LineState.RUNNING
        return messages.Status(
            at_s=time.monotonic(),
            state=usual if self.state is None else self.state,
            mode=self.mode,
            alarms=self.alarms.listed(),
            counters={},
            set_ups=self.set_ups.reports(),
            requested_recipe=self.plc_number,
            link_up=True,
            round_trip_s=0.001,
            pairing_window_s=0.001,
            speed_mm_per_s=500.0,
            encoder_count=0,
            inputs=0,
            camera=None,
            joins_pictures=self.joins_pictures,
            last_order_id=self._last_order_id,
            nozzle_strokes=self.nozzle_strokes,
        )


def _serve(end, configure):
    with end:
        serve(Channel(end), configure)
