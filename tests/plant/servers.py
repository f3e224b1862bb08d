"""Debian's mosquitto and prometheus, on free loopback ports."""

import getpass
import json
import select
import socket
import socketserver
import subprocess
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from paho.mqtt.client import CallbackAPIVersion, Client

from benchmarks.waiting import free_port, until

EXAMPLES = Path(__file__).parents[2] / "config/prometheus"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Broker:
    """The plant's own listener has a lasting session, on a second port that is open to anyone."""

    def __init__(self, program, folder):
        self._program, self._folder = program, folder
        self.port, self._open_port = free_port(), free_port()
        self.settings = f"mqtt: {{host: 127.0.0.1, port: {self.port}}}\n"
        self.heard = defaultdict(list)
        self._process = None
        self._listeners = []

    def start(self, rules="allow_anonymous true"):
        config = self._folder / "mosquitto.conf"
        config.write_text(
            f"per_listener_settings true\nuser {getpass.getuser()}\nmax_queued_messages 0\n"
            f"persistence true\npersistence_location {self._folder}/\n"
            f"listener {self.port} 127.0.0.1\n{rules}\n"
            f"listener {self._open_port} 127.0.0.1\nallow_anonymous true\n"
        )
        self._process = subprocess.Popen([self._program, "-c", config])
        until(lambda: is_listening(self._open_port))
        if not self._listeners:
            self.heard = self.listen("plant")

    def listen(self, name):
        """Gives a dict that fills with the messages of each topic."""
        heard, subscribed = defaultdict(list), []
        client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False)
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_message = lambda _, __, got: heard[got.topic].append(json.loads(got.payload))
        client.reconnect_delay_set(0.1, 0.1)
        client.connect("127.0.0.1", self._open_port)
        client.loop_start()
        self._listeners.append(client)
        until(lambda: subscribed)
        return heard

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def close(self):
        for client in self._listeners:
            client.disconnect()
            client.loop_stop()
            client._reset_sockets()
        if self._process:
            self.stop()


@contextmanager
def only_mqtt_3(broker_port):
    """A port that leads to the broker, but answers MQTT 5 as a broker of 3.1.1 must."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            if b"MQTT\x05" in self.request.recv(16, socket.MSG_PEEK):
                self.request.recv(4096)
                self.request.sendall(bytes([0x20, 2, 0, 1]))  # unacceptable protocol version
                return
            with socket.create_connection(("127.0.0.1", broker_port)) as broker, suppress(OSError):
                other = {broker: self.request, self.request: broker}
                while sent := (end := select.select(other, [], [])[0][0]).recv(4096):
                    other[end].sendall(sent)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextmanager
def prometheus(program, folder, ports):
    """Runs the example configuration against some lines, and gives a function that queries it."""
    example = (EXAMPLES / "prometheus.yml").read_text().replace("15s", "200ms")
    example = example.replace('"127.0.0.1:8750"', ", ".join(f"'127.0.0.1:{n}'" for n in ports))
    (folder / "prometheus.yml").write_text(example.replace("alerts.yml", f"{EXAMPLES}/alerts.yml"))
    address = f"127.0.0.1:{free_port()}"

    def query(expression):
        with suppress(httpx.HTTPError):
            answer = http.get("/api/v1/query", params={"query": expression}).raise_for_status()
            rows = answer.json()["data"]["result"]
            return {row["metric"].get("line"): float(row["value"][1]) for row in rows}
        return None

    command = [program, f"--web.listen-address={address}", "--log.level=warn"]
    command += [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"]
    with httpx.Client(base_url=f"http://{address}", trust_env=False) as http:
        server = subprocess.Popen(command)
        try:
            yield query
        finally:
            server.terminate()
            server.wait()
