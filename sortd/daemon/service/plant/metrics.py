"""Prometheus metrics. Counts are since the service started, and are summed only when scraped."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from prometheus_client import CollectorRegistry, Histogram, Metric, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from sortd.daemon.service.status import LineStatus
from sortd.model.alarms import ALARMS
from sortd.model.reasons import Fate
from sortd.model.records import PieceRecord
from sortd.model.states import LineState, state_name
from sortd.records.totals import Totals, summarise
from sortd.records.writer import PieceOutcome, for_totals

MEDIA_TYPE = CONTENT_TYPE_PLAIN_0_0_4
BUCKETS_S = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1)

Samples = Mapping[tuple[str, ...], float | None]  # by the values of the labels


class Metrics:
    def __init__(self, line_name: str, status: Callable[[], LineStatus]) -> None:
        self._line_name = line_name
        self._status = status
        self._counts: Counter[PieceOutcome] = Counter()
        self._registry = CollectorRegistry()
        self._vision = self._histogram("vision", "From a frame's arrival to its verdict.")
        self._latency = self._histogram("command_latency", "From a frame's arrival to its command.")
        self._registry.register(self)

    def scrape(self) -> bytes:
        return generate_latest(self._registry)

    def add_piece(self, record: PieceRecord, kind: PieceOutcome) -> None:
        self._counts[for_totals(kind)] += record.pieces
        if verdict := record.verdict:
            self._vision.observe(verdict.vision_s)
            if record.commanded_s is not None:
                self._latency.observe(record.commanded_s - verdict.arrived_s)

    def collect(self) -> Iterator[Metric]:
        yield from self._pieces(summarise(self._counts))
        yield from self._line(self._status())

    def _pieces(self, totals: Totals) -> Iterator[Metric]:
        yield self._family(
            "pieces_total",
            "Every piece, by what became of them.",
            {(fate,): totals.of(fate) for fate in Fate},
            "fate",
        )
        yield self._family(
            "escaped_pieces_total",
            "Pieces that may have reached the product without earning it.",
            {(): totals.escaped},
        )
        landed: dict[tuple[str, ...], int] = {}
        for lane, pieces in totals.lanes.items():
            classes = totals.lane_classes.get(lane, {})
            landed |= {(lane, name): count for name, count in classes.items()}
            landed[lane, ""] = pieces - sum(classes.values())
        yield self._family(
            "lane_pieces_total", "Pieces in each lane, by class.", landed, "lane", "class"
        )
        yield self._family(
            "rejections_total",
            "Pieces that vision rejected or the line let ride on, by reason.",
            {(reason,): count for reason, count in totals.reasons.items()},
            "reason",
        )

    def _line(self, status: LineStatus) -> Iterator[Metric]:
        active = status.active_alarms
        yield self._family(
            "alarm_active",
            "1 while an alarm stands.",
            {(name, each.effect.name.lower()): name in active for name, each in ALARMS.items()},
            "alarm",
            "effect",
        )
        yield self._family(
            "state",
            "1 for the state that the line is in.",
            {
                (name,): name == status.state and not status.silent
                for name in map(state_name, LineState)
            },
            "state",
        )
        yield self._family(
            "events_total",
            "The control process's counters, such as link errors and new epochs.",
            {(name,): count for name, count in ({"link-errors": 0} | status.counters).items()},
            "event",
        )
        strokes: Samples = {
            (name, str(nozzle)): count
            for name, bank in status.banks.items()
            for nozzle, count in enumerate(bank.strokes, start=1)
        }
        yield self._family(
            "nozzle_strokes_total", "Strokes of each nozzle of a bank.", strokes, "lane", "nozzle"
        )
        if recipe := status.recipe:
            in_use: Samples = {(recipe.name, recipe.version): 1}
            yield self._family("recipe_info", "The recipe in use.", in_use, "recipe", "version")
        speed, light = status.speed_mm_per_s, status.camera.light if status.camera else None
        for name, meaning, value in (
            ("healthy", "1 while nothing keeps it from sorting.", not status.problems),
            ("link_round_trip_seconds", "The controller's round trip.", status.round_trip_s),
            ("pairing_window_seconds", "Doubt in a frame's time.", status.pairing_window_s),
            ("belt_speed_meters_per_second", "By the encoder.", speed and speed / 1000),
            ("light_ratio", "The belt's brightness over what was taught.", light),
        ):
            yield self._family(name, meaning, {(): value})

    def _family(self, name: str, meaning: str, samples: Samples, *labels: str) -> Metric:
        stem = name.removesuffix("_total")
        family = Metric(f"sortd_{stem}", meaning, "gauge" if stem == name else "counter")
        for values, number in samples.items():
            if number is not None:
                named = {"line": self._line_name, **dict(zip(labels, values, strict=True))}
                family.add_sample(f"sortd_{name}", named, float(number))
        return family

    def _histogram(self, name: str, meaning: str) -> Histogram:
        return Histogram(
            f"sortd_{name}_seconds", meaning, ["line"], buckets=BUCKETS_S, registry=self._registry
        ).labels(self._line_name)
