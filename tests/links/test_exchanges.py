"""What holds on every link."""

import asyncio
from dataclasses import replace

import pytest

from hw_sim.links.options import LinkOptions
from hw_sim.links.serving import serve
from hw_sim.world.geometry import LINKS
from sortd.devices.links import serial_link
from sortd.model.errors import LinkError
from sortd.protocol.blocks import REPLY, REQUEST, Command, Firing, Pulse, Request
from sortd.protocol.handshake import Answer

BRIEF = {"timeout": "100 ms"}
TRACKING_LINKS = ["modbus-tcp", "modbus-rtu", "serial"]


@pytest.fixture(autouse=True)
def no_bootloader(monkeypatch):
    monkeypatch.setattr(serial_link, "BOOTLOADER_S", 0)


def numbered(kind, number):
    return Answer(piece=number) if kind == "modbus-result" else Request(camera_counts=number)


def number_of(exchange):
    return getattr(exchange.block, "count", None) or exchange.block.piece


async def insist(link, block):
    """As the control process does; a loaded machine can miss a brief time-out."""
    async with asyncio.timeout(30):
        while True:
            try:
                return await link.exchange(block)
            except LinkError:
                await asyncio.sleep(0.01)


@pytest.mark.parametrize("kind", TRACKING_LINKS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"read_write": False, "scan_s": 0.01},
        {"low_word_first": True, "write_address": 4000, "read_address": 3000, "unit": 17},
    ],
)
async def test_full_blocks_cross_unchanged(connect, witness, kind, options):
    link, _ = await connect(kind, **options)
    request = Request(camera_counts=0xA1B2C3D4, commands=(Command(1, 2, 0x10002, 70_000, 3),) * 6)
    witness.shows = {"pulses": (Pulse(1, 2, 0x30004),) * 4, "firings": (Firing(5, 6),) * 6}
    reply = (await link.exchange(request)).block
    assert witness.acted_on == [replace(request, nonce=reply.nonce)]
    assert reply.count == 0xA1B2C3D4
    assert {"pulses": reply.pulses, "firings": reply.firings} == witness.shows


@pytest.mark.parametrize("kind", LINKS)
async def test_plc_that_echoes_a_scan_later_is_read_again_not_written_again(connect, witness, kind):
    link, _ = await connect(kind, scan_s=0.02)
    for number in (1, 2, 3):
        assert number_of(await link.exchange(numbered(kind, number))) == number
    assert len(witness.acted_on) == 3


@pytest.mark.parametrize("kind", TRACKING_LINKS)
@pytest.mark.parametrize("options", [{}, {"read_write": False}, {"scan_s": 0.005}])
async def test_reply_was_made_within_its_window(connect, witness, kind, options):
    link, _ = await connect(kind, baud=500_000, **options)
    for _ in range(10):
        exchange = await link.exchange(Request())
        made_s = witness.started_s + exchange.block.now_us / 1e6
        assert exchange.made.earliest_s - 1e-6 <= made_s <= exchange.made.latest_s


@pytest.mark.parametrize("kind", ["modbus-rtu", "serial"])
async def test_wire_time_is_left_out_of_the_window_and_the_time_out(connect, kind):
    link, _ = await connect(kind, BRIEF, baud=19_200)
    exchange = await insist(link, Request())
    wire_s = 2 * (REQUEST.size + REPLY.size) * 10 / 19_200
    assert exchange.round_trip_s > wire_s > 0.1
    assert exchange.made.width_s < exchange.round_trip_s - 0.95 * wire_s


async def test_board_that_ignores_the_baud_rate_still_gets_a_true_window(connect, witness):
    link, _ = await connect("serial", {"baud": 1200}, baud=4_000_000)
    exchange = await link.exchange(Request())
    made_s = witness.started_s + exchange.block.now_us / 1e6
    assert exchange.made.earliest_s - 1e-6 <= made_s <= exchange.made.latest_s


@pytest.mark.parametrize("kind", LINKS)
@pytest.mark.parametrize("fault", ["drop", "corrupt"])
async def test_link_recovers_from_a_fault(connect, kind, fault):
    link, server = await connect(kind, BRIEF)
    await insist(link, numbered(kind, 1))
    getattr(server, fault)(True)
    with pytest.raises(LinkError):
        await link.exchange(numbered(kind, 2))
    getattr(server, fault)(False)
    assert number_of(await insist(link, numbered(kind, 3))) == 3


@pytest.mark.parametrize("kind", LINKS)
@pytest.mark.parametrize("read_write", [True, False])
async def test_late_reply_never_puts_later_answers_one_behind(connect, kind, read_write):
    link, server = await connect(kind, BRIEF, baud=500_000, read_write=read_write)
    await insist(link, numbered(kind, 1))
    server.delay(0.4)
    with pytest.raises(LinkError):
        await link.exchange(numbered(kind, 2))
    server.delay(0)
    for number in range(3, 8):
        assert number_of(await insist(link, numbered(kind, number))) == number


@pytest.mark.parametrize("kind", LINKS)
async def test_controller_that_comes_up_late_or_comes_back_is_found(
    witness, closing, link_to, kind, tmp_path
):
    options = LinkOptions(device=tmp_path / "tty")
    server = await serve(kind, witness, options)
    options = replace(options, port=server.settings.get("port", 0))
    link = link_to(server.settings)
    for number in (1, 2):
        await server.close()
        with pytest.raises(LinkError, match="controller at"):
            await link.exchange(numbered(kind, 9))
        server = closing(await serve(kind, witness, options))
        assert number_of(await insist(link, numbered(kind, number))) == number


@pytest.mark.parametrize("kind", ["modbus-rtu", "serial"])
@pytest.mark.parametrize("read_write", [True, False])
async def test_local_echo_is_skipped_and_never_taken_for_a_controller(connect, kind, read_write):
    link, server = await connect(kind, BRIEF, local_echo=True, read_write=read_write)
    assert number_of(await insist(link, numbered(kind, 1))) == 1
    server.drop(True)
    with pytest.raises(LinkError, match="no answer"):
        await link.exchange(numbered(kind, 2))


@pytest.mark.parametrize("kind", LINKS)
async def test_cancelled_exchange_leaves_the_link_fit(connect, witness, until, kind):
    link, server = await connect(kind)
    server.delay(0.05)
    task = asyncio.create_task(link.exchange(numbered(kind, 1)))
    await until(lambda: witness.acted_on)
    task.cancel()
    await asyncio.wait([task])
    server.delay(0)
    assert number_of(await insist(link, numbered(kind, 2))) == 2
