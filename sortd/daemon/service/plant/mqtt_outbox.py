"""What the broker has yet to be told. The records are the queue, so an outage costs no memory."""

from dataclasses import dataclass
from pathlib import Path

from sortd.records.history import History, Row
from sortd.records.writer import RecordWriter

PAGE = 200
MEMORY_KEY = "mqtt-sent"


@dataclass(frozen=True)
class Page:
    topic: str
    messages: list[Row]


class Outbox:
    def __init__(self, state: Path, records: RecordWriter) -> None:
        self._state, self._records = state, records
        self._sent: dict[str, int] = records.recall(MEMORY_KEY) or self._present_end()
        records.remember(MEMORY_KEY, self._sent)

    def unsent(self) -> list[Page]:
        """The next page of each topic that has news. It reads the disk, so call it in a thread."""
        with History(self._state) as history:
            batches = history.batches(self._sent["batches"], PAGE)
            found = {
                "alarms": history.alarms(self._sent["alarms"], PAGE),
                "gaps": history.gaps(self._sent["gaps"], PAGE),
                "pieces": history.pieces(self._sent["pieces"], PAGE),
                "batches": [history.batch_report(each["id"]) for each in batches if each["ended"]],
            }
        return [Page(topic, [*map(self._named, rows)]) for topic, rows in found.items() if rows]

    def mark_sent(self, page: Page) -> None:
        self._sent[page.topic] = page.messages[-1]["number"]
        self._records.remember(MEMORY_KEY, self._sent)

    def _named(self, row: Row) -> Row:
        # With its time, because numbers are given out again after an old backup is restored.
        time_ms = round(1000 * (row.get("time") or row["ended"]))
        return row | {"id": f"{self._records.identity}-{row['id']}-{time_ms}", "number": row["id"]}

    def _present_end(self) -> dict[str, int]:
        """What was recorded before MQTT was first set up is not sent."""
        with History(self._state) as history:
            newest = {"alarms": history.alarms(limit=1), "gaps": history.gaps(limit=1)}
        return {topic: rows[0]["id"] if rows else 0 for topic, rows in newest.items()} | {
            "pieces": self._records.last_piece,
            "batches": self._records.batch - 1,
        }
