"""What the operator asked of the line, and what the line is doing."""

from enum import IntEnum, StrEnum


class Mode(StrEnum):
    """What the operator asked of the line."""

    STOP = "stop"
    SORT = "sort"
    DRY_RUN = "dry-run"
    TEACH = "teach"


class LineState(IntEnum):
    STOPPED = 0
    STARTING = 1
    RUNNING = 2
    HELD = 3
    FAULTED = 4
    DRY_RUN = 5
    TEACHING = 6
    STOPPING = 7


def state_name(state: LineState) -> str:
    """Its code in the API and the records."""
    return state.name.lower().replace("_", "-")
