"""What a line sorts of its feed, and how fast it is best fed."""

from collections import Counter
from dataclasses import dataclass, replace

from sortd.commissioning.budget import budget_of, exchange_s, last_call_s
from sortd.commissioning.forecast.gates import fire_gates
from sortd.commissioning.forecast.pictures import take_pictures
from sortd.commissioning.forecast.sample import (
    TOUCHING_SHARE,
    Limit,
    Routing,
    lay_sample,
    mean_length_mm,
)
from sortd.commissioning.forecast.scatter import full_wide_belt_per_s, scatter_sample
from sortd.settings.line import Line
from sortd.settings.recipe import Recipe
from sortd.tracking.dialects import dialect_of
from sortd.tracking.gates.aiming import SPARE_S

FULLEST_BELT = 0.85  # the share of it that pieces can cover
LINK_HEADROOM = 0.7  # a random feed comes in bursts
RATE_STEP = 0.85
MOST_STEPS = 30
NEARLY_THE_MOST = 0.99
WELL_PAST_THE_PEAK = 0.9

LIMIT_WORDS = {
    Limit.SWEEP: "the gates' sweep",
    Limit.VALVE_REST: "the valves' rest",
    Limit.AIM: "strokes too short to be sure",
    Limit.TOUCHING: "pieces that cannot be parted",
    Limit.CAMERA: "the camera's frame rate",
    Limit.PAIRING: "pairing pictures with pulses",
    Limit.TIMING: "a gate too near the camera",
    Limit.LINK: "the link",
    Limit.QUEUE: "the controller's queue",
    Limit.ONE_AT_A_TIME: "the PLC asking about one piece at a time",
    Limit.REACH: "pieces beside the last nozzle",
    Limit.BELT: "a full belt",
}


@dataclass(frozen=True, slots=True)
class Yield:
    feed_per_s: float
    losses: dict[Limit, float]  # as shares of the feed, the greatest first
    limit: Limit  # why a faster feed would not sort as much more

    @property
    def sorted_share(self) -> float:
        return max(0.0, 1 - sum(self.losses.values()))

    @property
    def sorted_per_s(self) -> float:
        return self.feed_per_s * self.sorted_share


class YieldForecast:
    """Vision is taken to be right, and the PC to keep up."""

    def __init__(self, line: Line, recipe: Recipe | None = None) -> None:
        self._line = line
        self._budget = budget_of(line, recipe)
        self._routing = routing_of(line, recipe)
        self.is_even = self._budget.sight.of_slabs  # loose pieces come at random
        self.full_belt_per_s = line.belt.speed_mm_per_s / mean_length_mm(line)
        commands_gates = dialect_of(line.controller).commands_gates
        self._link_per_s = self._budget.rates_per_s["link"] if commands_gates else float("inf")
        if line.is_wide:
            self.full_belt_per_s = full_wide_belt_per_s(line)
            # Only a piece that is fired at needs the link.
            lanes = self._routing.lanes
            self._link_per_s /= max(1 - lanes.count(None) / len(lanes), TOUCHING_SHARE)
        # How long a command that had to wait for room then stays in the controller.
        held_s = 3 * last_call_s(line) + 2 * SPARE_S + exchange_s(line.controller)
        self._queue_per_s = line.controller.queue / held_s if commands_gates else float("inf")

    def is_like(self, other: "YieldForecast") -> bool:
        return (self._budget, self._routing) == (other._budget, other._routing)

    def at(self, feed_per_s: float) -> Yield:
        if feed_per_s > self._link_per_s:
            # The controller's reports fall ever further behind, so no belt is known in time.
            return Yield(feed_per_s, {Limit.LINK: 1.0}, Limit.LINK)
        if self._line.is_wide:
            sample = scatter_sample(self._line, self._routing.lanes, feed_per_s)
        else:
            sample = lay_sample(self._line, self._routing.lanes, feed_per_s, self.is_even)
            take_pictures(self._line, self._budget, sample)
        fire_gates(self._line, self._budget, self._routing, sample)
        counts = Counter(piece.loss for piece in sample)
        losses = {limit: count / len(sample) for limit, count in counts.items() if limit}
        lanes, kept = self._routing.lanes, 1 - sum(losses.values())
        commanded = kept - lanes.count(None) / len(lanes)
        if (refused := commanded - self._queue_per_s / feed_per_s) > 0:
            losses[Limit.QUEUE] = refused
        losses = dict(sorted(losses.items(), key=lambda each: -each[1]))
        return Yield(feed_per_s, losses, next(iter(losses), Limit.BELT))

    def best(self) -> Yield:
        """At the slowest feed that sorts nearly as many pieces a second as any."""
        ceilings_per_s = {
            Limit.BELT: FULLEST_BELT * self.full_belt_per_s,
            Limit.LINK: LINK_HEADROOM * self._link_per_s,
        }
        ceiling = min(ceilings_per_s, key=ceilings_per_s.__getitem__)
        tried: list[Yield] = []
        most_per_s = 0.0
        for step in range(MOST_STEPS):
            tried.append(self.at(float(f"{ceilings_per_s[ceiling] * RATE_STEP**step:.2g}")))
            most_per_s = max(most_per_s, tried[-1].sorted_per_s)
            if tried[-1].sorted_per_s < WELL_PAST_THE_PEAK * most_per_s:
                break
            if tried[-1].limit is Limit.TIMING and not most_per_s:
                break  # no feed is slow enough for that
        best = [each for each in tried if each.sorted_per_s >= NEARLY_THE_MOST * most_per_s][-1]
        if best is not tried[0]:
            return replace(best, limit=_growing_loss(best, tried[max(0, tried.index(best) - 2)]))
        loses_little = best.sorted_share > WELL_PAST_THE_PEAK
        return replace(best, limit=ceiling) if ceiling is Limit.LINK or loses_little else best


def _growing_loss(slower: Yield, faster: Yield) -> Limit:
    """The cause that takes most of what a faster feed adds."""

    def more_lost_per_s(limit: Limit) -> float:
        lost_per_s = faster.feed_per_s * faster.losses[limit]
        return lost_per_s - slower.feed_per_s * slower.losses.get(limit, 0.0)

    return max(faster.losses, key=more_lost_per_s)


def routing_of(line: Line, recipe: Recipe | None) -> Routing:
    """Each class that the recipe lists is equally likely. With none listed, each gate is."""
    if recipe is None:
        return Routing(list(line.gates), {})
    routes = (recipe.lanes or next(iter(recipe.passes.values()), {})).values()
    lanes = [band.gate for route in routes for band in route]
    return Routing(lanes or list(line.gates), recipe.strokes_s, recipe.reject_gate)
