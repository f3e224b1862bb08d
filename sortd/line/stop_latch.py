"""Follows the controller's emergency stop, whose latch only a person's start may reset."""

from enum import StrEnum, auto

from sortd.protocol.blocks import Input

RESET_S = 1.0


class LatchState(StrEnum):
    UNKNOWN = auto()  # the controller has not answered yet
    STARTED_EARLY = auto()  # nor has it now, and a person has started the line
    CLEAR = auto()
    PRESSED = auto()
    LATCHED = auto()  # the button is up again
    RESETTING = auto()


class LatchEvent(StrEnum):
    SEEN_CLEAR = auto()
    SEEN_PRESSED = auto()
    SEEN_LATCHED = auto()
    START = auto()
    TIMEOUT = auto()


# What is not listed changes nothing. So one start resets one stop: not a button that is still
# down, nor a later stop.
LATCH_TRANSITIONS = {
    **{(state, LatchEvent.SEEN_CLEAR): LatchState.CLEAR for state in LatchState},
    **{(state, LatchEvent.SEEN_PRESSED): LatchState.PRESSED for state in LatchState},
    (LatchState.UNKNOWN, LatchEvent.SEEN_LATCHED): LatchState.LATCHED,
    (LatchState.CLEAR, LatchEvent.SEEN_LATCHED): LatchState.LATCHED,
    (LatchState.PRESSED, LatchEvent.SEEN_LATCHED): LatchState.LATCHED,
    (LatchState.LATCHED, LatchEvent.START): LatchState.RESETTING,
    (LatchState.RESETTING, LatchEvent.TIMEOUT): LatchState.LATCHED,
    (LatchState.UNKNOWN, LatchEvent.START): LatchState.STARTED_EARLY,
    (LatchState.STARTED_EARLY, LatchEvent.SEEN_LATCHED): LatchState.RESETTING,
    (LatchState.STARTED_EARLY, LatchEvent.TIMEOUT): LatchState.UNKNOWN,
}


class StopLatch:
    def __init__(self) -> None:
        self._state = LatchState.UNKNOWN
        self._started_s = 0.0

    @property
    def is_tripped(self) -> bool:
        return self.halts_line or self.is_resetting

    @property
    def halts_line(self) -> bool:
        return self._state in (LatchState.PRESSED, LatchState.LATCHED)

    @property
    def is_resetting(self) -> bool:
        return self._state is LatchState.RESETTING

    def tick(self, now_s: float) -> None:
        if now_s - self._started_s >= RESET_S:
            self._move(LatchEvent.TIMEOUT)

    def on_inputs(self, inputs: int) -> None:
        if inputs & Input.EMERGENCY_STOP:
            self._move(LatchEvent.SEEN_PRESSED)
        elif inputs & Input.STOP_LATCHED:
            self._move(LatchEvent.SEEN_LATCHED)
        else:
            self._move(LatchEvent.SEEN_CLEAR)

    def on_start(self, now_s: float) -> None:
        self._started_s = now_s
        self._move(LatchEvent.START)

    def _move(self, event: LatchEvent) -> None:
        self._state = LATCH_TRANSITIONS.get((self._state, event), self._state)
