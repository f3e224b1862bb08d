"""What the broker has yet to be told. The records are the queue, so an outage costs no memory."""

from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from sortd.daemon.service.recording.recorder import Recorder
from sortd.records.history import History, Row

PAGE = 200
MEMORY_KEY = "mqtt-sent"


@dataclass(frozen=True)
class Page:
    topic: str
    messages: list[Row]


class Outbox:
    def __init__(self, state: Path, recorder: Recorder) -> None:
        self._state, self._recorder = state, recorder
        self._records = records = recorder.records
        self.identity = records.identity
        self._sent: dict[str, int] = records.recall(MEMORY_KEY) or self._present_end()
        records.remember(MEMORY_KEY, self._sent)
        self._follow_salvage()

    async def unsent(self) -> list[Page]:
        """The next page of each topic that has news."""
        # A gap goes once its pieces have been counted, since a listener drops a second message.
        is_uncounted = self._recorder.recovery.open_gap or self._records.has_waiting_events
        self._follow_salvage()
        found = await self._recorder.read(self._read)
        if is_uncounted:
            found["gaps"] = [*takewhile(lambda gap: gap["pieces"] is not None, found["gaps"])]
        return [Page(topic, [*map(self._named, rows)]) for topic, rows in found.items() if rows]

    def _follow_salvage(self) -> None:
        """Else an entry that is given the number of a lost one would pass for sent."""
        if ends := self._records.salvaged_ends:
            self._records.salvaged_ends = {}
            self._sent = {topic: min(sent, ends[topic]) for topic, sent in self._sent.items()}
            self._records.remember(MEMORY_KEY, self._sent)

    def _read(self, history: History) -> dict[str, list[Row]]:
        batches = history.batches(self._sent["batches"], PAGE)
        return {
            "alarms": history.alarms(self._sent["alarms"], PAGE),
            "gaps": history.gaps(self._sent["gaps"], PAGE),
            "pieces": history.pieces(self._sent["pieces"], PAGE),
            "batches": [history.batch_report(each["id"]) for each in batches if each["ended"]],
        }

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
