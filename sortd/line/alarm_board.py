"""Which alarms stand, and which a person has still to see."""

from dataclasses import replace

from sortd.model.alarms import Alarm, AlarmStatus, Effect

FLASH_S = 2.0


class AlarmBoard:
    def __init__(self) -> None:
        self._listed: dict[Alarm, AlarmStatus] = {}
        self._flashing_until_s: dict[Alarm, float] = {}
        self._now_s = 0.0
        self.active: set[Alarm] = set()
        self.effect = Effect.WARN
        self._changes: list[AlarmStatus] = []

    def tick(self, now_s: float) -> None:
        self._now_s = now_s
        if not self._flashing_until_s:
            return
        for name, until_s in list(self._flashing_until_s.items()):
            if until_s <= now_s:
                del self._flashing_until_s[name]
                self.set(name, False)

    def set(self, name: Alarm, active: bool, detail: str = "") -> None:
        """Follows a condition. An alarm that latches is cleared only by `acknowledge`."""
        if active == (name in self.active):
            if active and detail and detail != self._listed[name].detail:
                self._listed[name] = replace(self._listed[name], detail=detail)
        elif active:
            times = self._listed[name].times_raised if name in self._listed else 0
            self._change(AlarmStatus(name, detail, True, False, self._now_s, times + 1))
        elif not name.latches:
            self._change(replace(self._listed[name], active=False))

    def flash(self, name: Alarm, detail: str = "") -> None:
        """Reports an event. A burst of them is one alarm."""
        self._flashing_until_s[name] = self._now_s + FLASH_S
        self.set(name, True, detail)

    def acknowledge(self, name: Alarm | None = None) -> None:
        for alarm in list(self._listed.values()):
            if name not in (None, alarm.name):
                continue
            self._listed[alarm.name] = replace(alarm, acknowledged=True)
            if alarm.active and alarm.name.latches:
                self._change(replace(alarm, acknowledged=True, active=False))

    def take_changes(self) -> list[AlarmStatus]:
        """Each raising and clearing since the last call."""
        changes, self._changes = self._changes, []
        return changes

    def listed(self) -> tuple[AlarmStatus, ...]:
        return tuple(each for each in self._listed.values() if each.active or not each.acknowledged)

    def _change(self, alarm: AlarmStatus) -> None:
        self._listed[alarm.name] = alarm
        self._changes.append(alarm)
        self.active = {name for name, each in self._listed.items() if each.active}
        self.effect = max((name.effect for name in self.active), default=Effect.WARN)
