"""The history of the line's alarms and states, and the alarms that must outlast a restart."""

from typing import NamedTuple

from sortd.daemon.service.control_channel import ControlChannel
from sortd.ipc.messages import Status
from sortd.model.alarms import ALARMS
from sortd.model.states import state_name
from sortd.records.writer import RecordWriter


class Logged(NamedTuple):
    """An alarm as the history last had it."""

    times_raised: int
    active: bool
    acknowledged: bool


class EventLog:
    def __init__(self, records: RecordWriter, control: ControlChannel, daemon_id: str) -> None:
        self._records = records
        self._daemon_id = daemon_id
        self._alarms: dict[str, Logged] = {}
        self._state: str | None = None
        # A service that was restarted alone finds the alarms standing that it has logged already.
        if (last := records.recall("logged")) and last["daemon"] == daemon_id:
            self._alarms = {name: Logged(*alarm) for name, alarm in last["alarms"].items()}
            self._state = last["state"]
        for name, detail in (records.recall("latched alarms") or {}).items():
            if name in ALARMS:
                control.alarm(ALARMS[name], True, detail)

    def on_status(self, status: Status) -> None:
        details: dict[str, str] = {alarm.name: alarm.detail for alarm in status.alarms}
        listed: dict[str, Logged] = {
            alarm.name: Logged(alarm.times_raised, alarm.active, alarm.acknowledged)
            for alarm in status.alarms
        }
        for name in sorted(listed.keys() | self._alarms.keys()):
            for event in _events(self._alarms.get(name), listed.get(name)):
                self._records.add_alarm_event(name, event, details.get(name, ""))
        self._alarms = listed
        self.on_state(state_name(status.state))
        latched = [alarm for alarm in status.alarms if alarm.active and alarm.name.latches]
        self._records.remember("latched alarms", {alarm.name: alarm.detail for alarm in latched})

    def on_state(self, state: str) -> None:
        if state != self._state:
            self._state = state
            self._records.add_state(state)
        logged = {"daemon": self._daemon_id, "alarms": self._alarms, "state": state}
        self._records.remember("logged", logged)


def _events(before: Logged | None, now: Logged | None) -> list[str]:
    """What happened to an alarm between two statuses. One that is not listed is over and seen."""
    raised = now is not None and (before is None or now.times_raised != before.times_raised)
    was_active = raised or (before is not None and before.active)
    was_unseen = raised or (before is not None and not before.acknowledged)
    happened = {
        "raised": raised,
        "acknowledged": was_unseen and (now is None or now.acknowledged),
        "cleared": was_active and (now is None or not now.active),
    }
    return [event for event, did in happened.items() if did]
