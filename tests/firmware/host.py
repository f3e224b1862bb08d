"""sortd's side of a conformance test."""

from dataclasses import replace

from sortd.protocol.blocks import Command, Output, Request, Result
from sortd.protocol.wrapping import MASK_32

COUNTS_PER_S = 2000
CAMERA_COUNTS = 100
RUNNING = Output.ARMED | Output.FEEDER | Output.GREEN


class Host:
    """Plays sortd. What is given to `send` holds for later requests too, but for commands."""

    def __init__(self, bench):
        self.bench = bench
        self.request = Request(
            outputs=RUNNING,
            camera_counts=CAMERA_COUNTS,
            debounce_counts=5,
            stall_us=5000,
            max_on_ms=100,
            watchdog_ms=5000,
        )
        bench.set_speed(COUNTS_PER_S)
        self.run(20)
        first = self.send()
        self.send(boot=first.boot, epoch=first.epoch)

    def send(self, *commands, **changes):
        old = self.request
        fresh = {"nonce": old.nonce + 1, "heartbeat": old.heartbeat + 1, "commands": commands}
        self.request = replace(old, **fresh | changes)
        self.reply = self.bench.exchange(self.request)
        return self.reply

    def run(self, counts):
        self.bench.run(counts / COUNTS_PER_S)

    def command(self, number=1, ahead=40, **changes):
        position = (self.bench.count + ahead) & MASK_32
        return replace(Command(number, 1, position, 3000), **changes)

    def pass_piece(self, length=20, gap=0):
        lead = self.bench.count
        self.bench.shade(True)
        self.run(length)
        self.bench.shade(False)
        edges = lead, self.bench.count
        self.run(gap)
        return edges

    def move(self, counts):
        """Forwards or back, and leaves the belt standing."""
        self.bench.set_speed(COUNTS_PER_S if counts > 0 else -COUNTS_PER_S)
        self.run(abs(counts))
        self.bench.set_speed(0)

    def collect(self, kind):
        """Acknowledges and returns all the pulses, or all the firings."""
        found = []
        while shown := getattr(self.send(), kind):
            found += shown
            self.request = replace(self.request, **{f"{kind[:-1]}_ack": shown[-1].sequence})
        return found

    def results(self):
        return [(firing.command, firing.result) for firing in self.collect("firings")]

    def open_gate_and_queue_another(self):
        self.send(self.command(1, stroke_us=90_000), self.command(2, ahead=250, gate=2))
        self.run(45)
        assert self.bench.strokes[1][0].length_s is None

    def assert_closed_and_dropped(self):
        assert self.bench.strokes[1][0].length_s < 0.08
        self.bench.set_speed(COUNTS_PER_S)
        self.send(outputs=RUNNING | Output.RESET_STOP)
        self.run(250)
        assert self.results() == [(1, Result.FIRED), (2, Result.DROPPED)]
        assert not self.bench.strokes[1 + self.bench.nozzles]
