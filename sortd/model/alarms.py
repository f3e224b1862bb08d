"""Every alarm: what it means, what to do, and what it does to the line."""

from collections.abc import Set
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Protocol, Self


class Effect(IntEnum):
    WARN = 0  # sorting goes on
    HOLD = 1  # the feeder stops; pieces on the belt are still sorted
    FAULT = 2  # the feeder stops and no gate fires


LATCHES = True  # the alarm keeps its effect until a person acknowledges it


class Alarm(StrEnum):
    effect: Effect
    cause: str
    remedy: str
    latches: bool

    def __new__(
        cls, code: str, effect: Effect, cause: str, remedy: str, latches: bool = False
    ) -> Self:
        alarm = str.__new__(cls, code)
        alarm._value_, alarm.effect, alarm.latches = code, effect, latches
        alarm.cause, alarm.remedy = cause, remedy
        return alarm

    EMERGENCY_STOP = (
        "emergency-stop",
        Effect.FAULT,
        "An emergency stop was pressed.",
        "Make the line safe, release the button, then start the line.",
    )
    LINK_DOWN = (
        "link-down",
        Effect.FAULT,
        "The controller does not answer.",
        "Check its power, its cable and its address in the line file.",
    )
    LINK_ERRORS = (
        "link-errors",
        Effect.WARN,
        "An exchange with the controller was lost, late or damaged.",
        "If this repeats, check the cable, its shield and the network's load.",
    )
    CONTROLLER_RESTARTED = (
        "controller-restarted",
        Effect.WARN,
        "The controller restarted, so the pieces then on the belt rode on.",
        "If nobody restarted it, check its power supply.",
    )
    LOW_AIR = (
        "low-air",
        Effect.FAULT,
        "The air pressure is too low to move a piece.",
        "Check the air supply.",
    )
    BIN_FULL = ("bin-full", Effect.HOLD, "A bin is full.", "Empty it.")
    BELT_STOPPED = (
        "belt-stopped",
        Effect.HOLD,
        "The encoder is not counting: the belt stands, or the encoder has failed.",
        "Start the belt. If it is moving, check the encoder.",
    )
    BELT_REVERSED = (
        "belt-reversed",
        Effect.HOLD,
        "The encoder counted backwards.",
        "If the belt runs forwards, swap the encoder's A and B wires.",
    )
    ENCODER_DEAD = (
        "encoder-dead",
        Effect.HOLD,
        "The count stands while pieces pass the fork, or stopped sooner than a wide belt can.",
        "Check the encoder's wheel, coupling and cable. If the belt stands, look for a jam.",
    )
    OVERSPEED = (
        "overspeed",
        Effect.FAULT,
        "The belt is faster than `belt.max_speed`, so a gate could touch the wrong piece.",
        "Slow the belt, or raise the limit and run `sortd check`.",
    )
    BELT_SLIP = (
        "belt-slip",
        Effect.FAULT,
        "Pieces reach the exit fork where none is expected, or outgrow their pictures at the fork.",
        "Clean and tension the belt, check the encoder's wheel, check the bins, then acknowledge.",
        LATCHES,
    )
    FORK_BLOCKED = (
        "fork-blocked",
        Effect.HOLD,
        "The fork's beam has been broken for longer than any piece.",
        "Clear the fork and clean its lenses.",
    )
    GATE_DEAD = (
        "gate-dead",
        Effect.HOLD,
        "A gate was fired, but its feedback did not move.",
        "Check its valve, air line and sensor, then acknowledge.",
        LATCHES,
    )
    GATE_STUCK_OPEN = (
        "gate-stuck-open",
        Effect.FAULT,
        "A gate is open when it should be closed, or pieces vanish before the exit fork.",
        "Free the gate, sort its bin again, then acknowledge.",
        LATCHES,
    )
    PASSED_UNCHECKED = (
        "passed-unchecked",
        Effect.HOLD,
        "Pieces may have passed the reject gate unchecked, into the product.",
        "Sort the bin at the end of the belt again, then acknowledge.",
        LATCHES,
    )
    CONTROLLER_TOO_SMALL = (
        "controller-too-small",
        Effect.HOLD,
        "The line file names an output or a nozzle that the controller lacks.",
        "Correct the gate's output, or add outputs to the controller's program.",
    )
    QUEUE_FULL = (
        "queue-full",
        Effect.WARN,
        "The controller cannot hold a command for every piece in time.",
        "Slow the feeder, or give the controller's program a longer queue.",
    )
    CROWDING = (
        "crowding",
        Effect.WARN,
        "Many pieces are too close together to be sorted.",
        "Slow the feeder. `sortd check` gives the best rate.",
    )
    LATE_VERDICTS = (
        "late-verdicts",
        Effect.WARN,
        "Verdicts come after their pieces have reached the gates.",
        "Slow the feeder, close other programs on the PC, and run `sortd doctor`.",
    )
    FRAMES_MISSING = (
        "frames-missing",
        Effect.WARN,
        "Pieces passed with no picture that is surely theirs.",
        "Run `sortd doctor`, which tests the camera's cables and its timestamps.",
    )
    REJECTION_RUN = (
        "rejection-run",
        Effect.HOLD,
        "Too many pieces in a row could not be sorted.",
        "Check that the recipe suits the batch and the lens is clean, then acknowledge.",
        LATCHES,
    )
    CAMERA_LOST = (
        "camera-lost",
        Effect.HOLD,
        "The camera does not answer.",
        "Check its power and cable. sortd keeps trying to open it.",
    )
    CAMERA_CLOCK_RESET = (
        "camera-clock-reset",
        Effect.WARN,
        "The camera's clock jumped, so pieces rode on until it was known again.",
        "Turn off PTP and timestamp resets in the camera.",
    )
    LIGHT_DRIFT = (
        "light-drift",
        Effect.WARN,
        "The light has changed since teaching. Pictures are corrected for it.",
        "Clean the lamp and the lens at the next stop.",
    )
    LIGHT_LOST = (
        "light-lost",
        Effect.HOLD,
        "The light has changed by more than can be corrected.",
        "Check the lamp, the lens and the exposure.",
    )
    PICTURES_CHANGED = (
        "pictures-changed",
        Effect.HOLD,
        "The pictures are no longer like those taught, so `max_error` may not hold.",
        "Check a sample, or teach again. Or put lamp, camera and focus right, then acknowledge.",
        LATCHES,
    )
    VISION_DOWN = (
        "vision-down",
        Effect.HOLD,
        "The vision process stopped or hung, and is being restarted.",
        "If this repeats, read the log for the cause.",
    )
    SERVICE_DOWN = (
        "service-down",
        Effect.WARN,
        "The service process stopped or hung, and is being restarted.",
        "If this repeats, read the log for the cause.",
    )
    RECORDS_WAITING = (
        "records-waiting",
        Effect.HOLD,
        "The service process has taken no records for so long that more would be lost.",
        "Read the log for the cause. The feeder runs again once they are written.",
    )
    CONTROL_STALLED = (
        "control-stalled",
        Effect.WARN,
        "sortd was not given the processor for a while.",
        "Run it under its systemd unit, which gives it real-time priority.",
    )
    DAEMON_RESTARTED = (
        "daemon-restarted",
        Effect.WARN,
        "sortd did not stop cleanly last time, so the records have a gap.",
        "Read the log for the cause.",
    )
    NO_RECIPE = ("no-recipe", Effect.HOLD, "No recipe is loaded.", "Choose a recipe, or teach one.")
    RECIPE_INVALID = (
        "recipe-invalid",
        Effect.WARN,
        "A changed recipe cannot be used, so the old one is still running.",
        "Correct the file and save it again.",
    )
    RECIPE_MISMATCH = (
        "recipe-mismatch",
        Effect.WARN,
        "The recipe was taught under another camera, exposure or calibration.",
        "Check it with `sortd evaluate` on this line's pictures, or teach it again.",
    )
    EMPTY_BINS = (
        "empty-bins",
        Effect.WARN,
        "A recipe change is waiting, because it gives a bin a new meaning.",
        "Stop the feeder, empty the bins named, then confirm the change.",
    )
    DISK_FULL = (
        "disk-full",
        Effect.WARN,
        "Records cannot be written. They wait in memory, and sorting goes on.",
        "Free some disk space, or lower `records.disk_limit`.",
    )
    RECORDS_DAMAGED = (
        "records-damaged",
        Effect.WARN,
        "The records' file was damaged. What could be read is kept, and recording goes on.",
        "Have the disk checked. A backup may hold what was lost.",
    )
    BINS_UNKNOWN = (
        "bins-unknown",
        Effect.HOLD,
        "sortd has lost its note of the recipe in use and of what each bin holds.",
        "Empty every bin, choose the recipe, then acknowledge.",
        LATCHES,
    )
    CLOCK_STEP = (
        "clock-step",
        Effect.WARN,
        "The PC's time of day jumped. Sorting is not affected, but the records' times jump too.",
        "Check the PC's time synchronisation.",
    )
    BROKER_DOWN = (
        "broker-down",
        Effect.WARN,
        "The MQTT broker does not answer, or refuses results. They are sent when it takes them.",
        "Check the broker and `mqtt` in the line file.",
    )


ALARMS = {alarm.value: alarm for alarm in Alarm}  # by the code that records and the API use


@dataclass(frozen=True, slots=True)
class AlarmStatus:
    name: Alarm
    detail: str
    active: bool  # one that has cleared stays listed until it is acknowledged
    acknowledged: bool
    raised_s: float
    times_raised: int


class AlarmSink(Protocol):
    """Where a part of the line reports its alarms."""

    @property
    def active(self) -> Set[Alarm]: ...

    def set(self, name: Alarm, active: bool, detail: str = "") -> None:
        """Follows a condition."""

    def flash(self, name: Alarm, detail: str = "") -> None:
        """Reports an event."""
