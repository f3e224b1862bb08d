"""Tells an MQTT broker of the line's state, results, alarms and batches. It obeys nothing."""

import asyncio
import json
import re
import socket
import sqlite3
import ssl
import time
from contextlib import AsyncExitStack, suppress
from typing import Any, NamedTuple
from urllib.parse import quote

import aiomqtt
from paho.mqtt.client import MQTT_ERR_SUCCESS, Client
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from sortd.commissioning.daemon_client import read_password
from sortd.daemon.service.control_channel import ControlChannel
from sortd.daemon.service.plant.mqtt_outbox import PAGE, Outbox
from sortd.daemon.service.reporter import Reporter
from sortd.daemon.service.status import LineStatus
from sortd.model.alarms import Alarm
from sortd.model.errors import InputError, SortdError
from sortd.settings.line import Mqtt

AT_LEAST_ONCE = 1
LOOK_EVERY_S = 0.25
# Saying the state again is also how a lost broker is noticed on an idle line.
REPEAT_STATE_S = 2.0
RETRY_S = 1.0
RETRY_REFUSED_S = 30.0
TIMEOUT_S = 5.0
KEEPALIVE_S = 10
FAREWELL_S = 1.0
PROTOCOLS = {"5": aiomqtt.ProtocolVersion.V5, "3.1.1": aiomqtt.ProtocolVersion.V311}
UNSUPPORTED_VERSION = 132
OFFLINE = {"online": False, "state": "offline"}


class RefusedTopic(NamedTuple):
    cause: str
    retry_s: float


class CheckedClient(aiomqtt.Client):
    """aiomqtt takes any acknowledgement for success, but under MQTT 5 one can be a refusal."""

    def __init__(self, host: str, port: int, **options: Any) -> None:
        super().__init__(host, port, **options)
        self._unanswered: set[int] = set()  # message ids
        self._all_answered = asyncio.Event()
        self._refusal: ReasonCode | None = None

    async def publish_all(
        self, topic: str, payloads: list[str], retain: bool, timeout_s: float
    ) -> ReasonCode | None:
        """Gives the broker's refusal of any. They share one wait, which saves a task for each."""
        self._unanswered, self._refusal = set(), None
        self._all_answered.clear()
        for payload in payloads:
            sent = self._client.publish(topic, payload, AT_LEAST_ONCE, retain)
            if sent.rc != MQTT_ERR_SUCCESS:
                raise aiomqtt.MqttCodeError(sent.rc, "Could not publish message")
            self._unanswered.add(sent.mid)
        if self._unanswered:
            await self._wait_for(self._all_answered.wait(), timeout_s)
        return self._refusal

    def _on_publish(
        self, client: Client, userdata: Any, mid: int, code: ReasonCode, properties: Properties
    ) -> None:
        if mid not in self._unanswered:
            return  # its wait has timed out
        self._unanswered.remove(mid)
        if code.is_failure:
            self._refusal = code
        if not self._unanswered:
            self._all_answered.set()


class Publisher:
    def __init__(
        self, settings: Mqtt, reporter: Reporter, control: ControlChannel, outbox: Outbox
    ) -> None:
        self._settings, self._reporter = settings, reporter
        self._control, self._outbox = control, outbox
        self._refused: dict[str, RefusedTopic] = {}
        self._line_name = reporter.line.name
        # The line's name is one level of the topic, whatever it holds.
        level = re.sub("[%/+#]", lambda found: quote(found[0], safe=""), self._line_name)
        self._prefix = (settings.topic or f"sortd/{level}").rstrip("/")

    async def run(self, finished: asyncio.Event) -> None:
        """Once `finished` is set, it has a moment for the last records. The rest go next time."""
        async with asyncio.TaskGroup() as group:
            publishing = group.create_task(self._keep_publishing(finished))
            await finished.wait()
            await asyncio.wait([publishing], timeout=FAREWELL_S)
            publishing.cancel()

    async def _keep_publishing(self, finished: asyncio.Event) -> None:
        while not finished.is_set():
            try:
                async with AsyncExitStack() as stack:
                    client = await self._connect(stack)
                    try:
                        await self._converse(client, finished)
                    finally:
                        self._reporter.mqtt_protocol = None
                        # A broker does not send the will after an orderly goodbye.
                        with suppress(aiomqtt.MqttError):
                            await self._say(client, "state", [OFFLINE], FAREWELL_S, retain=True)
            except (aiomqtt.MqttError, SortdError, sqlite3.Error, ValueError) as error:
                self._report(f"{self._settings.host}:{self._settings.port}: {error}")
                with suppress(TimeoutError):
                    await asyncio.wait_for(finished.wait(), RETRY_S)

    async def _connect(self, stack: AsyncExitStack) -> CheckedClient:
        secrets = await asyncio.to_thread(_secrets, self._settings)
        try:
            client = await stack.enter_async_context(self._client("5", *secrets))
            self._reporter.mqtt_protocol = "5"
        except aiomqtt.MqttError as error:
            # A broker that speaks only 3.1.1 says so, or just hangs up.
            is_refusal = (
                isinstance(error, aiomqtt.MqttCodeError) and error.rc != UNSUPPORTED_VERSION
            )
            if is_refusal:
                raise
            client = await stack.enter_async_context(self._client("3.1.1", *secrets))
            self._reporter.mqtt_protocol = "3.1.1"
        return client

    def _client(
        self, protocol: str, password: str | None, tls: ssl.SSLContext | None
    ) -> CheckedClient:
        will = aiomqtt.Will(f"{self._prefix}/state", self._json(OFFLINE), AT_LEAST_ONCE, True)
        return CheckedClient(
            self._settings.host,
            self._settings.port,
            username=self._settings.username,
            password=password,
            identifier=f"{self._prefix}/{self._outbox.identity}",
            protocol=PROTOCOLS[protocol],
            will=will,
            tls_context=tls,
            keepalive=KEEPALIVE_S,
            timeout=TIMEOUT_S,
            # Else the last of each page waits for the broker's delayed TCP acknowledgement.
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )

    async def _converse(self, client: CheckedClient, finished: asyncio.Event) -> None:
        said, said_s = None, 0.0
        while True:
            is_last = finished.is_set()
            status = self._reporter.status()
            state = _state(status)
            if state != said or time.monotonic() - said_s > REPEAT_STATE_S:
                said, said_s = state, time.monotonic()
                totals = status.model_dump(include={"batch"}) | status.totals.model_dump()
                await self._offer(client, "state", [state | {"time": status.time}], retain=True)
                await self._offer(client, "totals", [totals], retain=True)
            has_more = False
            for page in await self._outbox.unsent():
                if await self._offer(client, page.topic, page.messages):
                    self._outbox.mark_sent(page)
                    has_more |= len(page.messages) == PAGE
            self._report()
            if not has_more:
                if is_last:
                    return
                await asyncio.sleep(LOOK_EVERY_S)

    async def _offer(
        self,
        client: CheckedClient,
        topic: str,
        messages: list[dict[str, Any]],
        retain: bool = False,
    ) -> bool:
        """Says whether the broker took them all. A topic that it refuses holds up no other."""
        if topic in self._refused and time.monotonic() < self._refused[topic].retry_s:
            return False
        # One goes ahead, since some brokers hang up after a refusal and answer nothing more.
        for group in (messages[:1], messages[1:]):
            refusal = await self._say(client, topic, group, retain=retain)
            if refusal is not None:
                cause = f"the broker refuses {self._prefix}/{topic}: {refusal}"
                self._refused[topic] = RefusedTopic(cause, time.monotonic() + RETRY_REFUSED_S)
                return False
        self._refused.pop(topic, None)
        return True

    def _report(self, *failures: str) -> None:
        causes = [*(refused.cause for refused in self._refused.values()), *failures]
        self._control.alarm(Alarm.BROKER_DOWN, bool(causes), "; ".join(causes))

    async def _say(
        self,
        client: CheckedClient,
        topic: str,
        messages: list[dict[str, Any]],
        timeout_s: float = TIMEOUT_S,
        retain: bool = False,
    ) -> ReasonCode | None:
        payloads = [*map(self._json, messages)]
        return await client.publish_all(f"{self._prefix}/{topic}", payloads, retain, timeout_s)

    def _json(self, message: dict[str, Any]) -> str:
        return json.dumps({"line": self._line_name, **message})


def _state(status: LineStatus) -> dict[str, Any]:
    recipe = status.recipe
    return {
        "online": True,
        **status.model_dump(include={"state", "mode", "silent", "batch"}),
        "recipe": recipe and recipe.model_dump(include={"name", "pass_name", "version", "number"}),
        "alarms": status.active_alarms,
    }


def _secrets(settings: Mqtt) -> tuple[str | None, ssl.SSLContext | None]:
    """Read at each attempt, so that a corrected or renewed file needs no restart."""
    password = read_password(settings.password_file) if settings.password_file else None
    try:
        return password, ssl.create_default_context(
            cafile=settings.ca_file
        ) if settings.tls else None
    except OSError as error:
        raise InputError(
            f"cannot read the certificate: {error.strerror}",
            "`mqtt.ca_file` names a PEM file.",
            str(settings.ca_file),
        ) from None
