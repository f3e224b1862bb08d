"""To write docs/alarms.md anew: python -m tests.line.test_alarm_page"""

from pathlib import Path

from sortd.line.states import STATES, Duty
from sortd.model.alarms import ALARMS
from sortd.model.reasons import Reason
from sortd.protocol.blocks import Output

PAGE = Path(__file__).parents[2] / "docs" / "alarms.md"
MARK = "<!-- The rest is generated from sortd/model/ and sortd/line/states.py. -->\n"


def tables():
    yield "\n## Why a piece was not sorted\n\n| Reason | Counted as | On the page | Meaning |\n"
    yield "|---|---|---|---|\n"
    for reason in Reason:
        yield f"| `{reason}` | `{reason.fate}` | {reason.label} | {reason.meaning} |\n"
    yield "\n## Alarms\n\n| Alarm | Effect | Cause | Remedy |\n|---|---|---|---|\n"
    for name, alarm in ALARMS.items():
        effect = alarm.effect.name.lower() + (", until acknowledged" if alarm.latches else "")
        yield f"| `{name}` | {effect} | {alarm.cause} | {alarm.remedy} |\n"
    yield "\n## States\n\n| Asked to | Condition | State | Outputs on |\n|---|---|---|---|\n"
    for duty, rows in STATES.items():
        for condition, (state, outputs) in rows.items() if duty is not Duty.SHUT_DOWN else ():
            on = ", ".join(bit.name.lower() for bit in Output if outputs & bit) or "none"
            shown = state.name.lower().replace("_", " ")
            yield f"| {duty} | {condition} | {shown} | {on} |\n"


def current_page():
    return PAGE.read_text().partition(MARK)[0] + MARK + "".join(tables())


def test_alarm_page_matches_the_tables():
    assert PAGE.read_text() == current_page()


if __name__ == "__main__":
    PAGE.write_text(current_page())
