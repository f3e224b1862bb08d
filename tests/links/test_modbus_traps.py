"""Modbus peers that misbehave, byte by byte."""

import asyncio
import struct
import time
from contextlib import suppress
from itertools import pairwise

import pytest

from hw_sim.links.dialects import ModbusDialect
from hw_sim.links.options import LinkOptions
from hw_sim.links.pty import open_pty
from hw_sim.links.registers import Registers
from sortd.devices.links.modbus import GAP_BYTES
from sortd.model.errors import LinkError
from sortd.protocol.blocks import REPLY, REQUEST, Request

READ_WRITE = 23


class Peer:
    """A Modbus server whose answers pass through `alter`, which gives the pieces to send."""

    def __init__(self, witness, rtu):
        registers = Registers(witness, REQUEST, REPLY, LinkOptions())
        self._dialect = ModbusDialect(registers, 1, rtu)
        self.alter = lambda answer: [answer]
        self.heard, self.times_s, self.endings = [], [], []

    async def converse(self, reader, write):
        try:
            while data := await reader.read(4096):
                self.heard.append(data)
                self.times_s.append(time.monotonic())
                for answer in await self._dialect.hear(data):
                    for piece in self.alter(answer):
                        write(piece)
                        await asyncio.sleep(0)
            self.endings.append("closed")
        except ConnectionResetError:
            self.endings.append("reset")


@pytest.fixture
async def tcp(witness, link_to):
    peer, writers = Peer(witness, rtu=False), []

    async def accept(reader, writer):
        writers.append(writer)
        with suppress(asyncio.CancelledError):
            await peer.converse(reader, writer.write)

    async with await asyncio.start_server(accept, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        yield link_to({"port": port, "timeout": "1 s"}), peer
        for writer in writers:
            writer.close()


@pytest.fixture
async def rtu(witness, link_to, tmp_path):
    peer = Peer(witness, rtu=True)
    async with open_pty(tmp_path / "tty") as ends:
        task = asyncio.create_task(peer.converse(*ends))
        yield link_to({"link": "modbus-rtu", "device": str(tmp_path / "tty"), "baud": 1200}), peer
        task.cancel()


def test_blocks_fit_one_modbus_request():
    assert REQUEST.size <= 121
    assert REPLY.size <= 125


async def test_unanswered_write_is_never_sent_again_and_its_connection_is_reset(tcp, until):
    link, peer = tcp
    await link.exchange(Request())
    peer.alter = lambda answer: []
    with pytest.raises(LinkError, match="no answer"):
        await link.exchange(Request(recipe=2))
    await until(lambda: peer.endings)
    peer.alter = lambda answer: [answer]
    await link.exchange(Request(recipe=3))
    assert peer.endings == ["reset"]
    assert [request[7] for request in peer.heard] == [3, READ_WRITE, READ_WRITE, 3, READ_WRITE]


async def test_old_reply_with_transaction_id_0_is_not_believed(tcp):
    link, peer = tcp
    answers = []
    peer.alter = lambda answer: answers.append(answer) or [answer]
    await link.exchange(Request(camera_counts=1))
    stale = b"\0\0" + answers[-1][2:]
    peer.alter = lambda answer: [stale if answer[7] == READ_WRITE else answer]
    assert (await link.exchange(Request(camera_counts=2))).block.count == 2


async def test_exception_reply_is_an_error(tcp):
    link, peer = tcp
    peer.alter = lambda answer: [answer[:4] + struct.pack(">HBBB", 3, 1, answer[7] | 0x80, 6)]
    with pytest.raises(LinkError, match=r"exception 6 \(device busy\)"):
        await link.exchange(Request())


@pytest.mark.parametrize(
    ("alter", "message"),
    [
        (lambda answer: b"\x12\x34" + answer[2:], "transaction id 1 with id 4660"),
        (lambda answer: answer[:6] + b"\xff" + answer[7:], "unit 1 as unit 255"),
        (lambda answer: answer[6:], "not Modbus TCP"),
        (lambda answer: answer[:20], "does not fit the request"),
    ],
)
async def test_gateway_that_spoils_the_header_is_named_and_not_the_cable(tcp, alter, message):
    link, peer = tcp
    peer.alter = lambda answer: [alter(answer)]
    with pytest.raises(LinkError, match=message) as raised:
        await link.exchange(Request())
    assert "cable" not in str(raised.value)


async def test_block_caught_half_written_is_read_again(tcp):
    link, peer = tcp
    peer.alter = lambda answer: [answer[:-2] + b"??" if answer[7] == READ_WRITE else answer]
    assert (await link.exchange(Request(camera_counts=2))).block.count == 2


async def test_gateway_that_swaps_bytes_is_named(tcp):
    link, peer = tcp
    peer.alter = lambda answer: [
        answer[:9] + struct.pack(f"<{REPLY.size}H", *struct.unpack(f">{REPLY.size}H", answer[9:]))
    ]
    with pytest.raises(LinkError, match=r"bytes .* are swapped"):
        await link.exchange(Request())
    assert [request[7] for request in peer.heard] == [3]


async def test_answer_that_came_while_sortd_was_stalled_is_not_a_time_out(tcp):
    link, peer = tcp
    await link.exchange(Request())

    def answer_then_stall(answer):
        yield answer
        time.sleep(1.1)

    peer.alter = answer_then_stall
    assert (await link.exchange(Request(camera_counts=2))).block.count == 2


async def test_rtu_line_rests_between_frames(rtu):
    link, peer = rtu
    for _ in range(3):
        await link.exchange(Request())
    assert min(after - before for before, after in pairwise(peer.times_s)) >= GAP_BYTES * 10 / 1200


async def test_rtu_reply_may_dribble_in_behind_a_byte_of_noise(rtu):
    link, peer = rtu
    peer.alter = lambda answer: [b"\0", *(answer[at : at + 7] for at in range(0, len(answer), 7))]
    assert (await link.exchange(Request(camera_counts=2))).block.count == 2


@pytest.mark.parametrize(("before", "after"), [(b"", b"\0"), (b"\0", b"\0"), (b"\xff", b"\0\0")])
async def test_rtu_refusal_is_heard_among_stray_bytes(rtu, before, after):
    link, peer = rtu
    peer.alter = lambda answer: [before + bytes.fromhex("01 83 02 c0f1") + after]
    with pytest.raises(LinkError, match="no holding registers 100 to"):
        await link.exchange(Request())


async def test_rtu_answer_to_a_plain_write_is_heard_among_stray_bytes(rtu):
    link, peer = rtu
    link._settings = link._settings.model_copy(update={"read_write": False})
    peer.alter = lambda answer: [b"\0" + answer + b"\0"]
    assert (await link.exchange(Request(camera_counts=2))).block.count == 2
