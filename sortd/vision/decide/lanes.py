"""From a piece's class scores to its lane, or to the reason why it has none."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple, Self

import numpy as np

from sortd.model.reasons import REASONS, Reason
from sortd.settings.recipe import Recipe, gate_for
from sortd.vision.decide.changed_pictures import UsualStrangeness
from sortd.vision.decide.good_limit import GoodLimit
from sortd.vision.decide.thresholds import Threshold, find_threshold, foreign_limit
from sortd.vision.imaging.compiled import Array, compiled

_MOST_FAVOUR = 50.0


class Scored(NamedTuple):
    """What a model makes of a piece. No recipe has had a say yet."""

    scores: Array
    strangeness: float
    two_toned: bool
    size_mm: float | None
    flaw: Reason | None = None  # of a slab that has been graded


@dataclass(frozen=True)
class ScoredPhotos:
    """Labelled photos, a row each, scored by a model that was not taught on them."""

    photos: Array
    labels: Array
    groups: Array
    scores: Array
    strangeness: Array
    two_toned: Array
    size_px: Array
    flaws: Array = field(default_factory=lambda: np.empty(0, str))  # a reason's code, or ""
    # False for a photo that was chosen for its looks, and so is no evidence of how the feed sorts.
    is_fair: Array = field(default_factory=lambda: np.empty(0, bool))

    def __post_init__(self) -> None:
        if not len(self.flaws):
            object.__setattr__(self, "flaws", np.full(len(self), ""))
        if not len(self.is_fair):
            object.__setattr__(self, "is_fair", np.ones(len(self), bool))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(*(getattr(self, each.name)[rows] for each in fields(self)))

    def fair(self) -> Self:
        return self[self.is_fair]

    def each(self, mm_per_pixel: float | None) -> Iterator[Scored]:
        columns = self.strangeness.tolist(), self.two_toned.tolist(), self.size_px.tolist()
        flaws = map(REASONS.get, self.flaws.tolist())
        for scores, flaw, strangeness, two_toned, size_px in zip(
            self.scores, flaws, *columns, strict=True
        ):
            size_mm = mm_per_pixel and size_px * mm_per_pixel
            yield Scored(scores, strangeness, two_toned, size_mm, flaw)


class Decision(NamedTuple):
    class_name: str | None  # None if rejected
    best: str
    likeliest_lane: str | None  # None for the default lane
    confidence: float  # in that lane: the scores of the classes that share it, added up
    reason: Reason | None
    unlikeness: float = 0.0  # see `UsualStrangeness`

    @property
    def lane(self) -> str | None:
        return None if self.reason else self.likeliest_lane


class LanePlan:
    """One pass of a recipe, with the thresholds that its error limits call for."""

    def __init__(
        self,
        recipe: Recipe,
        classes: Sequence[str],
        held_out: ScoredPhotos,
        mm_per_pixel: float | None = None,
        pass_name: str | None = None,
        good_class: str | None = None,
    ) -> None:
        self.classes = list(classes)
        self.mm_per_pixel = mm_per_pixel
        routes = list(recipe.routes(classes, pass_name).values())
        self.lanes = list(dict.fromkeys(band.gate for route in routes for band in route))
        self._edges_mm = sorted({b.up_to_mm for route in routes for b in route if b.up_to_mm})
        # By band of size and class. The bands are cut wherever any class changes lane.
        self._lane_of = np.array(
            [
                [self.lanes.index(gate_for(route, size_mm)) for route in routes]
                for size_mm in (*self._edges_mm, np.inf)
            ]
        )
        favours = recipe.favours(classes)
        shifts = np.array([favours.get(name, 0.0) for name in classes])
        self._weights = np.exp(shifts.clip(-_MOST_FAVOUR, _MOST_FAVOUR))
        self._min_mm, self._max_mm = recipe.size.min_mm or 0.0, recipe.size.max_mm or np.inf
        self.needs_size = bool(self._edges_mm or recipe.size.min_mm or recipe.size.max_mm)
        self.foreign_limit = foreign_limit(held_out.strangeness, len(classes))
        self._good_limit = None
        if good_class:
            columns = held_out.labels, held_out.scores, held_out.strangeness
            self._good_limit = GoodLimit(classes.index(good_class), *columns, recipe.max_loss)
        self.usual = UsualStrangeness(
            held_out.scores, held_out.strangeness, recipe.checked_strangeness
        )
        fair = held_out.fair()
        self.mix_weights = mix_weights(recipe.shares(classes), classes, fair.labels)
        self.thresholds = self._thresholds(recipe, fair)
        self._least_confidence = [
            self.thresholds[lane].confidence if lane in self.thresholds else 0.0
            for lane in self.lanes
        ]

    def decide(self, piece: Scored) -> Decision:
        return self.decide_all([piece])[0]

    def decide_all(self, pieces: Sequence[Scored]) -> list[Decision]:
        scores, strangeness = self._columns(pieces)
        choices, confidences, doubts = self._weigh(pieces, scores, strangeness)
        votes = self.usual.unlikeness(scores, strangeness).tolist()
        decisions = []
        for (lane, in_lane, best), confidence, doubt, vote in zip(
            choices.tolist(), confidences.tolist(), doubts, votes, strict=True
        ):
            if doubt is None and confidence < self._least_confidence[lane]:
                doubt = Reason.UNCERTAIN
            name = None if doubt else self.classes[in_lane]
            decisions.append(
                Decision(name, self.classes[best], self.lanes[lane], confidence, doubt, vote)
            )
        return decisions

    def lane_for(self, label: int, size_mm: float | None) -> str | None:
        """Where a piece of this class belongs."""
        return self.lanes[int(self._lane_of[self._band(size_mm), label])]

    def _band(self, size_mm: float | None) -> int:
        return bisect_left(self._edges_mm, size_mm or np.inf)

    def _columns(self, pieces: Sequence[Scored]) -> tuple[Array, Array]:
        shape = len(pieces), len(self.classes)
        scores = np.array([piece.scores for piece in pieces], float).reshape(shape)
        return scores, np.array([piece.strangeness for piece in pieces], float)

    def _weigh(
        self, pieces: Sequence[Scored], scores: Array, strangeness: Array
    ) -> tuple[Array, Array, list[Reason | None]]:
        """What `_choose` gives, and why each piece is fit for no lane, if it is not."""
        bands = np.array([self._band(piece.size_mm) for piece in pieces], np.intp)
        usual = [piece.strangeness <= self.foreign_limit for piece in pieces]
        if good := self._good_limit:
            admitted = good.admits(scores, strangeness)
            usual = np.where(scores.argmax(axis=1) == good.label, admitted, usual).tolist()
        doubts = list(map(self._unfit, pieces, usual))
        return *_choose(scores, self._weights, self._lane_of, bands), doubts

    def _unfit(self, piece: Scored, is_usual: bool) -> Reason | None:
        if piece.size_mm is not None and not self._min_mm <= piece.size_mm <= self._max_mm:
            return Reason.TOO_SMALL if piece.size_mm < self._min_mm else Reason.TOO_LARGE
        if piece.two_toned:
            return Reason.TWO_TONED
        return piece.flaw or (None if is_usual else Reason.FOREIGN)

    def _thresholds(self, recipe: Recipe, held_out: ScoredPhotos) -> dict[str | None, Threshold]:
        """Gates share `max_error`, unless they have a limit of their own.

        The default lane is judged apart: in a pass where most pieces ride on, its many easy
        decisions would hide the errors in the bins.
        """
        pieces = list(held_out.each(self.mm_per_pixel))
        choices, confidence, doubts = self._weigh(pieces, *self._columns(pieces))
        chosen, fit = choices[:, 0], np.array([doubt is None for doubt in doubts], bool)
        bands = np.array([self._band(piece.size_mm) for piece in pieces], int)
        wrong = chosen != self._lane_of[bands, held_out.labels]

        own = recipe.lane_errors
        pools: list[tuple[Sequence[str | None], float]]
        pools = [([lane], own[lane]) for lane in self.lanes if lane in own]
        if recipe.borderline == "reject":
            sharing = [lane for lane in self.lanes if lane and lane not in own]
            riding_on = [lane for lane in self.lanes if not lane]
            pools += [(lanes, recipe.max_error) for lanes in (sharing, riding_on) if lanes]
        thresholds: dict[str | None, Threshold] = {}
        for lanes, limit in pools:
            rows = fit & np.isin(chosen, [self.lanes.index(lane) for lane in lanes])
            groups, weights = held_out.groups[rows], self.mix_weights[held_out.labels[rows]]
            found = find_threshold(confidence[rows], wrong[rows], groups, limit, weights)
            thresholds |= dict.fromkeys(lanes, found)
        return thresholds


def mix_weights(shares: dict[str, float], classes: Sequence[str], labels: Array) -> Array:
    """What a photo of each class counts for. The class with the fewest for its share counts 1."""
    counts = np.bincount(labels, minlength=len(classes))
    unlisted = sum(count for name, count in zip(classes, counts, strict=True) if name not in shares)
    rest = max(0.0, 1 - sum(shares.values())) / max(1, unlisted)
    weights = np.array(
        [
            (shares[name] / count if name in shares else rest) if count else 0.0
            for name, count in zip(classes, counts, strict=True)
        ]
    )
    return weights / weights.max() if weights.any() else np.ones(len(classes))


@compiled
def _choose(scores: Array, weights: Array, lane_of: Array, bands: Array) -> tuple[Array, Array]:
    """Each row's likeliest lane, best class in it, and best class of all; and its confidence."""
    choices, confidence = np.empty((len(scores), 3), np.intp), np.empty(len(scores))
    totals = np.empty(lane_of.max() + 1)
    for row in range(len(scores)):
        weighted, lanes = scores[row] * weights, lane_of[bands[row]]
        totals[:] = 0
        for label in range(len(lanes)):
            totals[lanes[label]] += weighted[label]
        lane = totals.argmax()
        choices[row] = lane, (weighted * (lanes == lane)).argmax(), weighted.argmax()
        # Rounded, so that equal scores tie whatever the order in which they were added.
        confidence[row] = np.rint(totals[lane] / totals.sum() * 1e12) / 1e12
    return choices, confidence
