"""Control's dealings with a service whose part the test plays."""

import asyncio
import os
import socket
import subprocess
import time
from pathlib import Path
from unittest.mock import Mock

import pytest

from sortd.daemon.configure import Configure
from sortd.daemon.control.children import Children
from sortd.ipc.channel import Channel
from sortd.ipc.messages import Alive
from sortd.model.records import Gap
from sortd.model.states import Mode
from sortd.settings.line import Line
from tests.tracking.scripted_line import LINE, ScriptedLine


@pytest.fixture
def started(monkeypatch):
    """The child's end of each channel, in place of a process."""
    ends = []

    def start(command, pass_fds, **options):
        ends.append(Channel(socket.socket(fileno=os.dup(pass_fds[0]))))
        ends[-1].send(Alive())
        return Mock(**{"wait.return_value": 0})

    monkeypatch.setattr(subprocess, "Popen", start)
    yield ends
    for end in ends:
        end.close()


async def test_hung_service_takes_with_it_only_the_records_in_its_socket(started):
    line = ScriptedLine()
    children = Children(Configure(Line.model_validate(LINE), Path(), Path()), line.handle)

    async def supervise_until_ready():
        while not children.service.is_ready:
            children.service.supervise(time.monotonic())
            await asyncio.sleep(0)

    def gaps_at(end):
        return [each.pieces for each in end.receive() if isinstance(each, Gap)]

    await supervise_until_ready()
    for number in range(5000):
        children.add_record(Gap(number, ""))
    while children.send_records():
        pass
    in_socket = gaps_at(started[0])
    started[0].close()
    while children.service.is_ready:
        await asyncio.sleep(0)
    await supervise_until_ready()
    received = []
    while children.has_records or not children.service.flush():
        children.send_records()
        received += gaps_at(started[1])
    received += gaps_at(started[1])
    await children.service.stop()
    assert received and received == list(range(received[0], 5000))
    assert received[0] <= len(in_socket) + 1

    line.run(1)
    status = line.logic.status(0)
    assert (status.mode, line.request.recipe) == (Mode.SORT, 7)


async def test_child_that_keeps_dying_is_restarted_ever_more_slowly(started):
    service = Children(Configure(Line.model_validate(LINE), Path(), Path()), Mock()).service
    waits_s = []
    for _ in range(7):
        waits_s.append(0)
        while len(started) < len(waits_s):
            service.supervise(time.monotonic() + waits_s[-1])
            waits_s[-1] += len(started) < len(waits_s)
        while not service.is_ready:
            await asyncio.sleep(0)
        started[-1].close()
        while service.is_ready:
            await asyncio.sleep(0)
    assert waits_s[:3] == [0, 0, 0] and 0 < waits_s[4] < waits_s[5] < waits_s[6]
