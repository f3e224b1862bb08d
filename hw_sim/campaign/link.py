"""The wire between sortd and the controller, with its delays and its faults."""

from collections.abc import Callable
from dataclasses import replace
from random import Random
from typing import Any

from hw_sim.campaign.jitter import jittered_s
from hw_sim.plant import Plant
from sortd.model.windows import Window
from sortd.protocol.blocks import REPLY, REQUEST, Reply, Request
from sortd.protocol.framing import frame
from sortd.settings.line import ControllerSettings

ETHERNET_S = 1e-4  # each way
USB_S = 1e-3
BITS_PER_BYTE = 10
LATE_S = 0.3
REQUEST_BYTES = len(frame(REQUEST.encode(Request())))
REPLY_BYTES = len(frame(REPLY.encode(Reply())))


class VirtualLink:
    def __init__(
        self,
        plant: Plant,
        settings: ControllerSettings,
        random: Random,
        on_reply: Callable[[Any, Window, float], None],
        on_silence: Callable[[], None],
    ) -> None:
        """`on_reply` is given the block, when it can have been made, and the round trip."""
        self._timeline, self._controller = plant.world.timeline, plant.controller
        self._faults, self._random = plant.faults.active, random
        self._on_reply, self._on_silence = on_reply, on_silence
        self._timeout_s = settings.timeout_s
        is_serial = settings.link in ("serial", "modbus-rtu")
        byte_s = BITS_PER_BYTE / settings.baud if is_serial else 0.0
        self._request_s, self._reply_s = REQUEST_BYTES * byte_s, REPLY_BYTES * byte_s
        self._adapter_s = USB_S if is_serial else ETHERNET_S
        self._nonce = random.randrange(0xFFFF)

    def send(self, block: Any) -> None:
        self._nonce = self._nonce % 0xFFFF + 1
        block, sent_s = replace(block, nonce=self._nonce), self._timeline.now_s
        arrives_s = sent_s + self._request_s + jittered_s(self._adapter_s, self._random)
        if not (self._faults and self._is_troubled()):
            self._timeline.at(self._controller.next_scan_s(arrives_s), self._answer, block, sent_s)
            return
        # The request is lost, or arrives long after sortd gave up, or only its reply is lost.
        self._timeline.after(self._timeout_s, self._on_silence)
        if "link-drop" not in self._faults and self._random.random() < 0.7:
            arrives_s += LATE_S * ("link-delay" in self._faults and self._random.random() < 0.5)
            self._timeline.at(self._controller.next_scan_s(arrives_s), self._answer, block, None)

    def _is_troubled(self) -> bool:
        faults = self._faults
        damaged = "link-corrupt" in faults and self._random.random() < 0.5
        return damaged or "link-drop" in faults or "link-delay" in faults

    def _answer(self, block: Any, sent_s: float | None) -> None:
        reply = self._controller.exchange(block) if self._controller.powered else None
        if sent_s is None:
            return
        if reply is None:
            self._timeline.after(self._timeout_s, self._on_silence)
            return
        back_s = self._timeline.now_s + self._reply_s + jittered_s(self._adapter_s, self._random)
        made = Window(sent_s + self._request_s, back_s - self._reply_s)
        self._timeline.at(back_s, self._on_reply, reply, made, back_s - sent_s)
