"""What the teaching commands print for people."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from sortd.settings.section import DEFAULT_LANE
from sortd.teaching.scorecard import percent

if TYPE_CHECKING:
    from sortd.teaching.evaluate import Evaluation
    from sortd.teaching.experiments.results import Measurement
    from sortd.teaching.forecast import ClassForecast, Forecast

_WHERE_IT_GOES = ("Caught", "Rejected", "In a wrong lane")


def print_forecast(forecast: "Forecast", has_mix: bool) -> None:
    if forecast.pass_name:
        print(f'\nPass "{forecast.pass_name}"')
    _print_table(
        ("Lane", "Classes"),
        ("Share", "Purity"),
        (
            (lane.lane, ", ".join(lane.classes), percent(lane.share), percent(lane.purity))
            for lane in forecast.lanes
        ),
    )
    if any(each.caught is not None for each in forecast.by_class):
        _print_classes(forecast.by_class)
    if forecast.accepted and forecast.accepted_error is not None:
        mix = "the recipe says" if has_mix else "taught"
        print(
            f"Expect {forecast.accepted:.1%} to be sorted, with {forecast.accepted_error:.1%} of "
            f"those in a wrong lane, if the mix of classes is as {mix}."
        )
    if forecast.tested and len(forecast.by_class) > 1:
        photos, right = forecast.tested + forecast.unusable, percent(forecast.accuracy)
        unusable = f" The {forecast.unusable:,} with no whole piece count as wrong."
        print(
            f"Of {photos:,} held-out photos, {right} got the right class."
            f"{unusable if forecast.unusable else ''}"
        )
    print(*forecast.advice, sep="\n")


def _print_classes(classes: Sequence["ClassForecast"]) -> None:
    _print_table(
        ("Class",),
        ("Pieces", *_WHERE_IT_GOES),
        (
            (c.name, f"{c.pieces:,}", *_where_it_goes(c.caught, c.rejected, c.astray))
            for c in classes
        ),
    )


def _where_it_goes(
    caught: float | None, rejected: float | None, astray: dict[str, float] | None
) -> tuple[str, str, str]:
    lanes = ", ".join(f"{share:.1%} {lane}" for lane, share in (astray or {}).items())
    return percent(caught), percent(rejected), lanes


def print_evaluation(evaluation: "Evaluation") -> None:
    card = evaluation.card
    lanes = map(card.of_lane, evaluation.lanes)
    _print_table(
        ("Lane",),
        ("Share", "Purity"),
        ((lane or DEFAULT_LANE, percent(share), percent(purity)) for lane, share, purity in lanes),
    )
    _print_table(
        ("Class",),
        _WHERE_IT_GOES,
        ((name or "never taught", *_where_it_goes(*result)) for name, result in card.by_class()),
    )
    how = "by cross-validation" if evaluation.cross_validated else "none of them taught"
    print(f"{card.photos:,} photos, {how}: {percent(card.accuracy)} get the right class.")
    if card.accepted:
        wrong = percent(card.accepted_error)
        print(f"{percent(card.accepted)} are sorted, and {wrong} of those go to a wrong lane.")
    else:
        print("None is sorted within the recipe's limits.")
    if (moves := evaluation.moves).compared:
        print(
            f"Of {moves.compared:,} pictures that the line kept, this recipe would move "
            f"{len(moves.moved):,}."
        )
    for photo, was, now, reason in moves.moved:
        print(f"  {photo}: {was} → {now}{f' ({reason})' if reason else ''}")


def print_results(results: Sequence["Measurement"]) -> None:
    above = ["", *(result.experiment for result in results)]
    _print_table(
        ("Experiment", "Method"),
        ("Right", "95% interval", "ms"),
        (
            (
                result.experiment if result.experiment != experiment else "",
                result.method,
                percent(result.accuracy),
                f"{result.low * 100:.1f}–{result.high:.1%}",
                f"{result.ms:.2f}",
            )
            for result, experiment in zip(results, above, strict=False)
        ),
    )
    print("ms is the time to describe a piece that has been cut out.")
    for result in results:
        if result.note:
            print(f"{result.method}: {result.note}.")


def _print_table(
    names: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[str]]
) -> None:
    table = Table(*names, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for figure in figures:
        table.add_column(figure, justify="right")
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(table)
