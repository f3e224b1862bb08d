"""The vision and service processes, whose doings become events, and the records on their way."""

from collections import deque
from collections.abc import Callable

from sortd.daemon.configure import Configure
from sortd.daemon.control.supervision import Child
from sortd.line.events import ChildExited, ChildReady, FromService, FromVision, LineEvent, Role
from sortd.model.records import Gap, PieceRecord

VISION_PATIENCE_S = 1.5
SERVICE_PATIENCE_S = 15.0
MAX_WAITING_RECORDS = 100_000  # past that, the records show a gap
RECORDS_AT_ONCE = 100


class Children:
    def __init__(self, configure: Configure, report: Callable[[LineEvent], None]) -> None:
        self.vision = Child(
            Role.VISION,
            configure,
            VISION_PATIENCE_S,
            on_message=lambda message: report(FromVision(message)),
            on_ready=lambda: report(ChildReady(Role.VISION)),
            on_exit=lambda: report(ChildExited(Role.VISION)),
        )
        self.service = Child(
            Role.SERVICE,
            configure,
            SERVICE_PATIENCE_S,
            on_message=lambda message: report(FromService(message)),
            on_ready=lambda: report(ChildReady(Role.SERVICE)),
            on_exit=lambda: report(ChildExited(Role.SERVICE)),
        )
        # Records wait here and not in the channel, where they would die with a hung service.
        self._records: deque[PieceRecord | Gap] = deque(maxlen=MAX_WAITING_RECORDS)

    @property
    def has_records(self) -> bool:
        return bool(self._records)

    @property
    def backlog_share(self) -> float:
        return len(self._records) / MAX_WAITING_RECORDS

    def add_record(self, record: PieceRecord | Gap) -> None:
        self._records.append(record)

    def send_records(self) -> bool:
        """Sends a few, so that a backlog never delays a command. Says whether more could go now."""
        for _ in range(min(len(self._records), RECORDS_AT_ONCE)):
            if not (self.service.is_ready and self.service.flush()):
                return False
            self.service.send(self._records.popleft())
        return bool(self._records)
