"""Takes frames in turn, and between two of them listens to control and watches the camera."""

import select
import time
from collections import deque
from collections.abc import Sequence

import structlog

from sortd.daemon.vision.judge import Judge
from sortd.daemon.vision.picture_sender import PictureSender
from sortd.daemon.vision.strip_judge import StripAnswer
from sortd.daemon.vision.wide_judge import WideAnswer
from sortd.devices.camera.shutter import Shutter, TimedShot
from sortd.ipc import messages
from sortd.ipc.channel import Channel
from sortd.ipc.pictures import KeepPictures
from sortd.ipc.set_ups import SetUp
from sortd.model.alarms import Alarm
from sortd.model.errors import CameraError
from sortd.model.reasons import Reason
from sortd.model.strips import FramePlaced, NewStrip

log = structlog.get_logger()

IDLE_WAIT_S = 0.05  # a frame ends the wait at once, but a message from control does not
POLL_S = 0.25e-3
ALIVE_S = 0.2
REPORT_S = 1.0
SETTLING_PATIENCE_S = 10.0


class FrameLoop:
    def __init__(
        self,
        channel: Channel,
        shutter: Shutter,
        judge: Judge,
        sender: PictureSender,
        usable_age_s: float,
    ) -> None:
        self._channel = channel
        self._shutter = shutter
        self._camera = shutter.camera
        self._judge = judge
        self._sender = sender
        self._usable_age_s = usable_age_s
        self._backlog: deque[TimedShot] = deque()
        self._alarms: set[Alarm] = set()
        self._wants_snapshot = False
        self._shed_frames = self._clock_resets = 0
        self._next_alive_s = self._next_report_s = 0.0

    def run(self) -> None:
        self._settle_clock()
        while True:
            self._turn()
            now_s = time.monotonic()
            if now_s >= self._next_alive_s:
                self._next_alive_s = now_s + ALIVE_S
                self._shutter.poll(now_s)  # also under a backlog that never ends
                self._channel.send(messages.Alive())
                self._watch_over(now_s)

    def _settle_clock(self) -> None:
        """The feeder starts when vision is alive, and its first piece must get a window."""
        self._shutter.poll(time.monotonic())
        self._camera.blank_frame({}).sampled(2)  # loads numba, while the clock settles anyway
        deadline_s = time.monotonic() + SETTLING_PATIENCE_S
        while not self._shutter.clock.is_settled(now_s := time.monotonic()):
            if now_s > deadline_s:
                raise CameraError(
                    "the camera's clock cannot be followed",
                    "Turn off PTP and timestamp resets, and run `sortd doctor`.",
                    "camera",
                )
            self._turn()

    def _turn(self) -> None:
        backlog, shutter = self._backlog, self._shutter
        timed = shutter.fetch(0) if backlog else self._wait_for_frame()
        while timed is not None:
            backlog.append(timed)
            timed = shutter.fetch(0)
        if backlog:
            self._shed_stale_frames()
            self._answer(backlog.popleft())
        for message in self._channel.receive():
            self._obey(message)
        self._pass_on(self._judge.ready())
        for loaded in self._judge.take_over():
            self._channel.send(loaded)
        for shot in self._sender.returned():
            self._camera.release(shot)
        self._end_stray_run()
        if not backlog:
            shutter.poll(time.monotonic())

    def _wait_for_frame(self) -> TimedShot | None:
        """Waiting on the camera holds the GIL and hears no message, so it suits quiet times."""
        shutter = self._shutter
        judge, sender = self._judge, self._sender
        busy = sender.is_sending or judge.is_loading or judge.is_waiting or shutter.awaits_frame
        if not busy and self._camera.settings.trigger == "hardware":
            return shutter.fetch(IDLE_WAIT_S)
        if (timed := shutter.fetch(0)) is None:
            select.select([self._channel], [], [], POLL_S if busy else IDLE_WAIT_S)
        return timed

    def _shed_stale_frames(self) -> None:
        """Gives up on the oldest, so that the rest are in time and new ones find a buffer."""
        backlog, stream = self._backlog, self._camera.stream
        too_early_s = time.monotonic() - self._usable_age_s
        while len(backlog) > 1 and backlog[0].is_piece:
            oldest = backlog[0]
            # A frame whose stamp is too old to be believed can be paired with no pulse.
            is_usable = oldest.taken is not None and oldest.taken.latest_s >= too_early_s
            if is_usable and stream.free_buffers > stream.buffers // 8:
                return
            self._send_unjudged(backlog.popleft(), Reason.OVERLOAD)
            self._camera.release(oldest.shot)
            self._judge.note_shed_frame()
            self._shed_frames += 1
            if oldest.is_wanted:
                self._shutter.want_picture()

    def _answer(self, timed: TimedShot) -> None:
        answer = None
        if timed.is_piece and self._judge.joins_pictures:
            self._send_unjudged(timed, Reason.NO_PIECE)
            self._pass_on(self._judge.join(timed))
            if self._judge.light.is_lost:
                self._judge.look_at_light(timed.shot.frame)
        elif timed.is_piece:
            answer = self._judge.answer(timed)
            self._channel.send(answer.frame)
            self._judge.correct_light(timed.shot.arrived_s)
        elif self._judge.light.is_lost:
            self._judge.look_at_light(timed.shot.frame)
        is_snapshot = timed.is_wanted and self._wants_snapshot
        self._wants_snapshot &= not is_snapshot
        most_on_loan = self._camera.stream.buffers // 3
        if not self._sender.offer(timed.shot, answer, is_snapshot, most_on_loan):
            self._camera.release(timed.shot)

    def _send_unjudged(self, timed: TimedShot, reason: Reason) -> None:
        if not timed.shot.first_line:  # of a line-scan run, only the first block has a pulse
            self._channel.send(self._judge.unjudged(timed, reason))

    def _pass_on(self, answers: Sequence[StripAnswer | WideAnswer]) -> None:
        for answer in answers:
            if isinstance(answer, WideAnswer):
                for message in answer.messages():
                    self._channel.send(message)
                self._shed_frames += answer.is_shed
                self._sender.offer_belt(answer)
            else:
                self._channel.send(answer.belt)
                for slab in answer.slabs:
                    self._sender.offer_slab(slab)
            self._judge.correct_light(answer.belt.blank.arrived_s)

    def _end_stray_run(self) -> None:
        """It revokes every shot, so none may be on loan."""
        if not self._sender.on_loan and self._judge.take_stray_run(time.monotonic()):
            self._backlog.clear()
            self._camera.end_run()

    def _obey(self, message: object) -> None:
        match message:
            case messages.TakePicture(snapshot=False):
                self._shutter.fire_for_piece()
            case messages.TakePicture():
                self._wants_snapshot = True
                self._shutter.want_picture()
            case SetUp():
                self._judge.load(message)
            case FramePlaced() | NewStrip():
                self._pass_on(self._judge.place(message))
            case KeepPictures():
                self._sender.wanted = message

    def _watch_over(self, now_s: float) -> None:
        light, clock = self._judge.light, self._shutter.clock
        level = f"{light.level:.0%} of what it was" if light.level else ""
        self._set_alarm(Alarm.LIGHT_DRIFT, light.is_drifting and not light.is_lost, level)
        self._set_alarm(Alarm.LIGHT_LOST, light.is_lost)
        if light.is_lost:
            self._shutter.want_picture()  # the feeder is held, so no piece will bring one
        was_reset = clock.contradictions > self._clock_resets
        self._clock_resets = clock.contradictions
        self._set_alarm(Alarm.CAMERA_CLOCK_RESET, was_reset or not clock.is_settled(now_s))
        if now_s >= self._next_report_s:
            self._next_report_s = now_s + REPORT_S
            self._report(now_s)

    def _report(self, now_s: float) -> None:
        camera, clock = self._camera, self._shutter.clock
        self._channel.send(
            messages.CameraReport(
                model=camera.model,
                serial=camera.serial,
                frames=camera.stream.frames,
                lost_frames=camera.stream.lost_frames,
                shed_frames=self._shed_frames,
                clock_resets=clock.contradictions,
                clock_window_s=clock.width_s if clock.is_settled(now_s) else None,
                light=self._judge.light.level,
            )
        )
        if dropped := self._sender.take_dropped():
            log.warning("pictures not kept, because the service is behind", pictures=dropped)

    def _set_alarm(self, name: Alarm, active: bool, detail: str = "") -> None:
        if active != (name in self._alarms):
            self._alarms ^= {name}
            self._channel.send(messages.AlarmChange(name, active, detail))
