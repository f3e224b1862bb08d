"""Judges a wide belt's pieces in another process, while vision reads the next picture.

It is a process because two threads that pass Python's lock to and fro are no quicker than one.
Its verdicts are exactly vision's own, so vision judges whatever it is too slow or too dead for.
"""

import gc
import math
import os
import pickle
import select
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from itertools import count
from tempfile import TemporaryFile

import numpy as np
import structlog

from sortd.daemon.vision.tuning import tune_process
from sortd.vision.belt.judging import judge_found
from sortd.vision.belt.pieces import BeltPiece
from sortd.vision.segment.cutout import CutOut
from sortd.vision.sorter import Judgement, Sorter

log = structlog.get_logger()

CORES_FOR_THE_REST = 2  # one reads the pictures, and one serves control and the service
RESTART_PAUSE_S = 10.0
_NO_PIXELS = np.empty((0, 0), np.uint8)


def has_spare_core() -> bool:
    return len(os.sched_getaffinity(0)) > CORES_FOR_THE_REST


class SecondCore:
    """It takes one picture's pieces at a time. No call waits for much more than `patience_s`."""

    process: subprocess.Popen[bytes]
    _owes_answer: bool

    def __init__(self, sorter: Sorter, patience_s: float) -> None:
        self._sorter, self._patience_s = sorter, patience_s
        self._due_s = self._restart_s = -math.inf
        self._start()

    def take(self, pieces: list[BeltPiece]) -> bool:
        """False if it is starting, dead, or still at pieces that it was late with."""
        if self.process.returncode is not None and time.monotonic() >= self._restart_s:
            self._start()
        if self._owes_answer:
            self._receive(0)
        if self._owes_answer or self.process.returncode is not None:
            return False
        try:
            self._socket.sendall(pickle.dumps(pieces, pickle.HIGHEST_PROTOCOL))
        except OSError as error:
            self._give_up(error)
            return False
        self._owes_answer, self._due_s = True, time.monotonic() + self._patience_s
        return True

    @property
    def is_working(self) -> bool:
        """On the pieces that it took last, and not yet late."""
        return self._owes_answer and time.monotonic() < self._due_s and not self._has_answered(0)

    def judgements(self) -> list[Judgement] | None:
        """Of the pieces that it took last, or None if it is late. Cut-outs have no pixels."""
        return self._receive(max(0.0, self._due_s - time.monotonic()))

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._answers.close()
        self._socket.close()
        self._owes_answer = False

    def _start(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(self._patience_s)
        self._answers, self._owes_answer = self._socket.makefile("rb"), True  # that it is ready
        with theirs, TemporaryFile() as sorter:  # a pipe would wait for the process to start
            pickle.dump(self._sorter, sorter)
            sorter.seek(0)
            command = sys.executable, "-P", "-m", __name__, str(theirs.fileno())
            self.process = subprocess.Popen(
                command, stdin=sorter, pass_fds=[theirs.fileno()], process_group=0
            )

    def _has_answered(self, wait_s: float) -> bool:
        return bool(select.select([self._socket], [], [], wait_s)[0])

    def _receive(self, wait_s: float) -> list[Judgement] | None:
        if not self._has_answered(wait_s):
            return None
        try:
            judgements: list[Judgement] = pickle.load(self._answers)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self._give_up(error)
            return None
        self._owes_answer = False
        return judgements

    def _give_up(self, error: Exception) -> None:
        log.warning("vision goes on without its second core for now", error=repr(error))
        self._restart_s = time.monotonic() + RESTART_PAUSE_S
        self.close()


def _serve(vision: socket.socket) -> None:
    tune_process()
    sorter, jobs = pickle.load(sys.stdin.buffer), vision.makefile("rb")
    judgements: list[Judgement] = []
    for number in count():
        vision.sendall(pickle.dumps([*map(_without_pixels, judgements)], pickle.HIGHEST_PROTOCOL))
        judgements = judge_found(pickle.load(jobs), sorter)
        if not number:
            gc.freeze()  # a full collection of all that numba has loaded would make it late


def _without_pixels(judged: Judgement) -> Judgement:
    if not isinstance(judged.piece, CutOut):
        return judged
    return judged._replace(piece=replace(judged.piece, pixels=_NO_PIXELS, mask=_NO_PIXELS))


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError, pickle.UnpicklingError):  # vision has gone
        _serve(socket.socket(fileno=int(sys.argv[1])))
