"""Whether the link and the two child processes work, and which alarms say that they do not."""

from dataclasses import dataclass, field

from sortd.ipc.messages import AlarmChange, CannotStart
from sortd.line.alarm_board import AlarmBoard
from sortd.line.events import Role
from sortd.model.alarms import Alarm
from sortd.model.errors import LinkError, SortdError
from sortd.settings.line import Line


@dataclass(slots=True)
class ChildHealth:
    is_ready: bool = False
    was_ever_ready: bool = False
    failure: SortdError | None = None  # why it last could not start
    alarms: set[Alarm] = field(default_factory=set)  # that it has reported, which end with it


class Health:
    def __init__(self, line: Line, alarms: AlarmBoard) -> None:
        self._line = line
        self._alarms = alarms
        self._vision, self._service = ChildHealth(), ChildHealth()
        self._children = {Role.VISION: self._vision, Role.SERVICE: self._service}
        self._last_reply_s: float | None = None
        self._link_error: LinkError | None = None

    @property
    def has_had_reply(self) -> bool:
        return self._last_reply_s is not None

    @property
    def is_link_up(self) -> bool:
        return self.has_had_reply and Alarm.LINK_DOWN not in self._alarms.active

    @property
    def are_children_ready(self) -> bool:
        # Sorting does not need the service, once it has said which recipe to use.
        return self._vision.is_ready and self._service.was_ever_ready

    def is_ready(self, role: Role) -> bool:
        return self._children[role].is_ready

    def on_reply(self, now_s: float) -> None:
        self._last_reply_s = now_s
        self._alarms.set(Alarm.LINK_DOWN, False)

    def on_link_error(self, error: LinkError, now_s: float) -> None:
        self._link_error = error
        last_s = self._last_reply_s
        # Until the controller's watchdog runs out, the commands that it holds are still good.
        if last_s is None or now_s - last_s > self._line.controller.watchdog_s:
            self._alarms.set(Alarm.LINK_DOWN, True, error.cause)
        else:
            self._alarms.flash(Alarm.LINK_ERRORS, error.cause)

    def on_report(self, role: Role, report: AlarmChange | CannotStart) -> None:
        child = self._children[role]
        match report:
            case AlarmChange(name, active, detail):
                child.alarms.add(name)
                self._alarms.set(name, active, detail)
            case CannotStart(cause, remedy, where):
                child.failure = SortdError(cause, remedy, where)

    def on_ready(self, role: Role) -> None:
        child = self._children[role]
        child.is_ready = child.was_ever_ready = True
        child.failure = None
        if role is Role.VISION:
            self._alarms.set(Alarm.CAMERA_LOST, False)
            self._alarms.set(Alarm.VISION_DOWN, False)
        else:
            self._alarms.set(Alarm.SERVICE_DOWN, False)

    def on_exit(self, role: Role) -> None:
        child = self._children[role]
        child.is_ready = False
        # A lost camera stays lost until a new vision process has opened it.
        for name in child.alarms - {Alarm.CAMERA_LOST}:
            self._alarms.set(name, False)
        child.alarms.clear()
        if role is Role.SERVICE:
            alarm = Alarm.SERVICE_DOWN
        elif child.failure or Alarm.CAMERA_LOST in self._alarms.active:
            alarm = Alarm.CAMERA_LOST
        else:
            alarm = Alarm.VISION_DOWN
        self._alarms.set(alarm, True, str(child.failure or ""))

    def why_unstartable(self, wait_for_devices: bool) -> SortdError | None:
        """All that has never worked, in one error. With no service, no page could show an alarm."""
        vision, service = self._vision, self._service
        if not (vision.was_ever_ready or vision.failure):
            return None  # the camera's error, if it has one, is still to come
        needed = (service,) if wait_for_devices else (vision, service)
        problems = [each.failure for each in needed if each.failure and not each.was_ever_ready]
        if (error := self._link_error) and not self.has_had_reply and not wait_for_devices:
            problems.append(self._line.source.error(("controller",), error.cause, error.remedy))
        return SortdError("\n".join(map(str, problems))) if problems else None
