"""Properties of both wire protocols, for any block, any noise and any way of cutting the stream."""

import asyncio
from contextlib import suppress
from dataclasses import fields, replace
from time import monotonic

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hw_sim.links.dialects import ModbusDialect, SerialDialect
from hw_sim.links.options import LinkOptions
from hw_sim.links.registers import Registers
from sortd.devices.links import serial_link
from sortd.devices.links.modbus_link import ModbusLink
from sortd.devices.links.wire import Wire
from sortd.model.errors import LinkError
from sortd.protocol.blocks import MAP_VERSION, REPLY, REQUEST, WORD_ORDER_MARK, Reply, Request
from sortd.protocol.framing import LONGEST_FRAME_BYTES, Unframer, frame
from sortd.protocol.layout import BlockError
from sortd.settings.line import ControllerSettings

KINDS = st.sampled_from(["modbus-tcp", "modbus-rtu", "serial"])
few = settings(max_examples=60, deadline=None, database=None)


def blocks(shape, **fixed):
    def values(metadata):
        if "entry" in metadata:
            return st.lists(blocks(metadata["entry"]), max_size=metadata["capacity"]).map(tuple)
        return st.integers(0, 0xFFFF if metadata["code"] == "H" else 0xFFFF_FFFF)

    drawn = {each.name: values(each.metadata) for each in fields(shape)}
    return st.builds(shape, **drawn | {name: st.just(value) for name, value in fixed.items()})


REQUESTS = blocks(Request)
REPLIES = blocks(Reply, map_version=MAP_VERSION, mark=WORD_ORDER_MARK)


def cut(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


class Shows:
    def __init__(self, reply):
        self.reply, self.request = reply, None

    def exchange(self, request):
        self.request = request
        return replace(self.reply, nonce=request.nonce)


class Loop(Wire):
    """Joins a link to the simulator's end in memory. It times out as soon as it is idle."""

    is_open = True

    def __init__(self, kind, controller, low_word_first, size, spoil=lambda data: data):
        super().__init__("loop", byte_s=1e-9 * (kind != "modbus-tcp"))
        registers = Registers(
            controller, REQUEST, REPLY, LinkOptions(low_word_first=low_word_first)
        )
        if kind == "serial":
            self.dialect = SerialDialect(controller, 0)
            self.link = serial_link.SerialLink(self, 0.01)
        else:
            self.dialect = ModbusDialect(registers, 1, kind == "modbus-rtu")
            order = "low-first" if low_word_first else "high-first"
            mapping = {"word_order": order, "timeout": "10 ms"}
            self.link = ModbusLink(self, ControllerSettings.model_validate(mapping), REQUEST, REPLY)
        self._size, self._spoil = size, spoil

    def send(self, data):
        self.received, self.sent_s = b"", monotonic()
        self._going, self._coming = cut(data, self._size), []

    async def wait_for_more(self, deadline_s):
        while self._going:
            for answer in await self.dialect.hear(self._going.pop(0)):
                self._coming += cut(self._spoil(answer), self._size)
        if not self._coming:
            return False
        self.received, self.arrived_s = self.received + self._coming.pop(0), monotonic()
        return True

    def abandon(self):
        pass

    _connect = _disconnect = None


@few
@given(KINDS, REQUESTS, REPLIES, st.booleans(), st.integers(1, 300))
def test_any_block_crosses_however_the_stream_is_cut(kind, request, reply, low_word_first, size):
    controller = Shows(reply)
    read = asyncio.run(Loop(kind, controller, low_word_first, size).link.exchange(request)).block
    assert read == replace(reply, nonce=read.nonce)
    assert controller.request == replace(request, nonce=read.nonce)


@few
@given(KINDS, REPLIES, st.integers(0, 170), st.integers(0, 2), st.binary(max_size=2))
def test_damaged_reply_is_an_error_or_the_true_block(kind, reply, at, lost, noise):
    loop = Loop(kind, Shows(reply), False, 64, lambda data: data[:at] + noise + data[at + lost :])
    with suppress(LinkError):
        read = asyncio.run(loop.link.exchange(Request())).block
        assert read == replace(reply, nonce=read.nonce)


@few
@given(KINDS, st.integers(0, 9), st.binary(max_size=12), st.integers(1, 40))
def test_noise_for_a_reply_is_a_link_error(kind, kept, noise, times):
    loop = Loop(kind, Shows(Reply()), False, 64, lambda data: data[:kept] + noise * times)
    with pytest.raises(LinkError):
        asyncio.run(loop.link.exchange(Request()))


@few
@given(KINDS, st.lists(st.binary(max_size=60)))
def test_simulator_acts_on_no_noise(kind, noises):
    controller = Shows(Reply())
    dialect = Loop(kind, controller, False, 64).dialect

    async def hear():
        for noise in noises:
            await dialect.hear(noise)

    asyncio.run(hear())
    assert controller.request in (None, Request())


@few
@given(st.binary(max_size=600), st.lists(st.binary(min_size=1, max_size=200)), st.integers(1, 99))
def test_frames_after_any_noise_arrive_whole(noise, contents, size):
    unframer = Unframer()
    unframer.feed(noise)
    stream = b"".join(map(frame, contents))
    found = [each for piece in cut(stream, size) for each in unframer.feed(piece)]
    assert found[len(found) - len(contents) :] == contents


def test_endless_frame_is_not_kept():
    unframer = Unframer()
    unframer.feed(b"\1" * 10 * LONGEST_FRAME_BYTES)
    assert unframer.feed(frame(b"next")) == [b"", b"next"]


@few
@given(REQUESTS, st.sets(st.integers(0, 16 * REQUEST.size - 1), min_size=1, max_size=3))
def test_up_to_three_wrong_bits_are_always_noticed(request, bits):
    data = int.from_bytes(REQUEST.encode(request)) ^ sum(1 << bit for bit in bits)
    with pytest.raises(BlockError):
        REQUEST.decode(data.to_bytes(2 * REQUEST.size))
