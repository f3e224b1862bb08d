"""What `check` says of the feed."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from sortd.commissioning.findings import Finding, fault, ok, warning
from sortd.commissioning.forecast.sample import Limit
from sortd.commissioning.forecast.yields import LIMIT_WORDS, Yield, YieldForecast
from sortd.model.errors import InputError
from sortd.settings.line import Line
from sortd.settings.recipe import Recipe
from sortd.settings.units import LENGTH

# A tolerance is held against the greater of these.
USUAL_TOLERANCE_MM = 1.0
USUAL_TOLERANCE_SHARE = 0.02  # of the shortest piece
NOTICEABLE_LOSS = 0.05
WORTH_NAMING = 0.005
OVERFED = 0.9  # of what the best feed sorts
TRICKLE = 0.02  # of a full belt
USELESS_SHARE = 0.5


class FeedCheck:
    def __init__(self, line: Line, recipe: Recipe | None, feed_per_s: float | None) -> None:
        self._line, self._recipe, self._feed_per_s = line, recipe, feed_per_s
        self._forecast = forecast = YieldForecast(line, recipe)
        if feed_per_s is not None and not 0 < feed_per_s <= forecast.full_belt_per_s:
            raise InputError(
                f"--rate: this belt cannot carry {feed_per_s:g} pieces a second"
                + " in single file" * (not line.is_wide),
                f"Give a rate above 0, and up to {float(f'{forecast.full_belt_per_s:.3g}'):g}.",
            )
        self._best = forecast.best()
        self._asked = forecast.at(feed_per_s) if feed_per_s else self._best

    def with_recipe(self, recipe: Recipe) -> "FeedCheck":
        if YieldForecast(self._line, recipe).is_like(self._forecast):
            return self
        return FeedCheck(self._line, recipe, self._feed_per_s)

    def figures(self) -> dict[str, Any]:
        return {
            **_figures(self._asked),
            "losses": self._asked.losses,
            **{f"best_{name}": value for name, value in _figures(self._best).items()},
            "limit": self._best.limit,
        }

    @cached_property
    def findings(self) -> list[Finding]:
        return [*self._judge_feed(), *self._judge_margins()]

    def _judge_feed(self) -> Iterator[Finding]:
        best, asked = self._best, self._asked
        text = f"{self._in_words(best)}, limited by {LIMIT_WORDS[best.limit]}"
        yield ok("best feed", text + ", if the PC keeps up" * self._line.is_wide)
        if asked is not best:
            lost = [(limit, share) for limit, share in asked.losses.items() if share > WORTH_NAMING]
            text = self._in_words(asked)
            text += "".join(f"; {share:.0%} lost to {LIMIT_WORDS[limit]}" for limit, share in lost)
            is_faster = asked.feed_per_s > best.feed_per_s
            if is_faster and asked.sorted_per_s < OVERFED * best.sorted_per_s:
                yield warning("feed", text, f"feed {best.feed_per_s:g} a second, and sort more")
            else:
                yield ok("feed", text)

    def _in_words(self, forecast: Yield) -> str:
        an_hour = float(f"{3600 * forecast.sorted_per_s:.3g}")
        spacing = "evenly fed" if self._forecast.is_even else "at random"
        return (
            f"of {forecast.feed_per_s:g} a second {spacing}, {forecast.sorted_share:.0%} are "
            f"sorted: {an_hour:,.0f} an hour"
        )

    def _judge_margins(self) -> Iterator[Finding]:
        line, asked = self._line, self._asked
        where = line.source.place("belt", "tolerance")
        usual_mm = max(
            USUAL_TOLERANCE_MM, round(USUAL_TOLERANCE_SHARE * line.belt.shortest_piece_mm)
        )
        trickle = self._forecast.at(TRICKLE * self._forecast.full_belt_per_s)
        if trickle.sorted_share < USELESS_SHARE and trickle.limit in (Limit.AIM, Limit.SWEEP):
            text = f"even of a trickle, only {trickle.sorted_share:.0%} would be sorted"
            remedy = "lower belt.tolerance, allow a longer max_stroke, or slow the belt"
            yield fault(
                "margins", f"{text}, because of {LIMIT_WORDS[trickle.limit]}", remedy, where
            )
        elif line.belt.tolerance_mm > usual_mm:
            belt = line.belt.model_copy(update={"tolerance_mm": usual_mm})
            tight = YieldForecast(line.model_copy(update={"belt": belt}), self._recipe)
            share = tight.at(asked.feed_per_s).sorted_share
            text = (
                f"at {LENGTH.show(line.belt.tolerance_mm)} it sorts {asked.sorted_share:.0%} of "
                f"{asked.feed_per_s:g} a second, and at {LENGTH.show(usual_mm)} it would "
                f"sort {share:.0%}"
            )
            if share - asked.sorted_share > NOTICEABLE_LOSS:
                yield warning("tolerance", text, "keep pieces from sliding, and lower it", where)
            else:
                yield ok("tolerance", text)


def _figures(forecast: Yield) -> dict[str, float]:
    return {
        "feed_per_s": forecast.feed_per_s,
        "sorted_share": forecast.sorted_share,
        "sorted_per_hour": round(3600 * forecast.sorted_per_s),
    }
