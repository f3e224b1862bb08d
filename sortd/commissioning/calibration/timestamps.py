"""How long after the controller's pulse the camera stamps its frame.

Both clocks are known only within bounds, so the delay is too. They are as wide as the windows by
which the daemon pairs frames with pulses, and the middle of them is the safest figure to give it.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import median

from sortd.commissioning.bench import Bench
from sortd.commissioning.calibration.belt import running_speed_mm_per_s
from sortd.commissioning.calibration.guide import Guide
from sortd.commissioning.findings import ms
from sortd.devices.camera.camera import Camera
from sortd.devices.camera.shutter import Shutter
from sortd.model.errors import InputError, SortdError
from sortd.model.windows import Window
from sortd.settings.line import Line
from sortd.settings.units import TIME
from sortd.settings.yaml.editing import Changes
from sortd.tracking.gates.sweeps import output_delays_s

PULSES = 15
SHORTEST_INTERVAL_S = 0.06  # far longer than any delay, so the nearest pulse is the frame's own
PATIENCE_S = 3.0
FETCH_S = 0.002


@dataclass(frozen=True, slots=True)
class StampDelay:
    middle_s: float
    doubt_s: float  # either way
    allowed_s: float  # the daemon allows for this much more than `camera.stamp_delay`

    def __str__(self) -> str:
        return f"{ms(max(0.0, self.middle_s))} ± {ms(self.doubt_s)}"

    def fits(self, stamp_delay_s: float, share_of_doubt: float = 1.0) -> bool:
        slack_s = share_of_doubt * self.doubt_s
        return -slack_s <= self.middle_s - stamp_delay_s <= self.allowed_s + slack_s

    @property
    def setting_s(self) -> float:
        """Zero wherever that is well within the bounds, since it holds at any exposure."""
        return 0.0 if self.fits(0.0, 0.5) else max(0.0, self.middle_s - self.allowed_s / 2)


def calibrate_timestamp(line: Line, bench: Bench, camera: Camera, guide: Guide) -> Changes:
    if line.camera.trigger != "hardware":
        cause = "with a software trigger there is no pulse to measure from"
        remedy = "Skip this step: camera.trigger_delay allows for it."
        raise InputError(cause, remedy, line.source.place("camera", "trigger"))
    guide.wait("Run the empty belt at its usual speed.")
    running_speed_mm_per_s(line, bench, over_s=0.2)
    delay = measure_stamp_delay(line, bench, camera, PULSES)
    guide.tell(f"A frame is stamped {delay} after its pulse.")
    return {("camera", "stamp_delay"): TIME.show(round(delay.setting_s, 5))}


def measure_stamp_delay(line: Line, bench: Bench, camera: Camera, pulses: int) -> StampDelay:
    """The belt must be running."""
    interval_s = max(SHORTEST_INTERVAL_S, 3 * (camera.exposure_s + line.camera.transfer_time_s))
    speed_mm_per_s = bench.belt.speed_mm_per_s or line.belt.speed_mm_per_s
    with bench.pulsing(interval_s * speed_mm_per_s):
        delays = list(islice(_delays(bench, Shutter(camera), interval_s), pulses))
    if len(delays) < pulses:
        raise SortdError(
            f"the camera took {len(delays)} pictures of {pulses} that the controller pulsed for",
            "Keep the belt running, and check the wire from the controller to the camera's "
            f"{camera.settings.trigger_line}.",
            line.source.place("camera", "trigger_line"),
        )
    soonest_s, latest_s = output_delays_s(line)
    least_s = median(each.earliest_s for each in delays) - latest_s
    most_s = median(each.latest_s for each in delays) - soonest_s
    allowed_s = line.camera.trigger_delay_s + camera.exposure_s
    return StampDelay((least_s + most_s) / 2, (most_s - least_s) / 2, allowed_s)


def _delays(bench: Bench, shutter: Shutter, interval_s: float) -> Iterator[Window]:
    """Bounds on each frame's delay, for as long as frames come."""
    camera, heard_s = shutter.camera, time.monotonic()
    while time.monotonic() < heard_s + PATIENCE_S + interval_s:
        bench.exchange()
        if (timed := shutter.fetch(FETCH_S)) is None:
            shutter.poll(time.monotonic())
            continue
        shot = timed.shot
        camera.release(shot)
        if shot.first_line is not None:
            camera.end_run()  # only a run's first block is a pulse's
        if not timed.is_piece or shot.first_line or shot.timestamp_ns is None:
            continue
        bench.catch_up()
        stamped = shutter.clock.window(shot.timestamp_ns / 1e9)
        for pulsed in (stretch.pulsed for stretch in bench.pulses if stretch.pulsed):
            delay = Window(
                stamped.earliest_s - pulsed.latest_s, stamped.latest_s - pulsed.earliest_s
            )
            if abs(delay.earliest_s + delay.latest_s) < interval_s:
                heard_s = time.monotonic()
                yield delay
                break
