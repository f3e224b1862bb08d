"""Asks for what the page's overview does, from a process of its own, as a browser would.

In the simulator's own loop, reading the answers would be counted as sortd's latency.
"""

import asyncio
import os
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx

PICTURES_SHOWN = 12
START_S = 1.0
# For a real browser: the operator's screen, and Chromium's switches.
PANEL = {"width": 1024, "height": 768}
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@asynccontextmanager
async def browsing(url: str) -> AsyncIterator[None]:
    process = await asyncio.create_subprocess_exec(sys.executable, "-m", __name__, url)
    await asyncio.sleep(START_S)
    try:
        yield
    finally:
        process.kill()  # raises if the browser has failed
        await process.wait()


def main(url: str) -> None:
    parent = os.getppid()
    with httpx.Client(base_url=url, trust_env=False) as client:
        while os.getppid() == parent:
            client.get("/api/status")
            for picture in client.get("/api/pictures").json()[:PICTURES_SHOWN]:
                client.get(f"/api/pictures/{picture['id']}.jpg")
            time.sleep(1)


if __name__ == "__main__":
    main(sys.argv[1])
