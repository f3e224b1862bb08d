"""What teaching learns of slabs beside their tones: how to look at them, and their defects."""

from collections.abc import Callable
from dataclasses import replace
from statistics import median_low

import numpy as np

from sortd.model.slabs import CLEAR_KINDS
from sortd.teaching.pieces import Pieces
from sortd.vision.imaging.compiled import Array, Arrays
from sortd.vision.slabs.learner import MarkedSlab, learn_defects
from sortd.vision.slabs.references import References, classes_differ_by_defects
from sortd.vision.slabs.viewer import SlabViewer


def view_slabs(
    describe_with: Callable[[SlabViewer], Pieces], mm_per_pixel: float | None
) -> tuple[Pieces, SlabViewer]:
    """The photos are looked at again if a first look shows that they need another way."""
    first = SlabViewer.for_teaching()
    pieces = describe_with(first)
    axes = ["x" if slab.placing.runs_along_x else "y" for slab in pieces.slabs if slab.is_strip]
    surveys = [slab.seen.survey for slab in pieces.slabs]
    viewer = replace(
        first,
        strips_along=max("yx", key=axes.count) if axes else "",
        on_clear_wood=not classes_differ_by_defects(surveys, pieces.labels),
    )
    if 0 < len(axes) < len(surveys) or not viewer.on_clear_wood:
        pieces = describe_with(viewer)
    step = median_low(slab.grain_step for slab in pieces.slabs)
    return pieces, replace(viewer, grain_step=step, taught_mm_per_pixel=mm_per_pixel or 0.0)


def references_among(pieces: Pieces, rows: Array) -> References:
    surveys = [pieces.slabs[row].seen.survey for row in rows]
    return References.of(surveys, pieces.labels[rows], len(pieces.folder.classes))


def learn_slabs_whole(pieces: Pieces, viewer: SlabViewer) -> tuple[Arrays, list[str]]:
    """The arrays for a `SlabViewer` and its `References`, and notes on what was learned."""
    marked = [
        MarkedSlab(
            slab.seen.survey.candidates,
            [slab.placing.defect_in(mark.kind, mark.box) for mark in pieces.folder.marks[photo]],
        )
        for photo, slab in zip(pieces.photos.tolist(), pieces.slabs, strict=True)
        if photo in pieces.folder.marks
    ]
    arrays, unseen = learn_defects(marked)
    references = references_among(pieces, np.arange(len(pieces.slabs)))
    notes = []
    if unseen:
        marks = sum(mark.kind not in CLEAR_KINDS for slab in marked for mark in slab.marks)
        notes.append(f"nothing stands out in {unseen} of {marks} marks, so those teach nothing")
    flawed = [
        (finding.seen_mm, finding.shape.name, photo)
        for photo, slab in zip(pieces.photos.tolist(), pieces.slabs, strict=True)
        for finding in slab.seen.survey.findings
        if finding.is_plain
    ]
    if flawed:
        size_mm, shape, photo = max(flawed)
        size = f" of {size_mm:.0f} mm" if viewer.taught_mm_per_pixel else ""
        notes.append(
            f"the photos have defects, such as a {shape}{size} in {photo}, "
            "so only grades will reject the like"
        )
    return arrays | viewer.arrays() | references.arrays(), notes
