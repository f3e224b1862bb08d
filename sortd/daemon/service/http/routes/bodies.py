"""What the routes' requests and answers have in common."""

from typing import Annotated
from urllib.parse import quote

from fastapi import Query
from pydantic import BaseModel, ConfigDict

After = Annotated[int | None, Query(ge=0, lt=2**63, description="List what follows this id.")]
Limit = Annotated[int, Query(ge=1, le=10_000)]


class Body(BaseModel):
    # A misspelt key would otherwise be an order half obeyed.
    model_config = ConfigDict(extra="forbid", str_max_length=200, allow_inf_nan=False)


def download(file_name: str) -> dict[str, str]:
    """The header that has a browser save the answer."""
    return {"content-disposition": f"attachment; filename*=utf-8''{quote(file_name, safe='')}"}
