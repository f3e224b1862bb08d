"""What only the PLC program has to get right, and what its interpreter must be able to show."""

import pytest

from firmware.generate import PLC_FILES, ROOT
from sortd.protocol.blocks import REPLY, REQUEST
from tests.firmware.benches import PlcBench
from tests.firmware.host import Host
from tests.firmware.structured_text import NotPortable, Program

pytestmark = pytest.mark.slow

GET = """FUNCTION Get : UINT VAR_IN_OUT value : UINT; END_VAR Get := value; END_FUNCTION\n"""
CONSTANT = "VAR CONSTANT SIZE : INT := 1; END_VAR"


def block(body, declarations=""):
    variables = "short_a, short_b : UINT; long_a, long_b : UDINT; index : INT; near : BOOL;"
    return f"FUNCTION_BLOCK Trial VAR {variables} END_VAR {declarations} {body} END_FUNCTION_BLOCK"


@pytest.mark.parametrize(
    ("body", "wraps_with_bits"),
    [
        ("near := short_a - short_b < 64;", [16]),
        ("near := long_a - long_b < 64;", [16, 32]),
        ("long_a := long_a - long_b; near := long_a < 64;", [16, 32, 64]),
    ],
)
def test_interpreter_shows_what_wide_temporaries_do_to_a_difference(body, wraps_with_bits):
    def is_near(bits):
        program = Program([block(body)], bits)
        trial = program.new("Trial") | {"short_b": 2**16 - 1, "long_b": 2**32 - 1}
        program.call("Trial", trial)
        return trial["near"]

    assert [bits for bits in (16, 32, 64) if is_near(bits)] == wraps_with_bits


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("TYPE Pair : STRUCT a : INT; END_STRUCT END_TYPE", "semicolon"),
        ("VAR_GLOBAL CONSTANT SIZE : INT := 1; END_VAR", "configuration"),
        (GET + block("Get(short_a);"), "not assigned"),
        (GET + block("short_a := MIN(Get(short_a), 3);"), "in SEL or MIN"),
        (GET + block("short_a := SEL(near, 3, Get(short_a));"), "in SEL or MIN"),
        (block("index := 1;", "VAR_TEMP row : ARRAY[0..1] OF INT; END_VAR"), "plain values"),
        (block("FOR index := 0 TO index DO near := TRUE; END_FOR;"), "may be equal"),
        (block("short_a := Get(short_a);") + "\n" + GET, "before it is declared"),
        (GET.replace("END_VAR", f"END_VAR {CONSTANT} VAR b : INT; END_VAR"), "become constant"),
        (block("index := 1;", "VAR NEAR : INT; END_VAR"), "only in case"),
    ],
)
def test_interpreter_refuses_what_a_compiler_does(text, rule):
    with pytest.raises(NotPortable, match=rule):
        Program([text])


def test_every_file_is_held_to_those_rules(plc_program):
    assert sorted(PLC_FILES) == sorted(ROOT.glob("firmware/plc/*"))
    assert len(plc_program(16).new("SortdBlock")) == max(REQUEST.size, REPLY.size)


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_sensors_are_latched_and_counted(plc_program, bits):
    bench = PlcBench(plc_program(bits))
    host = Host(bench)
    for _ in range(3):
        lead = bench.count + 1
        for on in (True, False):
            bench.plc.update(exit_fork_blocked=on, gates_open=0b100 * on)
            host.run(5)
    reply = host.send()
    assert (reply.exits, reply.exit_lead) == (3, lead)
    assert (reply.seen_open, reply.seen_closed) == (0b100, 0xFFFF)
    assert host.send().seen_open == 0
