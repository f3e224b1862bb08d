import asyncio
from contextlib import AsyncExitStack
from time import monotonic

import pytest

from hw_sim.links.options import LinkOptions
from hw_sim.links.serving import serve
from sortd.devices.links.opening import open_link
from sortd.protocol.blocks import Reply, Request
from sortd.protocol.handshake import Question
from sortd.settings.line import ControllerSettings
from sortd.tracking.dialects import dialect_of


class Witness:
    """A controller that remembers what it acted on, and shows the PC's own clock."""

    def __init__(self):
        self.acted_on = []
        self.shows = {}
        self.started_s = monotonic()
        self._nonce = 0

    def exchange(self, block):
        if block.nonce != self._nonce:
            self._nonce = block.nonce
            self.acted_on.append(block)
        if isinstance(block, Request):
            now_us = int((monotonic() - self.started_s) * 1e6)
            return Reply(nonce=block.nonce, now_us=now_us, count=block.camera_counts, **self.shows)
        return Question(nonce=block.nonce, piece=block.piece, **self.shows)


@pytest.fixture
def witness():
    return Witness()


@pytest.fixture
async def closing():
    async with AsyncExitStack() as stack:

        def close_later(thing):
            stack.push_async_callback(thing.close)
            return thing

        yield close_later


@pytest.fixture
def link_to(closing):
    """`link_to(mapping)` is sortd's link for a line file's `controller:` mapping."""

    def make(mapping):
        settings = ControllerSettings.model_validate({"timeout": "5 s"} | mapping)
        return closing(open_link(settings, dialect_of(settings)))

    return make


@pytest.fixture
def connect(witness, closing, link_to):
    """Serves the witness with some options, and links to it with some settings changed."""

    async def make(kind, settings=None, **options):
        server = closing(await serve(kind, witness, LinkOptions(**options)))
        return link_to(server.settings | (settings or {})), server

    return make


@pytest.fixture
def until():
    async def wait(condition):
        async with asyncio.timeout(30):
            while not condition():
                await asyncio.sleep(0.005)

    return wait
