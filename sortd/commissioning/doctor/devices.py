"""Examines the camera and the controller directly, while no daemon has them."""

import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from statistics import median
from timeit import repeat

from sortd.commissioning.bench import PAUSE_S, Bench
from sortd.commissioning.budget import VISION_S, Budget, budget_of
from sortd.commissioning.calibration.timestamps import measure_stamp_delay
from sortd.commissioning.doctor import controller, pc, signs
from sortd.commissioning.doctor.picture import examine_picture
from sortd.commissioning.findings import Finding, failure, fault, ms, ok, warning
from sortd.commissioning.line_check import check_budget
from sortd.devices.camera.camera import SNAPSHOT_WAIT_S, Camera
from sortd.devices.camera.discovery import list_cameras
from sortd.devices.camera.producers import find_producers
from sortd.model.errors import CameraError, SortdError
from sortd.protocol.blocks import Input
from sortd.recipes.sorters import load_sorter
from sortd.settings.line import Line, Region
from sortd.tracking.dialects import dialect_of
from sortd.vision.imaging.frame import Frame

PICTURES = 7
PULSES = 5


class DeviceExam:
    """A device that fails leaves its measurements unknown, and the others are still examined."""

    def __init__(self, line: Line, budget: Budget, watch_s: float) -> None:
        self._line, self._budget, self._watch_s = line, budget, watch_s
        self._open = ExitStack()
        self._camera: Camera | None = None
        self._verdict_s: float | None = None
        self._camera_clock_s = 0.0

    def findings(self) -> Iterator[Finding]:
        answers = not dialect_of(self._line.controller).commands_gates
        with self._open:
            for topic, exam in (
                ("camera", self._examine_camera),
                ("controller", self._examine_result_plc if answers else self._examine_controller),
            ):
                try:
                    yield from exam()
                except SortdError as error:
                    yield failure(topic, error)

    def _examine_camera(self) -> Iterator[Finding]:
        producers = find_producers(self._line.camera.producer)
        cameras = list_cameras(producers)
        yield ok("producer", ", ".join(map(str, producers)))
        for found in cameras:
            yield ok("camera", f"found {found.vendor} {found.model}, serial {found.serial}")
        if not cameras or any(found.transport == "GEV" for found in cameras):
            yield from pc.examine_network()
        camera = self._open.enter_context(Camera(self._line.camera))
        if camera.transport == "U3V":
            yield from pc.examine_usb(camera.pool_bytes)
        frame = camera.snapshot()
        yield examine_picture(frame)
        if not camera.has_trigger:
            yield fault("camera", "cannot be triggered", "Use one with a trigger input.")
            return
        yield from self._judge_view(frame)
        yield from self._time_camera(camera, frame)
        self._camera = camera

    def _judge_view(self, frame: Frame) -> Iterator[Finding]:
        """What `check` could not say, if no file gives the size of the picture."""
        line, camera = self._line, self._line.camera
        depends_on_it = line.is_wide or (self._budget.sight.of_slabs and camera.sensor == "area")
        if depends_on_it and not camera.region:
            said = list(check_budget(line, self._budget))
            region = Region(width=frame.width, height=frame.height)
            line = line.model_copy(update={"camera": camera.model_copy(update={"region": region})})
            self._budget = budget_of(line)
            yield from (each for each in check_budget(line, self._budget) if each not in said)

    def _time_camera(self, camera: Camera, frame: Frame) -> Iterator[Finding]:
        camera.divert_trigger(to_software=True)
        frame_s = median(_frame_time_s(camera) for _ in range(PICTURES))
        camera.divert_trigger(to_software=False)
        readings = [reading for _ in range(PICTURES) if (reading := camera.read_clock())]
        self._camera_clock_s = min((window.width_s for _, window in readings), default=frame_s)
        self._verdict_s = frame_s + (yield from self._time_vision(frame))
        transfer_s = frame_s - camera.exposure_s
        if transfer_s > 2 * self._line.camera.transfer_time_s + signs.NOTICEABLE_S:
            yield warning(
                "camera",
                f"a frame takes {ms(transfer_s)} to arrive, which `sortd check` does not know",
                f"Set camera.transfer_time to {ms(transfer_s)}.",
                self._line.source.place("camera", "transfer_time"),
            )

    def _time_vision(self, frame: Frame) -> Generator[Finding, None, float]:
        line = self._line
        try:
            sorter = line.recipe and load_sorter(line.recipes / f"{line.recipe}.yaml", line)
        except SortdError as error:
            yield warning("recipe", error.cause, error.remedy, error.where)
            return VISION_S
        if not sorter:
            yield ok(
                "vision", f"the line file names no recipe to time, so {ms(VISION_S)} is allowed"
            )
            return VISION_S
        # The view may be empty, and `warm` judges a piece of its own.
        vision_s = median(repeat(lambda: sorter.warm(frame), repeat=PICTURES, number=1))
        yield ok("vision", f"{line.recipe} takes {ms(vision_s)} a picture")
        return vision_s

    def _examine_result_plc(self) -> Iterator[Finding]:
        exchanges = controller.exchanges_with_result_plc(self._line)
        yield controller.speaks_the_map(self._line)
        yield from self._judge_timing(median(each.round_trip_s for each in exchanges))
        yield from signs.judge_inputs(exchanges[-1].block.inputs)

    def _examine_controller(self) -> Iterator[Finding]:
        line = self._line
        bench = self._open.enter_context(Bench(line))
        exchanges = controller.exchanges_with(bench)
        yield controller.speaks_the_map(line)
        yield from controller.examine_capacity(line, bench)
        yield controller.examine_refusal(line, bench)
        yield from self._judge_timing(median(each.round_trip_s for each in exchanges))
        window_s = bench.belt.when(bench.exchange().block.now_us).width_s + self._camera_clock_s
        window_s += line.camera.trigger_delay_s + self._budget.steps_s["exposure"]
        window_s += line.controller.scan_s if line.controller.stamps == "scan" else 0
        if not line.is_wide:
            yield signs.judge_pairing(self._budget, window_s)
        yield from signs.judge_inputs(exchanges[-1].block.inputs)
        watch = self._watch(bench)
        yield from controller.examine_clock(line, bench)
        yield signs.judge_encoder(line, watch)
        if self._camera:  # it may have taken another trigger line than the default
            line = line.model_copy(update={"camera": self._camera.settings})
        if not line.is_wide:
            yield from signs.judge_fork(line, watch)
        is_running = watch.moved_mm > line.belt.tolerance_mm
        wire_is_named = watch.pieces and watch.frames == 0
        if self._camera and line.camera.trigger == "hardware" and is_running and not wire_is_named:
            yield _examine_timestamps(line, bench, self._camera)

    def _judge_timing(self, round_trip_s: float) -> Iterator[Finding]:
        yield signs.judge_round_trip(self._line, round_trip_s)
        if self._verdict_s is not None:
            yield signs.judge_latency(self._budget, self._verdict_s, round_trip_s)

    def _watch(self, bench: Bench) -> signs.Watch:
        camera = self._camera if self._line.camera.trigger == "hardware" else None
        bench.catch_up()
        bench.passings.clear()
        _count_frames(camera, 0)
        start_s, start_mm, frames, blocked = time.monotonic(), bench.belt.position_mm, 0, True
        while True:
            blocked &= bool(bench.exchange().block.inputs & Input.FORK_BLOCKED)
            if (seconds := time.monotonic() - start_s) > self._watch_s:
                break
            frames += _count_frames(camera, 0)
            time.sleep(PAUSE_S)
        if bench.passings and not frames:  # the only piece may have been pulsed just now
            frames = _count_frames(camera, SNAPSHOT_WAIT_S)
        moved_mm = bench.belt.position_mm - start_mm
        return signs.Watch(
            moved_mm, seconds, len(bench.passings), frames if camera else None, blocked
        )


def _examine_timestamps(line: Line, bench: Bench, camera: Camera) -> Finding:
    try:
        delay = measure_stamp_delay(line, bench, camera, PULSES)
    except SortdError as error:
        return failure("trigger", error)
    text = f"a frame is stamped {delay} after its pulse"
    if delay.fits(line.camera.stamp_delay_s):
        return ok("timestamp", text)
    return fault(
        "timestamp",
        f"{text}, which the line file does not allow for, so no picture would find its piece",
        "Run `sortd calibrate timestamp`.",
        line.source.place("camera", "stamp_delay"),
    )


def _frame_time_s(camera: Camera) -> float:
    _count_frames(camera, 0)
    start_s = time.monotonic()
    camera.fire()
    if (shot := camera.fetch(SNAPSHOT_WAIT_S)) is None:
        raise CameraError("it loses frames", "Check its cable, and the USB or network settings.")
    camera.release(shot)
    return shot.arrived_s - start_s


def _count_frames(camera: Camera | None, wait_s: float) -> int:
    frames = 0
    while camera and (shot := camera.fetch(0 if frames else wait_s)):
        camera.release(shot)
        frames += 1
    return frames
