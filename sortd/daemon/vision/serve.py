"""Opens the camera, however long that takes, and runs the frame loop on it."""

import select
import sys
import time
from contextlib import closing, suppress

import structlog

from sortd.daemon.configure import Configure
from sortd.daemon.vision.frame_loop import POLL_S, FrameLoop
from sortd.daemon.vision.judge import Judge
from sortd.daemon.vision.picture_sender import PictureSender
from sortd.daemon.vision.tuning import tune_process
from sortd.devices.camera.camera import Camera
from sortd.devices.camera.shutter import Shutter
from sortd.ipc import messages
from sortd.ipc.channel import Channel
from sortd.model.alarms import Alarm
from sortd.model.errors import CameraError
from sortd.settings.line import Line
from sortd.tracking.clocks import MAX_FRAME_AGE_S

log = structlog.get_logger()

REOPEN_PAUSE_S = 0.5
REOPEN_FOR_S = 60.0  # then a new process tries, in case the vendor's driver is what is stuck
USABLE_SHARE = 0.85  # of the time to the first gate; the rest is for the link and the valve


def serve(channel: Channel, configure: Configure) -> None:
    """Returns when control has gone. A lost camera ends the process, and the next one opens it."""
    tune_process()
    sys.setswitchinterval(POLL_S)  # the longest that another thread may keep a frame waiting
    line = configure.line
    try:
        with (
            suppress(EOFError),
            _open_camera(channel, line) as camera,
            closing(Judge(line, camera, usable_age_s(line))) as judge,
            closing(PictureSender(line, configure.picture_socket)) as sender,
        ):
            log.info("camera opened", model=camera.model, serial=camera.serial)
            FrameLoop(channel, Shutter(camera), judge, sender, usable_age_s(line)).run()
    except CameraError as error:
        raise _placed(error, line) from None


def usable_age_s(line: Line) -> float:
    """How old a frame may be, for its piece to be still short of every gate."""
    to_gate_mm = min(gate.distance_mm for gate in line.gates.values()) - line.camera.distance_mm
    return USABLE_SHARE * min(MAX_FRAME_AGE_S, to_gate_mm / line.belt.max_speed_mm_per_s)


def _placed(error: CameraError, line: Line) -> CameraError:
    where = line.source.error(tuple(error.where.split(".")), error.cause).where
    return CameraError(error.cause, error.remedy, where)


def _open_camera(channel: Channel, line: Line) -> Camera:
    deadline_s = time.monotonic() + REOPEN_FOR_S
    reported = None
    while True:
        try:
            return Camera(line.camera)
        except CameraError as error:
            if time.monotonic() > deadline_s:
                raise
            if error.cause != reported:
                reported, placed = error.cause, _placed(error, line)
                channel.send(messages.CannotStart(placed.cause, placed.remedy, placed.where))
                channel.send(messages.AlarmChange(Alarm.CAMERA_LOST, True, str(placed)))
        select.select([channel], [], [], REOPEN_PAUSE_S)
        channel.receive()  # control repeats what matters once vision is alive
