"""Carries messages between the line's logic and the vision and service processes."""

import time
from collections import deque
from collections.abc import Callable

from sortd.daemon.configure import Configure
from sortd.daemon.control.supervision import Child
from sortd.ipc import messages
from sortd.line.logic import LineLogic
from sortd.model.alarms import Alarm
from sortd.model.errors import SortdError
from sortd.model.verdicts import Verdict

VISION_PATIENCE_S = 1.5
SERVICE_PATIENCE_S = 15.0
MAX_WAITING_RECORDS = 100_000  # past that, the records show a gap
RECORDS_AT_ONCE = 100


class Children:
    def __init__(self, configure: Configure, logic: LineLogic, wake: Callable[[], None]) -> None:
        self._logic = logic
        self._wake = wake
        self.vision = Child(
            "vision", configure, VISION_PATIENCE_S,
            self._from_vision, self._on_vision_ready, self._on_vision_exit,
        )  # fmt: skip
        self.service = Child(
            "service", configure, SERVICE_PATIENCE_S,
            self._from_service, self._on_service_ready, self._on_service_exit,
        )  # fmt: skip
        self._records: deque[object] = deque(maxlen=MAX_WAITING_RECORDS)
        self._keep_pictures: messages.KeepPictures | None = None
        self._alarms_of: dict[Child, set[Alarm]] = {self.vision: set(), self.service: set()}
        self.failures: dict[Child, SortdError] = {}

    @property
    def has_records(self) -> bool:
        return bool(self._records)

    def send_to_vision(self) -> None:
        if self.vision.is_ready:
            for message in self._logic.to_vision:
                self.vision.send(message)
            self._logic.to_vision.clear()

    def send_records(self) -> bool:
        """Sends a few, so that a backlog never delays a command. Says whether more could go now.

        They wait here and not in the channel, where they would die with a hung service.
        """
        self._records += self._logic.to_service
        self._logic.to_service.clear()
        for _ in range(min(len(self._records), RECORDS_AT_ONCE)):
            if not (self.service.is_ready and self.service.flush()):
                return False
            self.service.send(self._records.popleft())
        return bool(self._records)

    def send_status(self) -> None:
        if self.service.is_ready:
            self.service.send(self._logic.status(time.monotonic()))

    def _from_vision(self, message: object) -> None:
        match message:
            case Verdict():
                self._logic.on_verdict(message, time.monotonic())
                if self._logic.tracker.is_urgent:
                    self._wake()
            case messages.CameraReport():
                self._logic.camera = message
            case messages.RecipeLoaded():
                self._logic.on_recipe_loaded(message)
                self.service.send(message)
            case _:
                self._from_either(self.vision, message)

    def _from_service(self, message: object) -> None:
        match message:
            case messages.SetMode():
                self._logic.set_mode(message, time.monotonic())
                self.send_status()
            case messages.Acknowledge():
                self._logic.alarms.acknowledge(message.name)
                self.send_status()
            case messages.TestFire():
                self._logic.test_fire(message.gate)
            case messages.UseRecipe():
                self._logic.use_recipe(message)
            case messages.KeepPictures():
                self._keep_pictures = message
                self.vision.send(message)
            case messages.TakePicture():
                self.vision.send(message)
            case _:
                self._from_either(self.service, message)
        self._wake()

    def _from_either(self, child: Child, message: object) -> None:
        match message:
            case messages.AlarmChange(name, active, detail):
                self._alarms_of[child].add(name)
                self._logic.alarms.set(name, active, detail)
            case messages.CannotStart(cause, remedy, where):
                self.failures[child] = SortdError(cause, remedy, where)

    def _on_vision_ready(self) -> None:
        self.failures.pop(self.vision, None)
        self._logic.alarms.set(Alarm.CAMERA_LOST, False)
        self._logic.alarms.set(Alarm.VISION_DOWN, False)
        if self._keep_pictures:
            self.vision.send(self._keep_pictures)
        self._update_readiness()

    def _on_vision_exit(self) -> None:
        alarms = self._logic.alarms
        camera_was_lost = Alarm.CAMERA_LOST in alarms.active
        self._clear_alarms_of(self.vision)
        if failure := self.failures.get(self.vision):
            alarms.set(Alarm.CAMERA_LOST, True, str(failure))
        else:
            alarms.set(Alarm.CAMERA_LOST if camera_was_lost else Alarm.VISION_DOWN, True)
        self._logic.on_vision_restart()
        self._update_readiness()

    def _on_service_ready(self) -> None:
        self.failures.pop(self.service, None)
        self._logic.alarms.set(Alarm.SERVICE_DOWN, False)
        self._update_readiness()
        self.send_status()

    def _on_service_exit(self) -> None:
        self._clear_alarms_of(self.service)
        self._logic.alarms.set(Alarm.SERVICE_DOWN, True, str(self.failures.get(self.service, "")))

    def _clear_alarms_of(self, child: Child) -> None:
        for name in self._alarms_of[child] - {Alarm.CAMERA_LOST}:
            self._logic.alarms.set(name, False)
        self._alarms_of[child].clear()

    def _update_readiness(self) -> None:
        # Sorting does not need the service, once it has said which recipe to use.
        self._logic.children_ready = self.vision.is_ready and self.service.was_ever_ready
