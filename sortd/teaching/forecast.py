"""How well a recipe will sort, as far as its held-out photos can tell."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sortd.recipes.models import Model
from sortd.recipes.sorters import make_plan
from sortd.settings.recipe import Recipe
from sortd.settings.section import DEFAULT_LANE
from sortd.teaching.scorecard import Scorecard, in_mix
from sortd.vision.decide.lanes import LanePlan, ScoredPhotos
from sortd.vision.decide.thresholds import RISK, Standing, Threshold, error_bound, start_count

_LOOSER_LIMITS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
_LITTLE_SORTED = 0.5
FEWEST_PIECES = 10  # held out, for anything to be claimed of a class or a lane


@dataclass(frozen=True)
class LaneForecast:
    lane: str
    classes: list[str]
    share: float | None
    purity: float | None
    max_error: float | None
    standing: Standing | None


@dataclass(frozen=True)
class ClassForecast:
    name: str
    pieces: int  # separate ones, that were held out
    caught: float | None = None  # the share that reaches its own lane
    rejected: float | None = None
    astray: dict[str, float] | None = None  # by the lane that it reaches instead


@dataclass(frozen=True)
class Forecast:
    """A share is None where too few photos could be held out to measure it."""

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
    by_class: list[ClassForecast]
    advice: list[str]


def forecast_of(
    recipe: Recipe, model: Model, pass_name: str | None = None, mix: dict[str, float] | None = None
) -> Forecast:
    """`mix` is what the line is fed. The thresholds stay those that the recipe itself gives."""
    held_out, plan = ScoredPhotos(**model.held_out).fair(), make_plan(recipe, model, pass_name)
    fed = make_plan(recipe.model_copy(update={"mix": mix}), model, pass_name) if mix else plan
    card = _scorecard(plan, model, fed)
    by_class = [_class_forecast(name, plan, held_out, card) for name in plan.classes]
    lanes = [_lane_forecast(recipe, plan, card, lane, pass_name) for lane in plan.lanes]
    pieces = {each.name: each.pieces for each in by_class}
    # With a lane's pieces all but untested, nobody knows how many of them reach the other bins.
    has_no_defects = len(plan.classes) == 1
    is_blind = has_no_defects or any(
        sum(map(pieces.__getitem__, lane.classes)) < FEWEST_PIECES for lane in lanes
    )
    is_untested = has_no_defects or 0 in pieces.values()
    is_lax = _is_too_lax(plan, fed)
    is_doubtful = model.header.repeats_guessed or recipe.checked_strangeness > 1 or is_lax
    may_prove = not (is_blind or is_untested or is_doubtful)

    limits = {} if has_no_defects else _limits(plan)
    standings = [_standing(threshold.standing, may_prove) for threshold in limits]
    standing = max(standings, key=list(Standing).index, default=Standing.UNPROVEN)
    if standing is Standing.PROVEN and recipe.borderline == "nearest":
        standing = Standing.UNPROVEN
    lanes = [
        replace(
            lane,
            purity=None if is_blind else lane.purity,
            standing=lane.standing and _standing(lane.standing, may_prove),
        )
        for lane in lanes
    ]
    wanted = {limit: _more_photos(limit, len(held_out), len(plan.classes)) for limit in limits}
    advice = [
        _on_limit(limit, f" for {_few(gates)}" if len(limits) > 1 else "", wanted[limit], may_prove)
        for limit, gates in limits.items()
    ]
    advice += _caveats(recipe, model, plan, by_class)
    if is_lax:
        advice.append("The limit was proven for another mix. Put the measured one in the recipe.")
    if card.accepted is not None and card.accepted < _LITTLE_SORTED:
        advice += _on_a_looser_limit(recipe, model, pass_name)
    return Forecast(
        pass_name=pass_name,
        tested=len(held_out),
        unusable=card.unusable,
        accuracy=card.accuracy,
        accepted=card.accepted,
        accepted_error=None if is_untested else card.accepted_error,
        max_error=recipe.max_error,
        standing=standing,
        proven=standing is Standing.PROVEN,
        more_photos=max(filter(None, wanted.values()), default=None),
        lanes=lanes,
        by_class=by_class,
        advice=advice,
    )


def _scorecard(plan: LanePlan, model: Model, fed: LanePlan | None = None) -> Scorecard:
    marks = in_mix(plan, ScoredPhotos(**model.held_out).fair(), (fed or plan).mix_weights)
    return Scorecard(marks, model.header.unusable_photos)


def _is_too_lax(plan: LanePlan, fed: LanePlan) -> bool:
    """Whether a gate's proven threshold would not be proven for the mix that `fed` is made for."""
    pairs = ((plan.thresholds[lane], fed.thresholds[lane]) for lane in plan.thresholds if lane)
    return any(
        used.standing is Standing.PROVEN
        and (needed.standing is not Standing.PROVEN or needed.confidence > used.confidence)
        for used, needed in pairs
    )


def _standing(standing: Standing, may_prove: bool) -> Standing:
    return Standing.UNPROVEN if standing is Standing.PROVEN and not may_prove else standing


def _class_forecast(
    name: str, plan: LanePlan, held_out: ScoredPhotos, card: Scorecard
) -> ClassForecast:
    pieces = len(np.unique(held_out.groups[held_out.labels == plan.classes.index(name)]))
    result = card.of_class(name) if pieces >= FEWEST_PIECES else None
    return ClassForecast(name, pieces, **(result._asdict() if result else {}))


def _caveats(
    recipe: Recipe, model: Model, plan: LanePlan, by_class: list[ClassForecast]
) -> list[str]:
    caveats = _on_the_good_class(recipe, model)
    scarce = [each.name for each in by_class if each.caught is None]
    if scarce and any(each.pieces for each in by_class):
        caveats.append(
            f"Nothing is claimed for {_few(scarce)}: it takes {FEWEST_PIECES} separate pieces of "
            "a class to test where it goes."
        )
    if model.header.repeats_guessed:
        caveats.append(
            "Many photos seem to show the same piece as another. Such photos were tested together, "
            "by a guess, so nothing is proven. Keep one photo a piece, or say in groups.csv which "
            "belong together."
        )
    if chosen := int((~ScoredPhotos(**model.held_out).is_fair).sum()):
        caveats.append(
            f"{chosen:,} photos were named in groups or picked by sortd, so they test nothing. "
            "Only pieces that are drawn at random and confirmed one by one count towards a proof."
        )
    if recipe.checked_strangeness > 1:
        caveats.append(
            "These figures are of the pictures that were taught, and the line's have changed "
            "since. Teach again from new ones to renew them."
        )
    if recipe.borderline == "nearest":
        caveats.append("Borderline pieces go to the nearest class, so max_error is not enforced.")
    if plan.needs_size and plan.mm_per_pixel is None:
        caveats.append("These figures ignore size. Teach with a line file to give the scale.")
    return caveats


def _on_the_good_class(recipe: Recipe, model: Model) -> list[str]:
    header, loss = model.header, f"{recipe.max_loss * 100:g}%"
    if header.good is None:
        unused = 'max_loss has no effect until "good" names the class to keep.'
        return [unused] if "max_loss" in recipe.model_fields_set else []
    advice = [f'Whatever differs from "{header.good}" is rejected']
    if len(model.teaching["folds"]) * recipe.max_loss >= 1:
        advice[0] += f", which costs about {loss} of it (max_loss)."
    else:
        advice[0] += f". There are too few photos to hold the cost to {loss} of it (max_loss)."
    if len(header.classes) == 1:
        advice.append(
            "No defect was taught, so nothing says how many are caught. Evaluate the "
            "recipe on photos of some to measure that."
        )
    return advice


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
    risks = RISK / start_count(samples, threshold.limit)
    enough = samples[error_bound(rate * samples, samples, risks) <= threshold.limit]
    if not len(enough) or enough[0] <= threshold.samples:
        return None
    if not threshold.samples:
        return None if tested else max(int(enough[0]) - classes, classes)
    return max(1, math.ceil(tested * (enough[0] / threshold.samples - 1)))


def _on_limit(
    threshold: Threshold, for_lanes: str, more_photos: int | None, may_prove: bool
) -> str:
    limit = f"The limit of {threshold.limit * 100:g}%{for_lanes}"
    if threshold.standing is Standing.PROVEN and not may_prove:
        return f"{limit} is unproven, though the photos that could be tested meet it."
    if threshold.standing is Standing.PROVEN:
        return f"{limit} is proven, with 95% confidence."
    if threshold.standing is Standing.OUT_OF_REACH:
        return (
            f"{limit} is out of reach: even the surest verdicts err too often, so NO PIECE WILL BE "
            "SORTED under it. Look for mislabelled photos, give "
            "classes that are confused one lane, or double the photos."
        )
    risk = RISK / start_count(threshold.samples, threshold.limit)
    backed = error_bound(threshold.errors, threshold.samples, risk)
    if threshold.samples < 1:
        evidence = "there are too few photos to test it"
    elif backed > threshold.limit:
        evidence = f"these photos back only {backed:.1%}"
    else:
        evidence = "these photos meet it, but too narrowly to rule out luck"
    remedy = f"About {more_photos:,} more would prove it" if more_photos else "Add more photos"
    return (
        f"{limit} is unproven: {evidence}. {remedy}. Until then, pieces that lie between two "
        "lanes, or far from all that was taught, ride on."
    )


def _on_a_looser_limit(recipe: Recipe, model: Model, pass_name: str | None) -> list[str]:
    for limit in (limit for limit in _LOOSER_LIMITS if limit > recipe.max_error):
        plan = make_plan(recipe.model_copy(update={"max_error": limit}), model, pass_name)
        card = _scorecard(plan, model)
        if card.accepted and card.accepted >= _LITTLE_SORTED:
            return [f'With "max_error: {limit:.0%}", {card.accepted:.0%} would be sorted.']
    return []


def _few(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 4 else [*names[:3], f"and {len(names) - 3} more"])
