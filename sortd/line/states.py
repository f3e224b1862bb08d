"""The line's states, as two tables.

Orders and halts move the line from one duty to another. Its duty and its condition then give the
state that people see, and the controller's outputs.
"""

from enum import StrEnum, auto
from typing import NamedTuple

from sortd.model.states import LineState, Mode
from sortd.protocol.blocks import Output


class Duty(StrEnum):
    STOP = "stop"
    SORT = "sort"
    EMPTY = "empty the belt"  # a stop was asked for, and the pieces on the belt are still sorted
    DRY_RUN = "dry-run"
    TEACH = "teach"
    SHUT_DOWN = "shut down"


class Halt(StrEnum):
    """What ends a duty without a person's order."""

    BELT_CLEAR = auto()
    EMERGENCY_STOP = auto()
    SHUT_DOWN = auto()


_ORDERED = {
    Mode.STOP: Duty.STOP,
    Mode.SORT: Duty.SORT,
    Mode.DRY_RUN: Duty.DRY_RUN,
    Mode.TEACH: Duty.TEACH,
}
_LIVE = [duty for duty in Duty if duty is not Duty.SHUT_DOWN]

# What is not listed changes nothing.
DUTY_TRANSITIONS: dict[tuple[Duty, Mode | Halt], Duty] = {
    **{(duty, mode): ordered for duty in _LIVE for mode, ordered in _ORDERED.items()},
    **{(duty, Halt.EMERGENCY_STOP): Duty.STOP for duty in _LIVE},
    **{(duty, Halt.SHUT_DOWN): Duty.SHUT_DOWN for duty in _LIVE},
    (Duty.SORT, Mode.STOP): Duty.EMPTY,
    (Duty.EMPTY, Mode.STOP): Duty.EMPTY,
    (Duty.EMPTY, Halt.BELT_CLEAR): Duty.STOP,
}
MODE_OF = dict.fromkeys(Duty, Mode.STOP) | {duty: mode for mode, duty in _ORDERED.items()}


class Condition(StrEnum):
    READY = auto()
    STARTING = auto()  # a device, a process or the recipe is not ready yet
    HOLD = auto()  # an alarm or a recipe change keeps the feeder off
    FAULT = auto()


class Behaviour(NamedTuple):
    state: LineState
    outputs: int


FEEDER, ARMED = Output.FEEDER, Output.ARMED
GREEN, AMBER, RED = Output.GREEN, Output.AMBER, Output.RED

_AT_REST = {
    Condition.READY: Behaviour(LineState.STOPPED, 0),
    Condition.STARTING: Behaviour(LineState.STARTING, 0),
    Condition.HOLD: Behaviour(LineState.STOPPED, AMBER),
    Condition.FAULT: Behaviour(LineState.FAULTED, RED),
}
STATES = {
    Duty.STOP: _AT_REST,
    Duty.SORT: {
        Condition.READY: Behaviour(LineState.RUNNING, FEEDER | ARMED | GREEN),
        Condition.STARTING: Behaviour(LineState.STARTING, ARMED | AMBER),
        Condition.HOLD: Behaviour(LineState.HELD, ARMED | AMBER),
        Condition.FAULT: Behaviour(LineState.FAULTED, RED),
    },
    Duty.EMPTY: {
        Condition.READY: Behaviour(LineState.STOPPING, ARMED | AMBER),
        Condition.STARTING: Behaviour(LineState.STOPPING, ARMED | AMBER),
        Condition.HOLD: Behaviour(LineState.STOPPING, ARMED | AMBER),
        Condition.FAULT: Behaviour(LineState.FAULTED, RED),
    },
    Duty.DRY_RUN: {
        Condition.READY: Behaviour(LineState.DRY_RUN, FEEDER | GREEN | AMBER),
        Condition.STARTING: Behaviour(LineState.STARTING, AMBER),
        Condition.HOLD: Behaviour(LineState.HELD, AMBER),
        Condition.FAULT: Behaviour(LineState.FAULTED, RED),
    },
    Duty.TEACH: {
        Condition.READY: Behaviour(LineState.TEACHING, FEEDER | GREEN | AMBER),
        Condition.STARTING: Behaviour(LineState.STARTING, AMBER),
        Condition.HOLD: Behaviour(LineState.HELD, AMBER),
        Condition.FAULT: Behaviour(LineState.FAULTED, RED),
    },
    Duty.SHUT_DOWN: _AT_REST,
}
