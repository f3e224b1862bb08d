"""The line's states. What the operator asked for and the line's condition decide them, here."""

from enum import Enum, auto
from typing import NamedTuple

from sortd.model.states import LineState, Mode
from sortd.protocol.blocks import Output


class Condition(Enum):
    READY = auto()
    STARTING = auto()  # a device, a process or the recipe is not ready yet
    HOLD = auto()  # an alarm or a recipe change keeps the feeder off
    EMPTYING = auto()  # a stop was asked for, and pieces are still on the belt
    FAULT = auto()


class Behaviour(NamedTuple):
    state: LineState
    outputs: int


FEEDER, ARMED = Output.FEEDER, Output.ARMED
GREEN, AMBER, RED = Output.GREEN, Output.AMBER, Output.RED

STATES = {
    (Mode.STOP, Condition.READY): Behaviour(LineState.STOPPED, 0),
    (Mode.STOP, Condition.STARTING): Behaviour(LineState.STARTING, 0),
    (Mode.STOP, Condition.HOLD): Behaviour(LineState.STOPPED, AMBER),
    (Mode.STOP, Condition.FAULT): Behaviour(LineState.FAULTED, RED),
    (Mode.SORT, Condition.READY): Behaviour(LineState.RUNNING, FEEDER | ARMED | GREEN),
    (Mode.SORT, Condition.STARTING): Behaviour(LineState.STARTING, ARMED | AMBER),
    (Mode.SORT, Condition.HOLD): Behaviour(LineState.HELD, ARMED | AMBER),
    (Mode.SORT, Condition.EMPTYING): Behaviour(LineState.STOPPING, ARMED | AMBER),
    (Mode.SORT, Condition.FAULT): Behaviour(LineState.FAULTED, RED),
    (Mode.DRY_RUN, Condition.READY): Behaviour(LineState.DRY_RUN, FEEDER | GREEN | AMBER),
    (Mode.DRY_RUN, Condition.STARTING): Behaviour(LineState.STARTING, AMBER),
    (Mode.DRY_RUN, Condition.HOLD): Behaviour(LineState.HELD, AMBER),
    (Mode.DRY_RUN, Condition.FAULT): Behaviour(LineState.FAULTED, RED),
    (Mode.TEACH, Condition.READY): Behaviour(LineState.TEACHING, FEEDER | GREEN | AMBER),
    (Mode.TEACH, Condition.STARTING): Behaviour(LineState.STARTING, AMBER),
    (Mode.TEACH, Condition.HOLD): Behaviour(LineState.HELD, AMBER),
    (Mode.TEACH, Condition.FAULT): Behaviour(LineState.FAULTED, RED),
}
