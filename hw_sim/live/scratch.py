"""A folder for pictures that sortd is to look at."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@asynccontextmanager
async def scratch_folder() -> AsyncIterator[Path]:
    """Deleting a gigabyte takes long enough to silence the link, so a thread does it."""
    folder = TemporaryDirectory(prefix="hw-sim-")
    try:
        yield Path(folder.name)
    finally:
        await asyncio.to_thread(folder.cleanup)
