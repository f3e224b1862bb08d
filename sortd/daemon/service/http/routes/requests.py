"""What the routes' requests and answers have in common."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Query, Request
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict

from sortd.daemon.service.commands import Commands
from sortd.model.errors import InputError

UPLOAD_WITHIN_S = 300.0


class Body(BaseModel):
    # A misspelt key would otherwise be an order half obeyed.
    model_config = ConfigDict(extra="forbid", str_max_length=200, allow_inf_nan=False)


async def _commands(request: Request) -> Commands:  # async, so that Stop never waits for a thread
    commands: Commands = request.app.state.commands
    return commands


async def _upload(request: Request) -> AsyncIterator[bytes]:
    """One at a time, since each is held in memory."""
    async with request.app.state.one_upload:
        try:
            async with asyncio.timeout(UPLOAD_WITHIN_S):
                content = await request.body()
        except TimeoutError:
            raise InputError("the upload took too long", "Send it again.") from None
        yield content


Api = Annotated[Commands, Depends(_commands)]
Upload = Annotated[bytes, Depends(_upload, scope="function")]
After = Annotated[int | None, Query(ge=0, lt=2**63, description="List what follows this id.")]
Before = Annotated[float, Query(description="List the newest before this time.")]
Limit = Annotated[int, Query(ge=1, le=10_000)]


def download(file_name: str) -> dict[str, str]:
    """The header that has a browser save the answer."""
    return {"content-disposition": f"attachment; filename*=utf-8''{quote(file_name, safe='')}"}


def answers_with(media_type: str) -> dict[str, Any]:
    """A route's options, for an answer that is not JSON."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}
