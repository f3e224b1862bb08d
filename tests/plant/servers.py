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


def only_mqtt_3(broker_port):
    """A port that leads to the broker, but answers MQTT 5 as a broker of 3.1.1 must."""

    def relay(client):
        if b"MQTT\x05" in client.recv(16, socket.MSG_PEEK):
            client.recv(4096)
            client.sendall(bytes([0x20, 2, 0, 1]))  # unacceptable protocol version
        else:
            _pass_on(client, broker_port, lambda packet: None)

    return _serving(relay)


def refusing_once(broker_port, text):
    """A port that leads to the broker, but finds the first message with that text over quota."""
    refused = []

    def answer(packet):
        if text not in packet or refused:
            return None
        refused.append(packet)
        after_topic = packet.index(b"/pieces") + len(b"/pieces")
        return bytes([0x40, 4, *packet[after_topic : after_topic + 2], 0x97, 0])

    return _serving(lambda client: _pass_on(client, broker_port, answer))


def _pass_on(client, broker_port, answer):
    """A packet that `answer` has a reply to goes no further."""
    with socket.create_connection(("127.0.0.1", broker_port)) as broker, suppress(OSError):
        other = {broker: client, client: broker}
        while packet := _next_packet(end := select.select(other, [], [])[0][0]):
            reply = answer(packet)
            (end if reply else other[end]).sendall(reply or packet)


def _next_packet(end):
    head, length = end.recv(1), 0
    while head and (digit := end.recv(1)):
        length += (digit[0] & 0x7F) << 7 * (len(head) - 1)
        head += digit
        if digit[0] < 0x80:
            return head + end.recv(length, socket.MSG_WAITALL)
    return None


@contextmanager
def _serving(handle):
    address = ("127.0.0.1", 0)
    with socketserver.ThreadingTCPServer(address, lambda client, *_: handle(client)) as server:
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
