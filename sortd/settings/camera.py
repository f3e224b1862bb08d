"""The camera's section of the line file, and the part of it that a recipe may override."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, model_validator

from sortd.settings.mistakes import Mistake
from sortd.settings.section import FilePath, Name, Section, distinct_names, setting
from sortd.settings.units import (
    TIME,
    Count,
    Gain,
    Number,
    PositiveCount,
    PositiveLength,
    PositiveNumber,
    PositiveTime,
    Time,
)

BLOCK_LINES = 128  # of a line-scan camera, unless the region says otherwise
TRIGGER_DELAYS_S = {"hardware": 50e-6, "software": 20e-3}


class Region(Section):
    x: Count = setting("The left edge, in pixels.", 0)
    y: Count = setting("The top edge, in pixels.", 0)
    width: PositiveCount = setting("In pixels.")
    height: PositiveCount = setting("In pixels.")


class WhiteBalance(Section):
    red: PositiveNumber = setting("The red channel's ratio.", 1.0)
    green: PositiveNumber = setting("The green channel's ratio.", 1.0)
    blue: PositiveNumber = setting("The blue channel's ratio.", 1.0)


class CameraSettings(Section):
    """What is left out stays as the line file, or else the camera, has it."""

    pixel_format: Name | None = setting("As GenICam names it, such as BayerRG8 or RGB8.", None)
    exposure_s: PositiveTime | None = setting("The exposure time.", None)
    gain_db: Gain | None = setting("The sensor's gain.", None)
    white_balance: WhiteBalance | None = setting("Fixed ratios for the three channels.", None)
    region: Region | None = setting("The part of the sensor to read. Keep it centred.", None)

    def overrides(self) -> dict[str, Any]:
        """The settings that were given, by attribute, as `model_copy(update=...)` takes them."""
        values = {name: getattr(self, name) for name in CameraSettings.model_fields}
        return {name: value for name, value in values.items() if value is not None}


class CameraLimits(Section):
    max_exposure_s: PositiveTime | None = setting("The longest that a recipe may set.", None)
    max_gain_db: Gain | None = setting("The most that a recipe may set.", None)


def _three_by_four(rows: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
    if [len(row) for row in rows] != [4, 4, 4]:
        raise Mistake("must be 3 rows of 4 numbers", "`sortd calibrate colour` writes it")
    return rows


ColourMatrix = Annotated[tuple[tuple[Number, ...], ...], AfterValidator(_three_by_four)]


class LineCamera(CameraSettings):
    producer: FilePath | None = setting(
        "The vendor's GenTL producer, a .cti file. Else those in GENICAM_GENTL64_PATH.", None
    )
    serial: Name | None = setting("Needed if there are several cameras.", None)
    trigger: Literal["hardware", "software"] = setting(
        "By the controller's pulse, or by sortd.", "hardware"
    )
    sensor: Literal["area", "line"] = setting(
        "A line-scan camera is clocked by the encoder.", "area"
    )
    trigger_line: Name = setting(
        "The pulse's input. The default gives way to the first input that exists.",
        "Line1",
    )
    trigger_delay_s: Time = setting(
        "The most time from pulse to exposure. "
        f"A software trigger defaults to {TIME.show(TRIGGER_DELAYS_S['software'])}.",
        TRIGGER_DELAYS_S["hardware"],
    )
    stamp_delay_s: Time = setting(
        "How late a frame is stamped, beyond the exposure.",
        0.0,
    )
    distance_mm: PositiveLength = setting("To the centre of the view.")
    travel: Literal["x", "y", "right", "left", "down", "up"] = setting(
        "Which way pieces move in the picture. Given only x or y, sortd learns which way.", "x"
    )
    mm_per_pixel: PositiveNumber = setting("How much belt one pixel covers.")
    transfer_time_s: Time = setting("From the end of the exposure to the frame's arrival.", 3e-3)
    limits: CameraLimits = setting("How far a recipe may change the camera.", {})
    nodes: Annotated[dict[Name, str | bool | int | float], distinct_names(str.strip)] = setting(
        "Other GenICam nodes, written in this order.", {}
    )
    flat_field: FilePath | None = setting("A picture of the empty belt, to even the light.", None)
    reference_patch: Region | None = setting(
        "A grey patch to follow the light by. Else the belt.", None
    )
    colour_matrix: ColourMatrix | None = setting("From RGB in [0, 1] to Lab: 3 rows of 4.", None)

    @property
    def axis(self) -> Literal["x", "y"]:
        """The picture's axis that runs along the belt."""
        return "x" if self.travel in ("x", "right", "left") else "y"

    @property
    def direction(self) -> int | None:
        """1 if pieces move towards higher pixel numbers, -1 if towards lower; None if not given."""
        return {"right": 1, "down": 1, "left": -1, "up": -1}.get(self.travel)

    def along_mm(self, width_px: int, height_px: int) -> float:
        """The length of such a picture along the belt."""
        return (width_px if self.axis == "x" else height_px) * self.mm_per_pixel

    @model_validator(mode="after")
    def _allow_for_a_software_trigger(self) -> Self:
        self._default("trigger_delay_s", TRIGGER_DELAYS_S[self.trigger])
        return self
