"""A piece's record as the columns that are stored."""

import math
from typing import Any

from sortd.model.reasons import Reason
from sortd.model.records import Outcome, PieceRecord
from sortd.model.slabs import SlabReport
from sortd.model.states import LineState, state_name
from sortd.records.writer import Measurements, PieceOutcome

LARGEST_INTEGER = 2**63 - 1  # SQLite's; a camera's counters are unsigned


def kind_of(record: PieceRecord, plc_sorts: bool) -> PieceOutcome:
    is_teaching = record.state is LineState.TEACHING
    verdict = None if is_teaching else record.verdict  # the old recipe's view of them means nothing
    # Vision's rejection comes first: such a piece was never to be sorted, whatever the line did.
    reason = (verdict.reason if verdict else None) or record.reason
    return PieceOutcome(
        recipe_version=verdict.recipe_version if verdict else None,
        state=state_name(record.state),
        class_name=verdict.class_name if verdict else None,
        best=verdict.best if verdict else None,
        earned_lane=verdict.lane if verdict else None,
        lane=record.lane,
        outcome=record.outcome,
        reason=Reason.TEACHING if is_teaching else reason,
        confirmed=record.confirmed,
        escaped=record.escaped,
        answered=plc_sorts and record.lane is not None and record.outcome is Outcome.UNKNOWN,
        grade=verdict.slab.grade if verdict and verdict.slab else None,
        seen_whole=not verdict.in_part if verdict and (verdict.slab or verdict.in_part) else None,
    )


def measurements_of(record: PieceRecord) -> Measurements:
    read_from_y, read_to_y = record.lines_read or (None, None)
    return Measurements(
        boot=record.boot,
        sequence=record.sequence,
        length_mm=record.length_mm,
        pieces=record.pieces,
        offset_mm=float(record.offset_mm),
        across_mm=None if record.across_mm is None else float(record.across_mm),
        read_from_y=read_from_y,
        read_to_y=read_to_y,
        **_by_vision(record),
    )


def _by_vision(record: PieceRecord) -> dict[str, Any]:
    verdict, commanded_s = record.verdict, record.commanded_s
    if verdict is None:
        return {}
    x, y = map(float, verdict.centre_px) if verdict.centre_px else (None, None)
    return {
        "frame_id": verdict.frame_id & LARGEST_INTEGER,
        "timestamp_ns": verdict.timestamp_ns & LARGEST_INTEGER,
        "confidence": float(verdict.confidence),
        "vision_ms": verdict.vision_s * 1000,
        "latency_ms": None if commanded_s is None else (commanded_s - verdict.arrived_s) * 1000,
        "x": x,
        "y": y,
        **(_of_slab(verdict.slab) if verdict.slab else {}),
    }


def _of_slab(slab: SlabReport) -> dict[str, Any]:
    lab = map(float, slab.lab) if math.isfinite(sum(slab.lab)) else [None] * 3
    return {
        **dict(zip(("lab_l", "lab_a", "lab_b"), lab, strict=True)),
        "seen_length_mm": float(slab.length_mm),
        "width_mm": float(slab.width_mm),
        "defects": len(slab.defects),
        "rule": slab.rule,
    }
