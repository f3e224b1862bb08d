"""Each mistake in commissioning gets a message of its own."""

import pytest

from sortd.model.errors import LinkError
from sortd.protocol.blocks import Request
from sortd.protocol.handshake import Answer

BRIEF = {"timeout": "500 ms"}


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
    witness.shows = {"map_version": 2}
    link, _ = await connect(kind)
    with pytest.raises(LinkError, match="version 2 of the register map"):
        await link.exchange(Answer() if kind == "modbus-result" else Request())


async def test_plc_with_the_other_modbus_map_points_to_the_link_setting(connect):
    link, _ = await connect("modbus-tcp", {"link": "modbus-result"} | BRIEF)
    with pytest.raises(LinkError, match=r"controller\.link"):
        await link.exchange(Answer())


async def test_simulator_listens_on_loopback_only(connect):
    _, server = await connect("modbus-tcp")
    port = f":{server.settings['port']:04X} 00000000:0000 0A"
    with open("/proc/net/tcp") as sockets:  # noqa: ASYNC230, PTH123
        assert [row.split()[1][:8] for row in sockets if port in row] == ["0100007F"]
