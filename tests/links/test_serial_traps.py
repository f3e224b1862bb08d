import asyncio
import errno
import termios

import pytest
import serial
from pydantic import ValidationError

from sortd.model.errors import LinkError
from sortd.protocol.blocks import Request


async def test_port_is_not_shared(connect, link_to):
    link, server = await connect("serial")
    await link.exchange(Request())
    with pytest.raises(LinkError, match="another program has the serial port"):
        await link_to(server.settings).exchange(Request())


async def test_low_latency_is_asked_for_and_its_refusal_is_borne(connect, monkeypatch):
    asked, ask = [], serial.Serial.set_low_latency_mode
    monkeypatch.setattr(
        serial.Serial, "set_low_latency_mode", lambda port, on: asked.append(on) or ask(port, on)
    )
    link, _ = await connect("serial")
    await link.exchange(Request())
    assert asked == [True]


async def test_arduino_is_given_time_to_boot_and_a_time_out_does_not_reset_it(connect, monkeypatch):
    opened, open_port = [], serial.Serial.open
    monkeypatch.setattr(serial.Serial, "open", lambda port: opened.append(1) or open_port(port))
    link, server = await connect("serial", {"timeout": "300 ms"})
    for booting in (True, False):
        server.drop(True)
        exchange = asyncio.create_task(link.exchange(Request()))
        await asyncio.wait([exchange], timeout=0.8 if booting else None)
        server.drop(False)
        await asyncio.wait([exchange])
        assert (exchange.exception() is None) == booting
    await link.exchange(Request())
    assert opened == [1]


async def test_absent_port_points_to_the_stable_names(link_to, tmp_path):
    with pytest.raises(LinkError, match=r"no such serial port\n.*/dev/serial/by-id"):
        await link_to({"link": "serial", "device": str(tmp_path / "ttyUSB0")}).exchange(Request())


async def test_file_that_is_no_port_is_refused_and_left_alone(link_to, tmp_path):
    (tmp_path / "notes").write_text("kept")
    with pytest.raises(LinkError, match="cannot be used as a serial port"):
        await link_to({"link": "serial", "device": str(tmp_path / "notes")}).exchange(Request())
    assert (tmp_path / "notes").read_text() == "kept"


async def test_port_without_permission_names_the_group(connect, monkeypatch):
    def refuse(port):
        raise serial.SerialException(errno.EACCES, "could not open port")

    monkeypatch.setattr(serial.Serial, "open", refuse)
    link, _ = await connect("serial")
    with pytest.raises(LinkError, match="dialout"):
        await link.exchange(Request())


@pytest.mark.parametrize(("parity", "code"), [("even", "E"), ("odd", "O")])
async def test_parity_is_set_and_a_port_that_refuses_it_says_so(connect, monkeypatch, parity, code):
    def refuse(port):
        assert port.parity == code
        raise serial.serialposix.termios.error(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(serial.Serial, "open", refuse)
    link, _ = await connect("modbus-rtu", {"parity": parity})
    with pytest.raises(LinkError, match=f"with parity {parity}"):
        await link.exchange(Request())


@pytest.mark.parametrize("stop_bits", [1, 2])
async def test_port_gets_the_stop_bits_that_were_asked_for(connect, stop_bits):
    link, _ = await connect("modbus-rtu", {"stop_bits": str(stop_bits)})
    await link.exchange(Request())
    control_flags = termios.tcgetattr(link._wire._port)[2]
    assert bool(control_flags & termios.CSTOPB) == (stop_bits == 2)


async def test_broadcast_address_is_refused_on_rtu_only(connect):
    with pytest.raises(ValidationError, match="broadcast"):
        await connect("modbus-rtu", unit=0)
    link, _ = await connect("modbus-tcp", unit=0)
    await link.exchange(Request())
