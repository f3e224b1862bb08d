"""What only hours of running, a long outage or a misbehaving controller brings about."""

import gc
from dataclasses import fields

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from sortd.ipc.messages import Acknowledge, SetMode
from sortd.line.events import FromVision
from sortd.model.records import Gap, Outcome
from sortd.model.states import Mode
from sortd.model.windows import Window
from sortd.protocol.blocks import PULSE_SLOTS, REQUEST, Firing, Pulse, PulseFlag, Reply
from sortd.protocol.wrapping import MASK_16, MASK_32
from sortd.tracking.piece import Piece
from tests.tracking.scripted_line import LINE, ScriptedLine, judged_frame


def outcomes(line):
    line.run(1000)
    return [each.outcome for each in line.records if not isinstance(each, Gap)]


def test_sorting_goes_on_as_the_sequence_numbers_wrap():
    line = ScriptedLine(pulses=MASK_16 - 2, firings=MASK_16 - 1)
    for number in range(6):
        line.feed(5 + 40 * number)
    assert outcomes(line) == [Outcome.FIRED] * 6
    assert [each.sequence for each in line.records] == [65534, 65535, 0, 1, 2, 3]


def test_sorting_resumes_after_an_outage_that_lost_most_of_a_turn_of_sequence_numbers():
    line = ScriptedLine()
    line.feed(5), line.feed(45)
    line.run(59)
    line.pulses += 40_000
    assert outcomes(line) == [Outcome.RODE_ON, Outcome.FIRED]
    assert line.records[0] == Gap(40_000, "triggers-lost")
    assert line.pause_s > 0


@pytest.mark.parametrize(("age_us", "age_counts"), [(40 * 60 * 10**6, 1000), (1000, 3 * 10**9)])
def test_pulse_that_waited_long_in_the_controller_is_not_taken_for_one_to_come(age_us, age_counts):
    line = ScriptedLine()
    lead = -age_counts & MASK_32
    line.pulses += 1
    line.extras = {
        "pulses": (
            Pulse(1, MASK_16, lead, lead + 100, lead + 550, -age_us & MASK_32, PulseFlag.PULSED),
        )
    }
    line.run(1)
    line.extras = {}
    line.feed()
    assert outcomes(line) == [Outcome.RODE_ON, Outcome.FIRED]


def test_pieces_that_pass_a_dead_encoder_do_not_pile_up_in_memory():
    line = ScriptedLine(inputs={"exit_fork": "400 mm"})
    line.inputs = 0
    for _ in range(500):
        line.pulses += 1
        stood = Pulse(line.pulses, 0, 1000, 1000, 1000, line.now_ms * 1000, 0)
        line.extras = {"count": 1000, "reported_to": 1000, "pulses": (stood,)}
        line.run(1)
    line.run(1)  # in which the last is acknowledged
    assert len(line.records) == 500 and "encoder-dead" in line.alarms
    assert not [
        each for each in gc.get_objects() if isinstance(each, Piece) and each.shadow.lead_mm == 100
    ]


def any_block(shape, **chosen):
    def numbers(field):
        top = MASK_16 if field.metadata["code"] == "H" else MASK_32
        return st.integers(0, 3) | st.integers(0, top) | st.just(top)

    plain = {each.name: numbers(each) for each in fields(shape) if "code" in each.metadata}
    return st.builds(shape, **plain | chosen)


def any_slots(shape):
    return st.lists(any_block(shape), max_size=PULSE_SLOTS).map(tuple)


@settings(deadline=None, max_examples=50, phases=[Phase.generate])
@given(st.lists(any_block(Reply, pulses=any_slots(Pulse), firings=any_slots(Firing))))
def test_line_sorts_again_after_senseless_replies_and_a_controller_restart(
    replies,
):
    gates = {"left": LINE["gates"]["left"] | {"feedback": True}, "right": LINE["gates"]["right"]}
    line = ScriptedLine(gates=gates, inputs={"exit_fork": "400 mm"})
    line.extras = {"seen_closed": 1}
    line.feed(lane="right")
    line.run(70)
    for reply in replies:
        line.now_ms += 1
        now_s = line.now_ms / 1000
        REQUEST.encode(line.write())
        line.handle(FromVision(judged_frame(Window(now_s, now_s))))
        line.reply(reply)
    line.boot = 1 + max([1, *(reply.boot % MASK_16 for reply in replies[-1:])])
    line.run(200)
    line.order(Acknowledge())
    line.order(SetMode(Mode.SORT))
    line.feed(lane="right")
    assert outcomes(line)[-1] == Outcome.FIRED
