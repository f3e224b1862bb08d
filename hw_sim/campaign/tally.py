"""Adds up the campaign's shifts, since a share can be judged only on many pieces."""

from collections import defaultdict
from dataclasses import dataclass, field

from hw_sim.campaign.lines import KNOWN_TO_LOSE, LINES, line_name
from hw_sim.campaign.shift import UNWANTED, Shift, ShiftReport
from hw_sim.referee.score import Score


@dataclass
class LineTotals:
    usual: Score = field(default_factory=Score)  # with the line's own `belt.tolerance`
    widened: Score = field(default_factory=Score)


class Tally:
    def __init__(self) -> None:
        # By line, and by whether it had a reject gate, whose high yield would hide a poor one.
        self.rows: defaultdict[tuple[str, bool], LineTotals] = defaultdict(LineTotals)
        self.in_all = Score()
        self.faults = 0
        self._failed_seeds: list[int] = []

    def add(self, shift: Shift, report: ShiftReport) -> None:
        line = line_name(shift.seed)
        row = self.rows[line, UNWANTED in shift.classes]
        if shift.geometry.tolerance_mm == LINES[line].tolerance_mm:
            row.usual += report.score
        else:
            row.widened += report.score
        self.in_all += report.score
        self.faults += report.faults
        if report.failures:
            self._failed_seeds.append(shift.seed)

    def failures(self) -> list[str]:
        """Empty if the campaign passed. Each shift has judged its own escapes."""
        failures = [f"the shifts of seeds {self._failed_seeds}"] if self._failed_seeds else []
        for (line, rejects), row in self.rows.items():
            found = row.usual.failures(line not in KNOWN_TO_LOSE, scores_escapes=False)
            found += row.widened.failures(scores_yield=False, scores_escapes=False)
            failures += [f"{line}{', rejects' * rejects}: {each}" for each in found]
        return failures
