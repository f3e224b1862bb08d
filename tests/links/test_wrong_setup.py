"""Each mistake in commissioning gets a message of its own."""

import asyncio
import struct

import pytest

from hw_sim.links.pty import open_pty
from sortd.model.errors import LinkError
from sortd.protocol.blocks import REPLY, Request
from sortd.protocol.framing import Unframer, frame
from sortd.protocol.handshake import Answer
from sortd.protocol.layout import crc16

BRIEF = {"timeout": "500 ms"}
MAP_1_BODY = struct.pack(">HI", 1, 0x1234_5678).ljust(2 * 78, b"\1")
MAP_1_REPLY = MAP_1_BODY + crc16(MAP_1_BODY).to_bytes(2)
MAP_1_REFUSAL = (
    r"version 1 of the register map, and this sortd needs version 2\n.*Load the firmware"
)


@pytest.mark.parametrize(
    ("options", "settings", "message"),
    [
        ({"low_word_first": True}, {"word_order": "high-first"}, "word_order: low-first"),
        ({}, {"word_order": "low-first"}, "word_order: high-first"),
        ({}, {"read_address": 101}, "starts at address 100, not 101"),
        ({"low_word_first": True}, {"read_address": 99}, "starts at address 100, not 99"),
        ({"read_address": 500}, {"read_address": 200} | BRIEF, "at address 200 are all 0"),
        ({"write_address": 500}, {"read_address": 130} | BRIEF, "do not hold the block"),
        ({}, {"read_address": 40_001}, "no holding registers 40001 to .*\n.*read_address"),
        ({}, {"write_address": 900}, "no holding registers 900 to .*\n.*write_address"),
        ({"read_write": False}, {"read_write": True}, "read_write: false"),
        ({}, {"unit": 2} | BRIEF, "no answer from unit 2"),
        ({}, {"write_address": 1} | BRIEF, "does not echo the nonce written at address 1"),
    ],
)
@pytest.mark.parametrize("kind", ["modbus-tcp", "modbus-rtu"])
async def test_wrong_setting_is_named(connect, witness, kind, options, settings, message):
    witness.shows = {"exits": 7}
    link, _ = await connect(kind, settings, baud=500_000, **options)
    with pytest.raises(LinkError, match=message):
        await link.exchange(Request(outputs=1))
    assert not witness.acted_on


@pytest.mark.parametrize("kind", ["modbus-tcp", "modbus-rtu", "serial", "modbus-result"])
async def test_other_map_version_is_named(connect, witness, monkeypatch, kind):
    monkeypatch.setattr("sortd.devices.links.serial_link.BOOTLOADER_S", 0)
    witness.shows = {"map_version": 3}
    link, _ = await connect(kind)
    with pytest.raises(LinkError, match="version 3 of the register map"):
        await link.exchange(Answer() if kind == "modbus-result" else Request())


@pytest.mark.parametrize("kind", ["modbus-tcp", "modbus-rtu"])
@pytest.mark.parametrize("array_registers", [79, 100, 150])
async def test_plc_with_map_1_is_told_to_load_the_new_program(connect, kind, array_registers):
    link, server = await connect(kind, baud=500_000)
    memory = bytearray(200) + MAP_1_REPLY.ljust(2 * array_registers, b"\0")
    server._registers._memory, server._registers._scan = memory, lambda: None
    with pytest.raises(LinkError, match=MAP_1_REFUSAL):
        await link.exchange(Request(outputs=1))
    assert not any(memory[:200])


async def test_other_registers_whose_crc_is_right_by_chance_get_nothing_written(connect):
    link, server = await connect("modbus-tcp", BRIEF)
    body = bytes(2 * REPLY.size - 2)
    memory = bytearray(200) + body + crc16(body).to_bytes(2)
    server._registers._memory, server._registers._scan = memory, lambda: None
    with pytest.raises(LinkError, match="do not hold the block"):
        await link.exchange(Request(outputs=1))
    assert not any(memory[:200])


async def test_firmware_with_map_1_is_told_to_load_the_new_one(link_to, tmp_path, monkeypatch):
    monkeypatch.setattr("sortd.devices.links.serial_link.BOOTLOADER_S", 0)
    heeded = []

    async def map_1_firmware(reader, write):
        unframer = Unframer()
        while True:
            for request in unframer.feed(await reader.read(4096)):
                if len(request) == 2 * 50 and crc16(request) == 0:
                    heeded.append(request[:-2])
                    write(frame(MAP_1_REPLY))

    async with open_pty(tmp_path / "tty") as ends:
        task = asyncio.create_task(map_1_firmware(*ends))
        with pytest.raises(LinkError, match=MAP_1_REFUSAL):
            await link_to({"link": "serial", "device": str(tmp_path / "tty")}).exchange(Request())
        task.cancel()
    assert heeded == [bytes(98)]


async def test_plc_with_the_other_modbus_map_points_to_the_link_setting(connect):
    link, _ = await connect("modbus-tcp", {"link": "modbus-result"} | BRIEF)
    with pytest.raises(LinkError, match=r"controller\.link"):
        await link.exchange(Answer())


async def test_simulator_listens_on_loopback_only(connect):
    _, server = await connect("modbus-tcp")
    port = f":{server.settings['port']:04X} 00000000:0000 0A"
    with open("/proc/net/tcp") as sockets:  # noqa: ASYNC230, PTH123
        assert [row.split()[1][:8] for row in sockets if port in row] == ["0100007F"]
