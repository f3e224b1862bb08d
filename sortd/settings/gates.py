"""A gate of the line file: a jet, a pusher, a flap, or a bank of nozzles."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from sortd.protocol.blocks import MAX_GATES, MAX_NOZZLES
from sortd.settings.mistakes import Mistake
from sortd.settings.section import (
    Section,
    key_of,
    missing,
    setting,
)
from sortd.settings.units import (
    WHOLE_NUMBER,
    PositiveCount,
    PositiveLength,
    PositiveTime,
    SignedLength,
    Time,
    within,
)


class Gate(Section):
    output: Annotated[int, WHOLE_NUMBER, within(WHOLE_NUMBER, 1, MAX_GATES)] = setting(
        "The controller's output for its valve, from 1."
    )
    kind: Literal["air-jet", "pusher", "flap"] = setting(
        "A pusher or flap needs its own width, delays and stroke.", "air-jet"
    )
    distance_mm: PositiveLength = setting("To the gate's centre.")
    width_mm: PositiveLength = setting("How much belt it touches, along the belt.", 4.0)
    opening_delay_s: Time = setting("From energising the valve to the gate acting.", 1e-3)
    closing_delay_s: Time = setting("From releasing the valve to the gate being clear.", 1e-3)
    jitter_s: Time = setting(
        "How far either delay may be out, each way. Else a fifth of the shorter.",
        0.0,
        validate_default=False,
    )
    stroke_s: PositiveTime = setting("The valve's shortest on-time.", 2e-3)
    max_stroke_s: PositiveTime | None = setting(
        "The longest, for a recipe or a wide aim. Else no stroke is lengthened.", None
    )
    recovery_s: Time = setting("The rest that it needs between two strokes.", 1e-3)
    feedback: bool = setting("A sensor tells the controller when it is open.", False)
    nozzles: Annotated[int, WHOLE_NUMBER, within(WHOLE_NUMBER, 1, MAX_NOZZLES)] = setting(
        "Several make a bank across a wide belt.", 1
    )
    first_nozzle_mm: SignedLength = setting(
        "Its centre, across from the picture's middle. Negative towards pixel 0.",
        0.0,
        validate_default=False,
    )
    last_nozzle_mm: SignedLength = setting("The same for the last.", 0.0, validate_default=False)
    max_open: PositiveCount = setting(
        "How many valves the air can feed at once. Else all.",
        MAX_NOZZLES,
        validate_default=False,
    )

    @property
    def longest_stroke_s(self) -> float:
        return self.max_stroke_s or self.stroke_s

    @property
    def is_bank(self) -> bool:
        return self.nozzles > 1

    @property
    def pitch_mm(self) -> float:
        """From one nozzle to the next: below zero if they are numbered against the pixels."""
        return (self.last_nozzle_mm - self.first_nozzle_mm) / max(1, self.nozzles - 1)

    @model_validator(mode="after")
    def _is_described(self) -> Self:
        self._default("jitter_s", min(self.opening_delay_s, self.closing_delay_s) / 5)
        if self.longest_stroke_s < self.stroke_s:
            raise Mistake("is shorter than the stroke", "raise it, or delete it", ("max_stroke",))
        for attribute in ("width_mm", "opening_delay_s", "closing_delay_s", "stroke_s"):
            if self.kind != "air-jet" and attribute not in self.model_fields_set:
                key = str(Gate.model_fields[attribute].alias)
                raise missing(key, f"The default suits an air jet, not a {self.kind}.")
        for attribute in ("first_nozzle_mm", "last_nozzle_mm") if self.is_bank else ():
            if attribute not in self.model_fields_set:
                raise missing(key_of(attribute), "Give a guess, and `sortd calibrate` measures it.")
        if self.is_bank and not self.pitch_mm:
            raise Mistake("is where the first is", "measure both again", ("last_nozzle",))
        return self
