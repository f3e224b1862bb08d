"""Reads sortd's records over its HTTP API, and hands them to the referee."""

import asyncio
from collections.abc import Callable
from typing import Any

import httpx

from hw_sim.referee.claims import Record
from hw_sim.referee.referee import Referee

PAGE = 1000


class SortdApi:
    def __init__(self, port: int) -> None:
        """With port 0 there is no sortd to ask."""
        self.is_known = bool(port)
        self.url = f"http://127.0.0.1:{port}"
        # It is plain HTTP on loopback, so neither a proxy nor certificates have a part in it.
        self.client = httpx.AsyncClient(base_url=self.url, timeout=5, trust_env=False, verify=False)

    async def get(self, path: str, **query: int) -> Any:
        """None while sortd does not answer."""
        return await self._ask("GET", path, params=query)

    async def post(self, path: str, **body: Any) -> Any:
        return await self._ask("POST", path, json=body)

    async def download(self, path: str) -> bytes | None:
        try:
            return (await self.client.get(path)).raise_for_status().content
        except httpx.HTTPError:
            return None

    async def _ask(self, method: str, path: str, **content: Any) -> Any:
        if not self.is_known:
            return None
        try:
            return (await self.client.request(method, path, **content)).raise_for_status().json()
        except (httpx.HTTPError, ValueError):
            return None


class RecordReader:
    def __init__(self, sortd: SortdApi, referee: Referee, since_s: float) -> None:
        """Rows from before `since_s`, a time of day, are about the pieces of an earlier run."""
        self._sortd, self._referee, self._since_s = sortd, referee, since_s
        self.listeners: list[Callable[[Record], None]] = []
        self.gaps_shown = 0
        self._last_ids: dict[str, int] = {}
        self._reading = asyncio.Lock()

    async def read(self, only_gaps: bool = False) -> int | None:
        """How many new rows there were, or None if sortd did not answer."""
        async with self._reading:
            gaps = await self._follow("/api/gaps", self._take_gap)
            pieces = 0 if only_gaps else await self._follow("/api/pieces", self._take_piece)
        return None if gaps is None or pieces is None else gaps + pieces

    async def _follow(self, path: str, take: Callable[[dict[str, Any]], None]) -> int | None:
        taken = 0
        while True:
            rows = await self._sortd.get(path, after=self._last_ids.get(path, 0), limit=PAGE)
            if rows is None:
                return None
            for row in rows:
                self._last_ids[path] = row["id"]
                if row["time"] >= self._since_s:
                    take(row)
            taken += len(rows)
            if len(rows) < PAGE:
                return taken

    def _take_gap(self, row: dict[str, Any]) -> None:
        self.gaps_shown += 1
        self._referee.gap_shown(row["pieces"])

    def _take_piece(self, row: dict[str, Any]) -> None:
        record = Record(
            *(row["boot"], row["sequence"], row["offset_mm"], row["length_mm"], row["pieces"]),
            *(row["outcome"], row["lane"], bool(row["confirmed"]), bool(row["escaped"])),
            reason=row["reason"],
            timestamp_ns=row["timestamp_ns"],
            centre_px=None if row["x"] is None else (row["x"], row["y"]),
            earned_lane=row["earned_lane"],
            best=row["best"],
            recipe_version=row["recipe_version"],
            across_mm=row["across_mm"],
            read_from_y=row["read_from_y"],
            read_to_y=row["read_to_y"],
        )
        self._referee.recorded(record)
        for listener in self.listeners:
            listener(record)
