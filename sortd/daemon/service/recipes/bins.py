"""What each gate's bin holds, so that a change of recipe never mixes two kinds in one."""

from collections.abc import Collection

from sortd.daemon.service.control_channel import NotNowError
from sortd.recipes.versions import Version
from sortd.records.writer import RecordWriter

Contents = dict[str, list[str]]  # by lane


class BinsError(NotNowError):
    def __init__(self, bins: Collection[str]) -> None:
        super().__init__(
            f"this change gives {', '.join(bins)} a new meaning",
            "Stop the line and empty those bins. Then confirm on the page, or add --bins-emptied.",
        )
        self.bins = list(bins)


class Bins:
    """A bin counts as filled from when the line sorts until a person says it is empty."""

    def __init__(self, records: RecordWriter) -> None:
        self._records = records
        self._held: Contents = records.recall("bins") or {}

    def in_the_way_of(self, version: Version) -> Contents:
        return {
            gate: self._held[gate]
            for gate, contents in sorted(version.bins().items())
            if self._held.get(gate, contents) != contents
        }

    def fill(self, version: Version) -> None:
        self._hold(self._held | version.bins())

    def empty(self, gates: Collection[str]) -> None:
        self._hold({gate: held for gate, held in self._held.items() if gate not in gates})

    def _hold(self, contents: Contents) -> None:
        self._held = contents
        self._records.remember("bins", contents)
