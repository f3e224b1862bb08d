"""The rows that `History` returns, described for OpenAPI. Times are seconds since 1970."""

from typing import Literal

from pydantic import Field

from sortd.model.reasons import Reason
from sortd.model.records import Outcome
from sortd.records.answers import Described
from sortd.records.totals import Totals


class PieceRow(Described):
    id: int
    time: float
    batch: int
    boot: int
    sequence: int
    frame_id: int | None
    timestamp_ns: int | None
    length_mm: float | None
    confidence: float | None
    vision_ms: float | None
    latency_ms: float | None
    recipe_version: str | None
    state: str
    class_name: str | None = Field(alias="class")
    best: str | None
    earned_lane: str | None
    lane: str | None
    outcome: Outcome
    reason: Reason | None
    confirmed: bool
    escaped: bool
    pieces: int
    offset_mm: float
    x: float | None
    y: float | None
    across_mm: float | None = Field(description="On a wide belt, from the picture's middle.")
    read_from_y: int | None = Field(
        description="On a line-scan wide belt, the first of the unbroken lines that vision read."
    )
    read_to_y: int | None = Field(description="Their end, if a gap came before the verdict.")
    grade: str | None = Field(description="This and the rest are null unless it is a slab.")
    seen_whole: bool | None
    lab_l: float | None
    lab_a: float | None
    lab_b: float | None
    seen_length_mm: float | None
    width_mm: float | None
    defects: int | None
    rule: str | None


class GapRow(Described):
    id: int
    time: float
    batch: int
    after_piece: int
    pieces: int | None
    cause: str
    duration_s: float | None


class AlarmRow(Described):
    id: int
    time: float
    batch: int
    name: str
    event: Literal["raised", "acknowledged", "cleared"]
    detail: str


class ChangeRow(Described):
    id: int
    time: float
    who: str
    what: str
    summary: str | None = Field(description="In plain words, where `what` is a request.")


class EventRow(Described):
    time: float
    kind: Literal["alarm", "change", "gap", "state"]
    who: str
    code: str = Field(description="An alarm, a state, a gap's cause, or a change in words.")
    event: str
    detail: str = Field(description="Of a gap, how many pieces, if that is known.")


class VersionRow(Described):
    version: str
    recipe: str
    pass_name: str | None = Field(alias="pass")
    last_used: float


class BatchSpan(Described):
    id: int
    name: str | None
    started: float
    ended: float | None
    first_piece: int
    last_piece: int | None


class BatchRow(BatchSpan):
    pieces: int


class VersionUse(Described):
    recipe: str
    pass_name: str | None = Field(alias="pass")
    version: str
    pieces: int


class PassTotals(Described):
    recipe: str
    pass_name: str | None = Field(alias="pass")
    totals: Totals


class MeanColour(Described):
    slabs: int
    lab: tuple[float, float, float]
    colour: str = Field(description="In sRGB, as #rrggbb.")


class EarlierColour(MeanColour):
    batch: int
    name: str | None
    delta_e: float


class ToneColour(MeanColour):
    recipe: str
    class_name: str = Field(alias="class")
    earlier: EarlierColour | None = Field(description="In the last batch before that had any.")


class AlarmCount(Described):
    name: str
    times: int


class BatchReport(BatchSpan):
    line: str
    has_pieces: bool = Field(description="False once they have made room for newer ones.")
    totals: Totals
    passes: list[PassTotals] = Field(description="Of the pieces that each recipe and pass judged.")
    tones: list[ToneColour]
    recipes: list[VersionUse]
    alarms: list[AlarmCount]
    gaps: list[GapRow]
