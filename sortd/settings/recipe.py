"""A recipe: the product, its photos, which class goes to which lane, and the error limit."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from sortd.model.errors import InputError
from sortd.settings.camera import CameraSettings
from sortd.settings.mistakes import Keys, Mistake, folded, suggest
from sortd.settings.section import (
    DEFAULT_LANE,
    FilePath,
    GateName,
    Name,
    Section,
    SettingsFile,
    distinct_names,
    setting,
)
from sortd.settings.slabs import Grade, StatedTone
from sortd.settings.units import (
    NUMBER,
    SHARE,
    WHOLE_NUMBER,
    Number,
    PositiveLength,
    PositiveTime,
    within,
)
from sortd.vision.methods.catalogue import method_names

OTHERS = "others"

Product = Literal["nugget", "slab"]
ErrorLimit = Annotated[float, SHARE, within(SHARE, 0, 1, above=True)]
Portion = Annotated[float, SHARE, within(SHARE, 0, 1)]
_MIX_ROUNDING = 0.02


class Band(Section):
    """The pieces of a class that are no larger than a size, and not in an earlier band."""

    up_to_mm: PositiveLength | None = setting("Left out in the last band.", None)
    lane: GateName = setting(f"A gate's name, or {DEFAULT_LANE}.")

    @property
    def gate(self) -> str | None:
        return None if self.lane == DEFAULT_LANE else self.lane


def _as_bands(typed: Any) -> Any:
    return [{"lane": typed}] if isinstance(typed, str) else typed


def _covers_every_size(bands: tuple[Band, ...]) -> tuple[Band, ...]:
    limits_mm = [band.up_to_mm for band in bands[:-1] if band.up_to_mm]
    if not bands or bands[-1].up_to_mm or len(limits_mm) < len(bands) - 1:
        raise Mistake(
            'every band but the last needs "up_to", and the last takes the rest',
            f"write it like [{{up_to: 8 mm, lane: lane_1}}, {{lane: {DEFAULT_LANE}}}]",
        )
    if any(smaller >= larger for smaller, larger in pairwise(limits_mm)):
        raise Mistake("the sizes do not rise", "list the bands from the smallest to the largest")
    return bands


# Where a class goes. A plain lane name is a single band with no limit.
Route = Annotated[
    tuple[Band, ...],
    BeforeValidator(_as_bands, json_schema_input_type=str | list[Band]),
    AfterValidator(_covers_every_size),
]
LaneMap = Annotated[dict[Name, Route], distinct_names(folded)]


def gate_for(route: Sequence[Band], size_mm: float) -> str | None:
    """None is the default lane."""
    return next(band for band in route if band.up_to_mm is None or size_mm <= band.up_to_mm).gate


class SizeLimits(Section):
    min_mm: PositiveLength | None = setting("Smaller pieces are rejected.", None)
    max_mm: PositiveLength | None = setting("Larger pieces are rejected.", None)

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.min_mm and self.max_mm and self.min_mm >= self.max_mm:
            raise Mistake("min is not below max, so every piece would be rejected", "swap them")
        return self


class Recipe(SettingsFile):
    product: Product = setting("nugget for small loose pieces, slab for boards and tiles.")
    method: Annotated[Name, AfterValidator(folded)] = setting(
        "auto; for nuggets also rings; for slabs also SPACE-DESCRIPTOR, such as rgb-mean.",
        "auto",
        examples=sorted({*method_names("nugget"), *method_names("slab")}),
    )
    photos: FilePath | None = setting("The folder to teach from: a sub-folder a class.", None)
    mm_per_pixel: Annotated[float, NUMBER, within(NUMBER, 0.001, 10)] | None = setting(
        "The photos' scale, where no line file gives it.", None
    )
    max_error: ErrorLimit = setting("The share of sorted pieces that may be wrong.", 0.05)
    good: Name | None = setting("The class to keep: whatever differs from it is rejected.", None)
    max_loss: ErrorLimit = setting("The share of the good class that this may cost.", 0.05)
    number: Annotated[int, WHOLE_NUMBER, within(WHOLE_NUMBER, 1, 0xFFFF)] | None = setting(
        "The number by which the PLC asks for this recipe.", None
    )
    lanes: LaneMap = setting(
        f"For each class: a gate, {DEFAULT_LANE}, or a list of bands by size. "
        f'"{OTHERS}" stands for every class not listed.',
        {},
    )
    rejects: GateName = setting(
        "Where doubtful, foreign and crowded pieces go. Name a gate to keep the end of the belt.",
        DEFAULT_LANE,
    )
    lane_errors: Annotated[dict[GateName, ErrorLimit], distinct_names(folded)] = setting(
        "A lane's own max_error, by gate.", {}
    )
    passes: Annotated[dict[Name, LaneMap], distinct_names(folded)] = setting(
        "Named lane maps over the same model, for sorting in several runs.", {}
    )
    size: SizeLimits = setting("Limits on a piece's size.", {})
    grades: Annotated[dict[Name, Grade], distinct_names(folded)] = setting(
        "For slabs, from the best: each gets the first whose rules it keeps, or is rejected.", {}
    )
    tones: Annotated[dict[Name, StatedTone], distinct_names(folded)] = setting(
        "For slabs, by class: a colour that takes the place of its photos'.", {}
    )
    borderline: Literal["reject", "nearest"] = setting(
        "Whether a piece between two classes rides on, or goes to the nearer.", "reject"
    )
    favour: Annotated[dict[Name, Number], distinct_names(folded)] = setting(
        "By class: above 0 it wins more borderline pieces, below 0 fewer.", {}
    )
    mix: Annotated[dict[Name, Portion], distinct_names(folded)] = setting(
        "By class: its share of the real feed. The others share the rest as their photos do.", {}
    )
    checked_strangeness: Annotated[float, NUMBER, within(NUMBER, 1, 1000)] = setting(
        "Written when a sample of changed pictures passes. Teaching removes it.", 1.0
    )
    camera: CameraSettings = setting("Camera settings that replace the line file's.", {})
    strokes_s: Annotated[dict[GateName, PositiveTime], distinct_names(folded)] = setting(
        "Strokes that replace the line file's, by gate.", {}
    )

    @model_validator(mode="after")
    def _method_suits_the_product(self) -> Self:
        if self.method not in (known := method_names(self.product)):
            cause = f'there is no method "{self.method}" for a {self.product}'
            raise Mistake(cause, suggest(self.method, known), ("method",))
        return self

    @property
    def reject_gate(self) -> str | None:
        return None if self.rejects == DEFAULT_LANE else self.rejects

    @model_validator(mode="after")
    def _only_slabs_have_grades_and_tones(self) -> Self:
        for key in ("grades", "tones"):
            if getattr(self, key) and self.product != "slab":
                raise Mistake(f"only slabs have {key}", f'delete "{key}"', (key,))
        return self

    def lane_maps(self) -> dict[Keys, LaneMap]:
        """`lanes` and every pass, each under the keys that lead to it in the file."""
        maps: dict[Keys, LaneMap] = (
            {("lanes",): self.lanes} if self.lanes or not self.passes else {}
        )
        return maps | {("passes", name): lanes for name, lanes in self.passes.items()}

    def lane_map_keys(self, pass_name: str | None = None) -> Keys:
        """With no pass named, `lanes` is used; in a recipe that has only passes, the first."""
        if pass_name is None:
            return next(iter(self.lane_maps()))
        for name in self.passes:
            if folded(name) == folded(pass_name):
                return ("passes", name)
        remedy = suggest(pass_name, self.passes, "its passes are") if self.passes else "it has none"
        raise self.source.error(("passes",), f'this recipe has no pass "{pass_name}"', remedy)

    def routes(self, classes: Sequence[str], pass_name: str | None = None) -> dict[str, Route]:
        """Where each of the model's classes goes. Raises InputError unless they all have a lane."""
        keys = self.lane_map_keys(pass_name)
        lanes = dict(self.lane_maps()[keys])
        others = None
        if OTHERS not in map(folded, classes):
            others = next((lanes.pop(name) for name in list(lanes) if folded(name) == OTHERS), None)
        listed = {self._class(name, classes, keys): route for name, route in lanes.items()}
        routes = {}
        for name in classes:
            if (route := listed.get(name, others)) is None:
                raise self.source.error(
                    keys,
                    f'the class "{name}" has no lane',
                    f'add "{name}: GATE", or "{OTHERS}: {DEFAULT_LANE}" to let the rest ride on',
                )
            routes[name] = route
        return routes

    def favours(self, classes: Sequence[str]) -> dict[str, float]:
        """`favour`, under the model's own spelling of each class."""
        return {self._class(name, classes, ("favour",)): by for name, by in self.favour.items()}

    def stated_tones(self, classes: Sequence[str]) -> dict[str, StatedTone]:
        """`tones`, under the model's own spelling of each class."""
        return {self._class(name, classes, ("tones",)): tone for name, tone in self.tones.items()}

    def in_grade(self, grade: str, classes: Sequence[str], pass_name: str | None = None) -> Self:
        """The recipe as it is for slabs of one grade, in one pass."""
        own = {
            self._class(name, classes, ("grades", grade, "lanes")): (Band(lane=lane),)
            for name, lane in self.grades[grade].lanes.items()
        }
        lanes = self.routes(classes, pass_name) | own
        return self.model_copy(update={"lanes": lanes, "passes": {}})

    def good_class(self, classes: Sequence[str]) -> str | None:
        """`good`, in the model's own spelling."""
        if self.good is None:
            return None
        if found := [name for name in classes if folded(name) == folded(self.good)]:
            return found[0]
        remedy = suggest(self.good, classes, "the classes are")
        raise self.source.error(("good",), f'there is no class "{self.good}"', remedy)

    def shares(self, classes: Sequence[str]) -> dict[str, float]:
        """`mix`, under the model's own spelling of each class."""
        shares = {self._class(name, classes, ("mix",)): share for name, share in self.mix.items()}
        total, is_whole = sum(shares.values()), len(shares) == len(classes)
        if total > 1 + _MIX_ROUNDING or (is_whole and total < 1 - _MIX_ROUNDING):
            cause = f"the shares add up to {SHARE.show(total)}"
            raise self.source.error(("mix",), cause, "make them add up to 100%")
        return shares

    def _class(self, typed: str, classes: Sequence[str], keys: Keys) -> str:
        for name in classes:
            if folded(name) == folded(typed):
                return name
        raise self._unknown_class(typed, classes, keys)

    def _unknown_class(self, typed: str, classes: Sequence[str], keys: Keys) -> InputError:
        return self.source.error(
            (*keys, typed),
            f'no class "{typed}" has been taught',
            f"{suggest(typed, classes, 'the classes are')} (a new class needs `sortd teach`)",
        )
