"""Seeded shifts in virtual time, with random overlapping faults, against the real line logic."""

from collections import defaultdict
from typing import Annotated

import typer
from joblib import Parallel, delayed
from rich.console import Console
from rich.table import Table

from hw_sim.campaign.lines import SHIFT_PIECES, line_name, shift_of
from hw_sim.campaign.shift import run_shift
from hw_sim.referee.score import Score

COUNTS = ("fed", "misrouted", "false_records", "unrecorded", "merged", "untouched")


def main(
    seed: Annotated[int, typer.Option(help="The first shift's seed.")] = 0,
    shifts: int = 200,
    pieces: Annotated[int, typer.Option(help="In each shift.")] = SHIFT_PIECES,
    jobs: Annotated[int, typer.Option(help="Processes; -1 for one a core.")] = -1,
) -> None:
    planned = [shift_of(each, pieces) for each in range(seed, seed + shifts)]
    reports = Parallel(jobs, return_as="generator")(map(delayed(run_shift), planned))
    totals: defaultdict[str, Score] = defaultdict(Score)
    yields: defaultdict[str, Score] = defaultdict(Score)
    faults = failed = 0
    for shift, report in zip(planned, reports, strict=True):
        faults += report.faults
        for name in (line_name(shift.seed), "all"):
            totals[name] += report.score
            if shift.scores_yield:
                yields[name] += report.score
        if report.failures:
            failed += 1
            print(f"FAILED: repeat with --seed {shift.seed} --shifts 1 --pieces {pieces}")
            print(*report.failures, *report.findings, sep="\n", flush=True)
    table = Table(
        "line",
        *COUNTS,
        "of untouched sortable",
        "escaped untouched",
        title=f"Virtual-time campaign: {faults:,} faults, {failed} of {shifts} shifts failed",
    )
    for name, score in sorted(totals.items(), key=lambda row: row[0] == "all"):
        sortable = yields[name].untouched_sortable
        table.add_row(
            name,
            *(f"{getattr(score, count):,}" for count in COUNTS),
            f"{yields[name].untouched_right / sortable:.1%}" if sortable else "",
            f"{score.untouched_escaped:,} of {score.untouched_unwanted:,}",
        )
    Console(width=140).print(table)
    in_all = [
        f"FAILED: {name}: {failure}"
        for name, score in totals.items()
        for failure in score.failures(scores_yield=False)
    ]
    print(*in_all, sep="\n")
    raise typer.Exit(1 if failed or in_all else 0)


if __name__ == "__main__":
    typer.run(main)
