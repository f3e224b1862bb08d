from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from sortd.model.windows import Window
from sortd.tracking.clocks import DRIFT, BoundedClock
from sortd.tracking.pairing import Pairing
from sortd.tracking.piece import Shadow
from tests.tracking.scripted_line import judged_frame

delays_s = st.floats(1e-6, 0.02)


@given(
    st.floats(-1e4, 1e4),
    st.floats(-0.99 * DRIFT, 0.99 * DRIFT),
    st.lists(st.tuples(st.floats(0, 5), delays_s, delays_s), min_size=1, max_size=30),
    st.floats(0, 100),
)
def test_bounds_hold_the_truth_whatever_the_delays(offset_s, drift, round_trips, event_s):
    clock, now_s = BoundedClock(), 0.0
    for pause_s, out_s, back_s in round_trips:
        now_s += pause_s
        assert clock.observe(offset_s + now_s * (1 + drift), Window(now_s - out_s, now_s + back_s))
    earliest_s, latest_s = clock.window(offset_s + event_s * (1 + drift))
    assert earliest_s <= event_s <= latest_s


def test_clock_that_jumps_is_not_believed_until_it_has_settled_again():
    clock = BoundedClock()
    clock.observe(100, Window(0, 0.001))
    assert clock.frame_window(101, 1.01)
    assert not clock.observe(0, Window(2, 2.001))
    assert clock.frame_window(0.1, 2.11) is None
    assert clock.frame_window(0.6, 2.61)


def test_frames_from_the_future_or_the_distant_past_are_dropped():
    clock = BoundedClock()
    clock.observe(0, Window(0, 0.001))
    assert clock.frame_window(2.1, 2) is None
    assert clock.frame_window(1.4, 2) is None


margins_s = st.tuples(st.floats(0, 0.004), st.floats(0, 0.004))


@given(
    st.lists(st.tuples(st.floats(1e-4, 0.02), margins_s, st.booleans()), min_size=1, max_size=12),
    st.lists(st.tuples(st.floats(0, 0.15), margins_s), max_size=12),
    st.booleans(),
)
def test_frame_is_only_ever_sure_of_the_pulse_nearest_to_it(pulses, strays, frames_first):
    """With any spacing, lost frames, stray frames and bounds, in either order of arrival."""
    true_s, events, frames, now_s = {}, [], list(strays), 0.0
    for number, (gap_s, (before_s, after_s), has_frame) in enumerate(pulses):
        now_s += gap_s
        true_s[number] = now_s
        # One clock bounds all the pulses, so their windows keep their order.
        early_s, late_s = pulses[0][1]
        events.append((Window(now_s - early_s, now_s + late_s), Shadow(1, number, 0, None)))
        if has_frame:
            frames.append((now_s, (before_s, after_s)))
    frames.sort()
    pairing, paired = Pairing(Counter()), []

    def add_frames():
        for number, (at_s, (before_s, after_s)) in enumerate(frames):
            pairing.add_frame(
                judged_frame(Window(at_s - before_s, at_s + after_s), frame_id=number)
            )

    if frames_first:
        add_frames()
    for pulsed, shadow in events:
        pairing.add_pulse(pulsed, shadow)
        pairing.set_reported_until(pulsed.earliest_s)
        paired += pairing.matches()
    if not frames_first:
        add_frames()
    pairing.set_reported_until(0.9)
    for frame, shadows, doubt_s, is_sure in [*paired, *pairing.matches()]:
        at_s = frames[frame.blank.frame_id][0]
        assert all(abs(true_s[each.sequence] - at_s) <= doubt_s + 1e-12 for each in shadows)
        if is_sure:
            assert shadows[0].sequence == min(true_s, key=lambda number: abs(true_s[number] - at_s))
    assert not pairing.is_waiting
