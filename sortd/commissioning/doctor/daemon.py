"""Examines a line through its running daemon, which has the devices."""

import time
from collections.abc import Iterator
from statistics import median
from typing import Any

import cv2
import numpy as np

from sortd.commissioning.budget import Budget
from sortd.commissioning.daemon_client import Client
from sortd.commissioning.doctor import pc, signs
from sortd.commissioning.doctor.picture import examine_picture
from sortd.commissioning.findings import Finding, failure, fault, ok, warning
from sortd.model.alarms import ALARMS, Alarm, Effect
from sortd.model.errors import SortdError
from sortd.protocol.blocks import Input
from sortd.settings.line import Line
from sortd.tracking.dialects import dialect_of
from sortd.vision.imaging.frame import Frame

# A line that is being commissioned has these as a matter of course.
_ORDINARY_ALARMS = (Alarm.NO_RECIPE, Alarm.BELT_STOPPED)
# The inputs themselves are reported.
_INPUT_ALARMS = (Alarm.EMERGENCY_STOP, Alarm.LOW_AIR, Alarm.BIN_FULL)


def examine_daemon(line: Line, budget: Budget, daemon: Client, watch_s: float) -> Iterator[Finding]:
    before = daemon.status()
    yield ok("daemon", f"is {before['state']}; end it to test the controller's program too")
    start_s = time.monotonic()
    time.sleep(watch_s)
    after = daemon.status()
    seconds = time.monotonic() - start_s
    yield from _alarms(after)
    yield from signs.judge_inputs(_inputs(after))
    if after["mqtt_protocol"] == "3.1.1":
        text = "the broker knows only MQTT 3.1.1, so records that it refuses are lost unseen"
        yield warning("mqtt", text, "Check its access list, or use a broker with MQTT 5.")
    if after["camera"]:
        yield from _camera(after["camera"], daemon)
    if not after["link_up"]:
        return
    yield signs.judge_round_trip(line, after["round_trip_s"])
    if after["pairing_window_s"] and not line.is_wide:
        yield signs.judge_pairing(budget, after["pairing_window_s"])
    yield from _unpaired(line, before["counters"], after["counters"])
    yield _latency(budget, daemon, after["round_trip_s"])
    if dialect_of(line.controller).commands_gates:
        watch = signs.Watch(
            moved_mm=(after["encoder_count"] - before["encoder_count"]) / line.belt.counts_per_mm,
            seconds=seconds,
            pieces=after["counters"].get("pieces", 0) - before["counters"].get("pieces", 0),
            frames=None,  # the daemon has an alarm for missing ones
            always_blocked=bool(_inputs(before) & _inputs(after) & Input.FORK_BLOCKED),
        )
        yield signs.judge_encoder(line, watch)
        if not line.is_wide:
            yield from signs.judge_fork(line, watch)


def _unpaired(line: Line, before: dict[str, int], after: dict[str, int]) -> Iterator[Finding]:
    """Frames that arrive, but at no pulse's time."""
    unpaired, pieces = (
        after.get(key, 0) - before.get(key, 0) for key in ("frames-extra", "pieces")
    )
    if unpaired > max(2, pieces / 2):
        yield fault(
            "timestamp",
            f"{unpaired} frames came whose timestamps fit no pulse",
            "End the daemon, and run `sortd calibrate timestamp`. If that changes nothing, "
            "shield the trigger wire.",
            line.source.place("camera", "stamp_delay"),
        )


def _inputs(status: dict[str, Any]) -> int:
    return sum(Input[name.upper().replace("-", "_")] for name in status["inputs"])


def _alarms(status: dict[str, Any]) -> Iterator[Finding]:
    for raised in status["alarms"]:
        name, alarm = raised["name"], ALARMS[raised["name"]]
        if name not in _INPUT_ALARMS:
            stops = raised["active"] and alarm.effect > Effect.WARN
            report = fault if stops and name not in _ORDINARY_ALARMS else warning
            text = (
                f"{name}{'' if raised['active'] else ' (past)'}: {alarm.cause} {raised['detail']}"
            )
            yield report("alarm", " ".join(text.split()), alarm.remedy)


def _camera(report: dict[str, Any], daemon: Client) -> Iterator[Finding]:
    yield ok("camera", f"{report['model']}, serial {report['serial']}")
    if report["lost_frames"]:
        text = f"{report['lost_frames']} frames were lost on the way, of {report['frames']}"
        yield warning("camera", text, "Check its cable, and the USB or network settings.")
        yield from pc.examine_network()
    try:
        png = np.frombuffer(daemon.snapshot(), np.uint8)
    except SortdError as error:
        yield failure("picture", error)
    else:
        yield examine_picture(Frame(np.asarray(cv2.imdecode(png, cv2.IMREAD_COLOR))))


def _latency(budget: Budget, daemon: Client, round_trip_s: float) -> Finding:
    times_ms = [piece["vision_ms"] for piece in daemon.get("/api/pieces") if piece["vision_ms"]]
    if not times_ms:
        return warning("timing", "no piece has been judged yet", "Feed a few, and test again.")
    frame_s = sum(budget.steps_s[step] for step in ("trigger", "exposure", "transfer"))
    return signs.judge_latency(budget, frame_s + median(times_ms) / 1e3, round_trip_s)
