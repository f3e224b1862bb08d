from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sortd.protocol.blocks import REPLY, REQUEST, Command, Reply, Request
from sortd.protocol.handshake import ANSWER, QUESTION, Answer, Question
from sortd.protocol.layout import BlockError, crc16
from sortd.protocol.wrapping import MASK_32, unwrap_32

LAYOUTS = {Request: REQUEST, Reply: REPLY, Answer: ANSWER, Question: QUESTION}


def any_of(shape):
    def values(about):
        if "entry" in about:
            return st.lists(any_of(about["entry"]), max_size=about["capacity"]).map(tuple)
        return st.integers(0, 0xFFFF if about["code"] == "H" else MASK_32)

    return st.builds(shape, **{each.name: values(each.metadata) for each in fields(shape)})


blocks = st.one_of(*map(any_of, LAYOUTS))


@given(blocks, st.booleans())
def test_block_survives_the_wire_in_either_word_order(block, low_word_first):
    layout = LAYOUTS[type(block)]
    assert layout.decode(layout.encode(block, low_word_first), low_word_first) == block


@given(blocks, st.data())
def test_any_damaged_register_is_refused(block, data):
    layout = LAYOUTS[type(block)]
    wire = bytearray(layout.encode(block))
    wire[data.draw(st.integers(0, len(wire) - 1))] ^= data.draw(st.integers(1, 255))
    with pytest.raises(BlockError):
        layout.decode(bytes(wire))


@pytest.mark.parametrize(
    ("low_word_first", "start"), [(False, "0002 1234 5678 0102"), (True, "0002 5678 1234 0102")]
)
def test_word_order_moves_only_the_halves_of_long_values(low_word_first, start):
    assert REPLY.encode(Reply(nonce=0x0102), low_word_first)[:8] == bytes.fromhex(start)


def test_cleared_registers_are_not_a_block():
    with pytest.raises(BlockError):
        REPLY.decode(bytes(2 * REPLY.size))


def test_crc_is_ccitt_false():
    assert crc16(b"123456789") == 0x29B1


def test_both_blocks_fit_one_fc23_request():
    assert REQUEST.size <= 121
    assert REPLY.size <= 125


def test_too_many_commands_are_refused():
    with pytest.raises(BlockError, match="7 commands"):
        REQUEST.encode(Request(commands=(Command(),) * 7))


@given(st.integers(-(2**40), 2**40), st.integers(-(2**31), 2**31 - 1))
def test_counter_is_unwrapped_across_rollover(near, step):
    assert unwrap_32((near + step) & MASK_32, near) == near + step
