"""sortd's client against libmodbus, and mbpoll against the simulator."""

import asyncio
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from hw_sim.links.options import LinkOptions
from hw_sim.links.serving import serve
from sortd.protocol.blocks import REPLY, REQUEST, Command, Pulse, Reply, Request

OFFSETS = {register.name: register.offset for register in REPLY.registers()}


@pytest.fixture(scope="module")
def libmodbus_plc(program, missing, tmp_path_factory):
    if not Path("/usr/include/modbus/modbus.h").exists():
        missing("libmodbus-dev is not installed")
    built = tmp_path_factory.mktemp("libmodbus") / "plc"
    source = Path(__file__).with_name("libmodbus_plc.c")
    subprocess.run([program("cc"), "-o", built, source, "-lmodbus"], check=True)
    return built


@pytest.mark.parametrize("read_write", [True, False])
@pytest.mark.parametrize("wire", ["tcp", "rtu"])
async def test_client_exchanges_blocks_with_libmodbus(libmodbus_plc, link_to, wire, read_write):
    shown = Reply(count=0xDEADBEEF, pulses=(Pulse(1, 2, 70_000, 70_100, 70_900, 5, 1),))
    numbers = map(str, (REQUEST.size, REPLY.size, OFFSETS["nonce"]))
    plc = await asyncio.create_subprocess_exec(
        libmodbus_plc, wire, *numbers, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    try:
        plc.stdin.write(REPLY.encode(shown).hex().encode())
        plc.stdin.close()
        address = (await plc.stdout.readline()).decode().strip()
        where = {"port": address} if wire == "tcp" else {"device": address}
        link = link_to({"link": f"modbus-{wire}", "read_write": read_write} | where)
        for number in range(5):
            request = Request(commands=(Command(id=number, position=0x12345678),))
            reply = (await link.exchange(request)).block
            assert reply == replace(shown, nonce=reply.nonce)
            seen = REQUEST.decode(bytes.fromhex((await plc.stdout.readline()).decode()))
            assert seen == replace(request, nonce=reply.nonce)
    finally:
        plc.kill()
        await plc.communicate()


@pytest.mark.parametrize("low_word_first", [False, True])
@pytest.mark.parametrize("kind", ["modbus-tcp", "modbus-rtu"])
async def test_mbpoll_reads_the_simulator(program, witness, closing, kind, low_word_first):
    server = closing(await serve(kind, witness, LinkOptions(low_word_first=low_word_first)))
    if kind == "modbus-tcp":
        where = ["-p", str(server.settings["port"]), "127.0.0.1"]
    else:
        where = ["-m", "rtu", "-b", "115200", "-P", "none", server.settings["device"]]
    address = 100 + OFFSETS["mark"]
    what = ["-1", "-0", "-o", "10", "-r", str(address), "-t", "4:int"]
    mbpoll = await asyncio.create_subprocess_exec(
        program("mbpoll"), *what, *["-B"] * (not low_word_first), *where, stdout=subprocess.PIPE
    )
    output, _ = await mbpoll.communicate()
    assert output.decode().split()[-2:] == [f"[{address}]:", str(0x12345678)]
