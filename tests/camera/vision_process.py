"""The real vision process, with the test in the place of control and of the service."""

import pickle
import select
import socket
import subprocess
import sys
import time

from sortd.daemon.configure import Configure
from sortd.ipc import messages
from sortd.ipc.channel import Channel
from sortd.ipc.set_ups import RecipeCopy, SetUp
from sortd.settings.line import Line

PATIENCE_S = 200  # the first run compiles


class VisionProcess:
    def __init__(self, camera_section, picture_socket):
        belt = {"speed": "500 mm/s", "max_speed": "600 mm/s", "longest_piece": "30 mm"}
        gates = {f"lane_{n}": {"output": n, "distance": f"{400 * n} mm"} for n in (1, 2)}
        self.line = Line.model_validate(
            {"belt": {"counts_per_mm": 10, **belt}, "camera": camera_section, "gates": gates}
        )
        self._listener = socket.create_server(str(picture_socket), family=socket.AF_UNIX)
        self._listener.settimeout(PATIENCE_S)
        self._pictures = None
        self.heard = []
        self._channel, theirs = Channel.pair()
        self.send(Configure(self.line, picture_socket, picture_socket))
        with theirs:
            command = [sys.executable, "-m", "sortd.daemon.child", "vision", str(theirs.fileno())]
            self.process = subprocess.Popen(command, pass_fds=[theirs.fileno()])

    def send(self, message):
        self._channel.send(message)

    def next(self, kind, meanwhile=lambda: None, **fields):
        """Takes the first such message from those heard, waiting for one if need be."""
        deadline_s = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline_s:
            for index, message in enumerate(self.heard):
                if isinstance(message, kind) and all(
                    getattr(message, name) == value for name, value in fields.items()
                ):
                    return self.heard.pop(index)
            meanwhile()
            select.select([self._channel], [], [], 0.02)
            self.heard += self._channel.receive()
        raise TimeoutError(f"no {kind.__name__} with {fields}")

    def use(self, path, version="first", **camera):
        set_up = SetUp(time.monotonic_ns(), path and RecipeCopy(version, path), camera)
        self.send(set_up)
        return self.next(messages.SetUpLoaded, id=set_up.id)

    def picture(self):
        if self._pictures is None:
            with self._listener.accept()[0] as connection:
                connection.settimeout(PATIENCE_S)
                self._pictures = connection.makefile("rb")
        return pickle.load(self._pictures)

    def restart_service(self):
        self._pictures.close()
        self._pictures = None

    def has_picture_connection(self):
        return bool(select.select([self._listener], [], [], 0.02)[0])

    def hang_up(self):
        self._channel.close()

    def end(self):
        self.process.kill()
        self.process.wait()
        for end in filter(None, (self._channel, self._listener, self._pictures)):
            end.close()
