"""To write docs/alarms.md anew: python -m tests.line.test_alarm_page"""

from pathlib import Path

from sortd.line.states import STATES, Condition, Duty
from sortd.model.alarms import ALARMS
from sortd.model.reasons import Reason
from sortd.protocol.blocks import Output

PAGE = Path(__file__).parents[2] / "docs" / "alarms.md"
MARK = "<!-- The rest is generated from sortd/model/ and sortd/line/states.py. -->\n"


def tables():
    yield "\n## Alarms\n\n|Alarm|Effect|Cause, and remedy|\n|---|---|---|\n"
    for name, alarm in ALARMS.items():
        effect = alarm.effect.name.lower() + (", latched" if alarm.latches else "")
        yield f"|`{name}`|{effect}|{alarm.cause} {alarm.remedy}|\n"
    yield "\n## Why a piece was not sorted\n\n|Reason|Counted as|On the page, and meaning|\n"
    yield "|---|---|---|\n"
    for reason in Reason:
        yield f"|`{reason}`|`{reason.fate}`|**{reason.label}.** {reason.meaning}|\n"
    yield "\n## States\n\nEach is shown with the outputs that are on.\n\n"
    yield f"|Asked to|{'|'.join(Condition)}|\n|---{'|---' * len(Condition)}|\n"
    for duty, row in STATES.items():
        if duty is not Duty.SHUT_DOWN:
            yield f"|{duty}|{'|'.join(shown(*row[each]) for each in Condition)}|\n"


def shown(state, outputs):
    on = ", ".join(bit.name.lower() for bit in Output if outputs & bit)
    return f"**{state.name.lower().replace('_', ' ')}** {on}".strip()


def current_page():
    return PAGE.read_text().partition(MARK)[0] + MARK + "".join(tables())


def test_alarm_page_matches_the_tables():
    assert PAGE.read_text() == current_page()


if __name__ == "__main__":
    PAGE.write_text(current_page())
