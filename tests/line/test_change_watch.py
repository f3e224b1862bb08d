from dataclasses import replace

from sortd.ipc.messages import Acknowledge, SetMode
from sortd.line.change_watch import ChangeWatch
from sortd.model.states import Mode
from tests.line.test_states import feeds
from tests.tracking.scripted_line import ScriptedLine, verdict

UNLIKE, ALIKE = verdict(None, unlikeness=1.0), verdict(None, unlikeness=-1.0)


def pass_unlike_pieces(line, count):
    for number in range(count):
        line.feed(5 + 40 * number, unlikeness=1.0)
    line.run(40 * count + 400)


def test_changed_pictures_hold_the_feeder_for_sorting_and_not_for_teaching():
    line = ScriptedLine()
    pass_unlike_pieces(line, 45)
    assert line.alarms == {"pictures-changed"} and not feeds(line)
    for mode, is_fed in ((Mode.TEACH, True), (Mode.SORT, False)):
        line.order(SetMode(Mode.STOP))
        line.run(500)
        line.order(SetMode(mode))
        line.run(2)
        assert feeds(line) is is_fed
    line.order(Acknowledge())
    pass_unlike_pieces(line, 1)
    assert feeds(line)


def test_another_product_that_is_fed_to_teach_from_raises_no_alarm():
    line = ScriptedLine(Mode.TEACH)
    pass_unlike_pieces(line, 50)
    assert not line.alarms


def test_a_long_good_run_does_not_hide_a_change_that_follows():
    watch = ChangeWatch()
    assert not any(map(watch.sees_change, [ALIKE] * 1000))
    assert [*map(watch.sees_change, [UNLIKE] * 45)] == [False] * 44 + [True]


def test_evidence_against_one_recipe_is_not_held_against_the_next():
    pieces = [UNLIKE] * 44 + [replace(UNLIKE, recipe_version="v2")] * 44
    assert not any(map(ChangeWatch().sees_change, pieces))
