"""The records as people ask for them, and the batches that divide them."""

from collections.abc import Iterator

from sortd.daemon.service.control_channel import NotNowError
from sortd.daemon.service.recording.recorder import Recorder
from sortd.records.exports import pieces_csv
from sortd.records.history import NotFoundError
from sortd.records.rows import BatchReport
from sortd.settings.line import Line


class Archive:
    def __init__(self, line: Line, recorder: Recorder) -> None:
        self._line = line
        self._recorder = recorder
        self.read = recorder.read
        self.log_change = recorder.records.add_change

    async def start_batch(self, name: str | None) -> None:
        await self._recorder.start_batch((name or "").strip() or None)

    async def end_batch(self, number: int | None = None) -> None:
        """With a number, only that batch: a second tap or panel must not end the next."""
        if number not in (None, self._recorder.records.batch):
            raise NotNowError(f"batch {number} is not the one that is open")
        await self.start_batch(None)

    async def report(self, number: int) -> BatchReport:
        await self._recorder.commit()
        report = await self.read(lambda history: history.batch_report(number))
        return BatchReport(**report, line=self._line.name)

    async def pieces_csv(self, number: int) -> Iterator[bytes]:
        await self._recorder.commit()
        if not await self.read(lambda history: history.has_pieces(number)):
            cause = f"the pieces of batch {number} have made room for newer ones"
            raise NotFoundError(cause, "Its report is kept. `records.disk_limit` sets the room.")
        return pieces_csv(self._line.state, number)
