"""The strip reader for slabs: rows of belt go in, and judged slabs come out."""

from dataclasses import replace

from sortd.vision.imaging.optics import Optics
from sortd.vision.slabs.scanner import Scanning, SeenSlab, SlabScanner
from sortd.vision.slabs.viewer import SlabViewer
from sortd.vision.sorter import Judgement, Sorter, outlined_slab
from sortd.vision.strips.joiner import Missing, Rows
from sortd.vision.strips.reader import StripPiece


class SlabReader:
    """For one recipe, whose gains may change at any time. Given optics alone, it only outlines.

    With `takes_parts`, a slab that runs off the strip is judged on what was seen. `frame_px` is
    the longer side of an area camera's frames, and `blind_px` the columns of a reference patch.
    """

    def __init__(
        self,
        sorter: Sorter | Optics,
        takes_parts: bool = False,
        frame_px: int = 0,
        blind_px: tuple[int, int] = (0, 0),
    ) -> None:
        self._given = sorter
        self._sorter = sorter if isinstance(sorter, Sorter) else None
        self._takes_parts = takes_parts
        self._frame_px = frame_px
        self._blind_px = blind_px
        self._scanner: SlabScanner | None = None

    @property
    def settled_to_mm(self) -> float | None:
        """Every slab that starts before this place has been given out. None before any rows."""
        return self._scanner.settled_to_mm if self._scanner else None

    def read(self, rows: Rows) -> list[StripPiece[Judgement]]:
        if self._scanner is None:
            self._scanner = SlabScanner(self._scanning(rows), self._takes_parts)
        if self._scanner.scanning.optics is not self._optics:
            self._scanner.scanning = replace(self._scanner.scanning, optics=self._optics)
        return self._judged(self._scanner.read(rows))

    def skip(self, missing: Missing) -> list[StripPiece[Judgement]]:
        return self._judged(self._scanner.skip(missing) if self._scanner else [])

    def finish(self) -> list[StripPiece[Judgement]]:
        return self._judged(self._scanner.finish() if self._scanner else [])

    @property
    def _optics(self) -> Optics:
        return self._given.optics if isinstance(self._given, Sorter) else self._given

    def _scanning(self, rows: Rows) -> Scanning:
        sorter, across_px = self._sorter, rows.frame.width
        viewer = sorter.slabs.viewer if sorter and sorter.slabs else SlabViewer()
        describe = sorter.method.describe if sorter else None
        scanning = viewer.scanning(describe, self._optics, across_px, self._frame_px)
        return replace(scanning, mm_per_pixel=rows.mm_per_pixel, blind_px=self._blind_px)

    def _judged(self, pieces: list[StripPiece[SeenSlab]]) -> list[StripPiece[Judgement]]:
        judge = self._sorter.judge_slab if self._sorter else outlined_slab
        return [piece.judged(judge(piece.judgement)) for piece in pieces]
