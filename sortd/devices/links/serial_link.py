"""One exchange with a microcontroller: send a frame, and wait for the one with its nonce."""

from dataclasses import replace
from time import monotonic

from sortd.devices.links import diagnosis
from sortd.devices.links.link import Exchange
from sortd.devices.links.nonces import fresh_nonces
from sortd.devices.links.wire import LAST_BYTES_S, Wire
from sortd.model.errors import LinkError
from sortd.protocol.blocks import REPLY, REQUEST, Reply, Request
from sortd.protocol.framing import Unframer, frame
from sortd.protocol.layout import BlockError, crc16

# Opening the port resets an Uno or a Nano, whose bootloader then waits for a new sketch.
BOOTLOADER_S = 2.5
REPLY_BYTES = len(frame(REPLY.encode(Reply())))
# Firmware with map 1 answers only a frame of its own size. This one asks for every output to be
# off, and makes it name its version. Later firmware ignores it.
MAP_1_BODY = bytes(98)
MAP_1_REQUEST = frame(MAP_1_BODY + crc16(MAP_1_BODY).to_bytes(2))


class SerialLink:
    def __init__(self, wire: Wire, timeout_s: float) -> None:
        self._wire = wire
        self._timeout_s = timeout_s
        self._nonces = fresh_nonces()
        self._has_answered = False

    async def exchange(self, block: Request) -> Exchange[Reply]:
        booted_s = 0.0
        if not self._wire.is_open:
            await self._wire.open()
            booted_s, self._has_answered = monotonic() + BOOTLOADER_S, False
        while True:
            try:
                return await self._ask(replace(block, nonce=next(self._nonces)))
            except LinkError:
                self._wire.abandon()
                if monotonic() > booted_s or not self._wire.is_open:
                    raise

    async def close(self) -> None:
        self._wire.close()

    async def _ask(self, request: Request) -> Exchange[Reply]:
        wire = self._wire
        sent = (b"" if self._has_answered else MAP_1_REQUEST) + frame(REQUEST.encode(request))
        wire.send(sent)
        deadline_s = wire.sent_s + (len(sent) + REPLY_BYTES) * wire.byte_s + self._timeout_s
        give_up_s, replies = deadline_s, []
        while await wire.wait_for_more(give_up_s):
            frames = Unframer().feed(wire.received.removeprefix(sent))
            replies = [self._decode(each) for each in frames]
            for reply in replies:
                if reply and reply.nonce == request.nonce:
                    self._has_answered = True
                    made = wire.between(len(sent), REPLY_BYTES)
                    return Exchange(reply, made, wire.arrived_s - wire.sent_s)
            hurry = replies and replies[-1] is None and len(wire.received) >= REPLY_BYTES
            give_up_s = min(deadline_s, wire.arrived_s + LAST_BYTES_S) if hurry else deadline_s
        if wire.received.removeprefix(sent) and not any(replies):
            raise wire.error(
                "its answer was damaged",
                "Check that it runs sortd's firmware at `controller.baud`, and the cable.",
            )
        raise wire.error(
            f"no answer in {self._timeout_s * 1000:g} ms",
            "Check its power and cable, and that it runs sortd's firmware at `controller.baud`.",
        )

    def _decode(self, data: bytes) -> Reply | None:
        if crc16(data) == 0 and (problem := diagnosis.wrong_version(data)):
            raise self._wire.error(*problem)
        try:
            return REPLY.decode(data)
        except BlockError:
            return None
