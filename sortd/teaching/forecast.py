"""How well a recipe will sort, as far as its held-out photos can tell."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sortd.recipes.models import Model
from sortd.recipes.sorters import make_plan
from sortd.settings.recipe import Recipe
from sortd.settings.section import DEFAULT_LANE
from sortd.teaching.scorecard import Scorecard, mark
from sortd.vision.decide.lanes import LanePlan, ScoredPhotos
from sortd.vision.decide.thresholds import Standing, Threshold, error_bound

_LOOSER_LIMITS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
_LITTLE_SORTED = 0.5


@dataclass(frozen=True)
class LaneForecast:
    lane: str
    classes: list[str]
    share: float | None
    purity: float | None
    max_error: float | None
    standing: Standing | None


@dataclass(frozen=True)
class Forecast:
    """A share is None where no photo could be held out to measure it."""

    pass_name: str | None
    tested: int
    unusable: int  # other photos, with no whole piece, which count as rejected and as not right
    accuracy: float | None
    accepted: float | None
    accepted_error: float | None
    max_error: float
    standing: Standing
    proven: bool
    more_photos: int | None  # about how many would prove the limit
    lanes: list[LaneForecast]
    advice: list[str]


def forecast_of(recipe: Recipe, model: Model, pass_name: str | None = None) -> Forecast:
    header, held_out = model.header, ScoredPhotos(**model.held_out)
    plan = make_plan(recipe, model, pass_name)
    card = Scorecard(mark(plan, held_out), header.unusable_photos)
    untested = [name for label, name in enumerate(plan.classes) if label not in held_out.labels]
    limits = _limits(plan)
    standing = max(
        (threshold.standing for threshold in limits),
        key=list(Standing).index,
        default=Standing.UNPROVEN,
    )
    if standing is Standing.PROVEN and (untested or recipe.borderline == "nearest"):
        standing = Standing.UNPROVEN
    wanted = {limit: _more_photos(limit, len(held_out), len(plan.classes)) for limit in limits}
    advice = [
        _on_limit(limit, f" for {_few(lanes)}" if len(limits) > 1 else "", wanted[limit])
        for limit, lanes in limits.items()
    ]
    if recipe.borderline == "nearest":
        advice.append("Borderline pieces go to the nearest class, so max_error is not enforced.")
    if untested and len(held_out):
        advice.append(f"With one piece to learn from, these went untested: {_few(untested)}.")
    if plan.needs_size and plan.mm_per_pixel is None:
        advice.append("These figures ignore size. Teach with --line to give the photos' scale.")
    if card.accepted is not None and card.accepted < _LITTLE_SORTED:
        advice += _on_a_looser_limit(recipe, model, pass_name)
    return Forecast(
        pass_name,
        len(held_out),
        card.unusable,
        card.accuracy,
        card.accepted,
        card.accepted_error,
        recipe.max_error,
        standing,
        standing is Standing.PROVEN,
        max(filter(None, wanted.values()), default=None),
        [_lane_forecast(recipe, plan, card, lane, pass_name) for lane in plan.lanes],
        advice,
    )


def _limits(plan: LanePlan) -> dict[Threshold, list[str]]:
    """Each threshold with its lanes. The default lane takes every rejection, so has no promise."""
    limits: dict[Threshold, list[str]] = {}
    for lane, threshold in plan.thresholds.items():
        if lane:
            limits.setdefault(threshold, []).append(lane)
    return limits


def _lane_forecast(
    recipe: Recipe, plan: LanePlan, card: Scorecard, lane: str | None, pass_name: str | None
) -> LaneForecast:
    routes = recipe.routes(plan.classes, pass_name)
    classes = [name for name, route in routes.items() if any(b.gate == lane for b in route)]
    _, share, purity = card.of_lane(lane)
    forecast = LaneForecast(lane or DEFAULT_LANE, classes, share, purity, None, None)
    if threshold := plan.thresholds.get(lane):
        return replace(forecast, max_error=threshold.limit, standing=threshold.standing)
    return forecast


def _more_photos(threshold: Threshold, tested: int, classes: int) -> int | None:
    """How many more would prove the limit, if they did as well as those so far."""
    if threshold.standing is not Standing.UNPROVEN:
        return None
    rate = threshold.errors / threshold.samples if threshold.samples else 0.0
    samples = np.unique(np.geomspace(1, 1e5, 3000).round())
    enough = samples[error_bound(rate * samples, samples) <= threshold.limit]
    if not len(enough):
        return None
    if not threshold.samples:
        return None if tested else max(int(enough[0]) - classes, classes)
    return max(1, math.ceil(tested * (enough[0] / threshold.samples - 1)))


def _on_limit(threshold: Threshold, for_lanes: str, more_photos: int | None) -> str:
    limit = f"The limit of {threshold.limit * 100:g}%{for_lanes}"
    if threshold.standing is Standing.PROVEN:
        return f"{limit} is proven, with 95% confidence."
    if threshold.standing is Standing.OUT_OF_REACH:
        return (
            f"{limit} is out of reach: even the surest verdicts err too often, so NO PIECE WILL BE "
            "SORTED under it. Look for mislabelled photos with `sortd evaluate --report`, give "
            "classes that are confused one lane, or double the photos."
        )
    if threshold.samples >= 1:
        backed = error_bound(threshold.errors, threshold.samples)
        evidence = f"these photos back only {backed:.1%}"
    else:
        evidence = "there are too few photos to test it"
    remedy = f"About {more_photos:,} more would prove it" if more_photos else "Add more photos"
    return (
        f"{limit} is unproven: {evidence}. {remedy}. Until then, pieces that lie between two "
        "lanes, or far from all that was taught, ride on."
    )


def _on_a_looser_limit(recipe: Recipe, model: Model, pass_name: str | None) -> list[str]:
    for limit in (limit for limit in _LOOSER_LIMITS if limit > recipe.max_error):
        plan = make_plan(recipe.model_copy(update={"max_error": limit}), model, pass_name)
        card = Scorecard(mark(plan, ScoredPhotos(**model.held_out)), model.header.unusable_photos)
        if card.accepted and card.accepted >= _LITTLE_SORTED:
            return [f'With "max_error: {limit:.0%}", {card.accepted:.0%} would be sorted.']
    return []


def _few(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 4 else [*names[:3], f"and {len(names) - 3} more"])
