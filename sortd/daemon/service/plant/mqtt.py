"""Tells an MQTT broker of the line's state, results, alarms and batches. It obeys nothing."""

import asyncio
import json
import re
import sqlite3
import ssl
import time
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import aiomqtt

from sortd.commissioning.daemon_client import read_password
from sortd.daemon.service.plant.mqtt_outbox import PAGE, Outbox
from sortd.daemon.service.service import Service
from sortd.model.alarms import Alarm
from sortd.model.errors import InputError, SortdError
from sortd.settings.line import Mqtt

AT_LEAST_ONCE = 1
LOOK_EVERY_S = 0.25
# Saying the state again is also how a lost broker is noticed on an idle line.
REPEAT_STATE_S = 2.0
RETRY_S = 1.0
TIMEOUT_S = 5.0
KEEPALIVE_S = 10
FAREWELL_S = 1.0
OFFLINE = {"online": False, "state": "offline"}


class Publisher:
    def __init__(self, service: Service, settings: Mqtt, finished: asyncio.Event) -> None:
        self._service, self._settings, self._finished = service, settings, finished
        self._outbox = Outbox(service.line.state, service.recorder.records)
        # The line's name is one level of the topic, whatever it holds.
        level = re.sub("[%/+#]", lambda found: quote(found[0], safe=""), service.line.name)
        self._prefix = (settings.topic or f"sortd/{level}").rstrip("/")

    async def keep_publishing(self) -> None:
        settings = self._settings
        while not self._finished.is_set():
            try:
                async with self._client(*await asyncio.to_thread(_secrets, settings)) as client:
                    self._service.control.alarm(Alarm.BROKER_DOWN, False)
                    try:
                        await self._converse(client)
                    finally:
                        # A broker does not send the will after an orderly goodbye.
                        with suppress(aiomqtt.MqttError):
                            await self._say(client, "state", OFFLINE, FAREWELL_S, retain=True)
            except (aiomqtt.MqttError, SortdError, sqlite3.Error, ValueError) as error:
                detail = f"{settings.host}:{settings.port}: {error}"
                self._service.control.alarm(Alarm.BROKER_DOWN, True, detail)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._finished.wait(), RETRY_S)

    def _client(self, password: str | None, tls: ssl.SSLContext | None) -> aiomqtt.Client:
        will = aiomqtt.Will(f"{self._prefix}/state", self._json(OFFLINE), AT_LEAST_ONCE, True)
        client = aiomqtt.Client(
            self._settings.host,
            self._settings.port,
            username=self._settings.username,
            password=password,
            identifier=f"{self._prefix}/{self._service.recorder.records.identity}",
            will=will,
            tls_context=tls,
            keepalive=KEEPALIVE_S,
            timeout=TIMEOUT_S,
        )
        client.pending_calls_threshold = PAGE
        return client

    async def _converse(self, client: aiomqtt.Client) -> None:
        said, said_s = None, 0.0
        while True:
            is_last = self._finished.is_set()
            status = self._service.status()
            state = _state(status)
            if state != said or time.monotonic() - said_s > REPEAT_STATE_S:
                said, said_s = state, time.monotonic()
                totals = {"batch": status["batch"], **status["totals"]}
                await self._say(client, "state", state | {"time": status["time"]}, retain=True)
                await self._say(client, "totals", totals, retain=True)
            pages = await asyncio.to_thread(self._outbox.unsent)
            for page in pages:
                await asyncio.gather(*(self._say(client, page.topic, m) for m in page.messages))
                self._outbox.mark_sent(page)
            if all(len(page.messages) < PAGE for page in pages):
                if is_last:
                    return
                await asyncio.sleep(LOOK_EVERY_S)

    async def _say(
        self,
        client: aiomqtt.Client,
        topic: str,
        message: dict[str, Any],
        timeout_s: float = TIMEOUT_S,
        retain: bool = False,
    ) -> None:
        payload = self._json(message)
        await client.publish(
            f"{self._prefix}/{topic}", payload, AT_LEAST_ONCE, retain, timeout=timeout_s
        )

    def _json(self, message: dict[str, Any]) -> str:
        return json.dumps({"line": self._service.line.name, **message})


async def run(service: Service, finished: asyncio.Event) -> None:
    """Once `finished` is set, it has a moment to send the last records. The rest go next time."""
    if service.line.mqtt is None:
        return
    publisher = Publisher(service, service.line.mqtt, finished)
    async with asyncio.TaskGroup() as group:
        publishing = group.create_task(publisher.keep_publishing())
        await finished.wait()
        await asyncio.wait([publishing], timeout=FAREWELL_S)
        publishing.cancel()


def _state(status: dict[str, Any]) -> dict[str, Any]:
    recipe = status["recipe"]
    return {
        "online": True,
        "state": status["state"],
        "mode": status["mode"],
        "recipe": recipe and {key: recipe[key] for key in ("name", "pass", "version", "number")},
        "alarms": [alarm["name"] for alarm in status["alarms"] if alarm["active"]],
        "batch": status["batch"],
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
