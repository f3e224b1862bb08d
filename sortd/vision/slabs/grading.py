"""What a recipe and the references make of a surveyed slab: its grade, or why it has none."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sortd.model.reasons import Reason
from sortd.model.slabs import SlabReport
from sortd.settings.slabs import DefectLimits, Grade, StatedTone, covers
from sortd.vision.decide.lanes import Scored
from sortd.vision.slabs.references import References
from sortd.vision.slabs.survey import SurveyedSlab


class Graded(NamedTuple):
    scored: Scored
    report: SlabReport


class Grader:
    """`tones` are by label. With no grades, a plain defect that the references lack is a flaw."""

    def __init__(
        self,
        references: References,
        grades: dict[str, Grade] | None = None,
        tones: dict[int, StatedTone] | None = None,
    ) -> None:
        self._references = references
        self._grades = grades or {}
        self._tones = tones or {}

    def grade(self, scored: Scored, slab: SurveyedSlab, is_strip: bool = True) -> Graded:
        scored, off_tone = self._by_stated_tones(scored, slab.lab)
        grade, rule = self._by_grades(slab) if self._grades else self._by_references(scored, slab)
        flaw = Reason.DEFECT if rule and not grade else None
        if off_tone and not flaw:
            flaw, grade, rule = Reason.OFF_TONE, None, off_tone
        two_toned = self._references.are_more_even_than(slab, is_strip)
        if two_toned or scored.two_toned:
            along, across = np.divide(slab.tone_change, self._references.most_change)
            two_toned, grade = True, None
            rule = f"its tone changes {'along' if along > across else 'across'} it"
        report = report_on(slab, grade, rule)
        return Graded(scored._replace(two_toned=two_toned, flaw=flaw), report)

    def _by_stated_tones(self, scored: Scored, lab: Sequence[float]) -> tuple[Scored, str | None]:
        """A stated tone takes every slab within its ΔE, and no other."""
        away = {label: math.dist(lab, tone.lab) for label, tone in self._tones.items()}
        if within := [label for label in away if away[label] <= self._tones[label].delta_e]:
            scores = np.eye(len(scored.scores))[min(within, key=away.__getitem__)]
            return scored._replace(scores=scores, strangeness=min(scored.strangeness, 1.0)), None
        if (best := int(scored.scores.argmax())) not in away:
            return scored, None
        limit = self._tones[best].delta_e
        return scored, f"it is ΔE {away[best]:.1f} from its tone, which allows {limit:g}"

    def _by_references(self, scored: Scored, slab: SurveyedSlab) -> tuple[None, str | None]:
        label = int(scored.scores.argmax())
        lacked = [each.defect for each in slab.findings if self._references.lack(each, label)]
        if not lacked:
            return None, None
        worst = max(lacked, key=lambda defect: defect.size_mm)
        return None, f"a {worst.kind} of {worst.size_mm:.0f} mm, and the references have none such"

    def _by_grades(self, slab: SurveyedSlab) -> tuple[str | None, str]:
        """The first grade that it keeps to, and the rule that kept it from the one before."""
        rule = None
        for name, grade in self._grades.items():
            if (broken := _broken_rule(grade, slab)) is None:
                return name, rule or f"{name}: it keeps every rule"
            rule = f"not {name}: {broken}"
        return None, rule or ""


def report_on(slab: SurveyedSlab, grade: str | None = None, rule: str | None = None) -> SlabReport:
    defects = tuple(finding.defect for finding in slab.findings)
    return SlabReport(slab.lab, slab.length_mm, slab.width_mm, defects, grade, rule)


def _broken_rule(grade: Grade, slab: SurveyedSlab) -> str | None:
    for kind, limits in grade.allow.items():
        if broken := _broken_limit(kind, limits, slab):
            return broken
    for defect in (finding.defect for finding in slab.findings if finding.is_plain):
        if not any(covers(kind, defect.kind) for kind in grade.allow):
            return f"a {defect.kind} of {defect.size_mm:.0f} mm, and it allows none"
    return None


def _broken_limit(kind: str, limits: DefectLimits, slab: SurveyedSlab) -> str | None:
    defects = [
        each.defect
        for each in slab.findings
        if covers(kind, each.defect.kind) and each.defect.size_mm >= limits.ignore_under_mm
    ]
    worst = max(defects, key=lambda defect: defect.size_mm, default=None)
    if worst and limits.largest_mm is not None and worst.size_mm > limits.largest_mm:
        return f"a {worst.kind} of {worst.size_mm:.1f} mm, and it allows {limits.largest_mm:g} mm"
    per_metre = len(defects) / slab.length_mm * 1000
    if limits.per_metre is not None and per_metre > limits.per_metre:
        return f"{per_metre:.1f} of {kind} a metre, and it allows {limits.per_metre:g}"
    return None
