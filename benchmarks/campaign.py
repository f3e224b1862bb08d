"""Seeded shifts in virtual time, with random overlapping faults, against the real line logic."""

from itertools import count, islice
from typing import Annotated

import typer
from joblib import Parallel, delayed
from rich.console import Console
from rich.table import Table

from hw_sim.campaign.lines import LINES, SHIFT_PIECES, line_name, shift_of
from hw_sim.campaign.shift import Shift, run_shift
from hw_sim.campaign.tally import Tally
from sortd.commissioning.forecast.yields import YieldForecast

COUNTS = ("fed", "misrouted", "false_records", "unrecorded", "merged", "untouched")


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else ""


def table_of(tally: Tally) -> Table:
    table = Table(
        *("line", *COUNTS, "right", "forecast", "of sortable", "escaped", "if widened"),
        title=f"Virtual-time campaign, with {tally.faults:,} faults",
        caption="The last five columns are of the pieces that no fault touched. "
        "Yields are at each line's own tolerance. Escapes stand beside the unwanted pieces.",
    )
    for (line, rejects), row in sorted(tally.rows.items()):
        usual, widened = row.usual, row.widened
        forecast = YieldForecast(Shift(LINES[line]).line(), None).at(LINES[line].rate_per_s)
        table.add_row(
            line + ", rejects" * rejects,
            *(f"{getattr(usual + widened, name):,}" for name in COUNTS),
            share(usual.untouched_right, usual.untouched),
            "" if rejects or LINES[line].spacing != "random" else f"{forecast.sorted_share:.1%}",
            share(usual.untouched_right, usual.untouched_sortable),
            *(
                f"{each.untouched_escaped:,} / {each.untouched_unwanted:,}" if rejects else ""
                for each in (usual, widened)
            ),
        )
    table.add_row("all", *(f"{getattr(tally.in_all, name):,}" for name in COUNTS))
    return table


def main(
    seed: Annotated[int, typer.Option(help="The first shift's seed.")] = 0,
    shifts: int = 220,
    pieces: Annotated[int, typer.Option(help="In each shift of nuggets.")] = SHIFT_PIECES,
    jobs: Annotated[int, typer.Option(help="Processes; -1 for one a core.")] = -1,
    line: Annotated[str, typer.Option(help="Only the lines whose names begin so.")] = "",
) -> None:
    if not any(name.startswith(line) for name in LINES):
        raise typer.BadParameter(f"the lines are {'; '.join(LINES)}", param_hint="--line")
    seeds = (each for each in count(seed) if line_name(each).startswith(line))
    planned = [shift_of(each, pieces) for each in islice(seeds, shifts)]
    reports = Parallel(jobs, return_as="generator")(map(delayed(run_shift), planned))
    tally = Tally()
    for shift, report in zip(planned, reports, strict=True):
        tally.add(shift, report)
        if report.failures:
            print(f"FAILED: repeat with --seed {shift.seed} --shifts 1 --pieces {pieces}")
            print(*report.failures, *report.findings, sep="\n", flush=True)
    Console(width=170).print(table_of(tally))
    for failure in (failures := tally.failures()):
        print(f"FAILED: {failure}")
    raise typer.Exit(1 if failures else 0)


if __name__ == "__main__":
    typer.run(main)
