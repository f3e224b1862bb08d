"""The base of every typed answer that leaves the daemon as JSON."""

from pydantic import BaseModel, ConfigDict


class Described(BaseModel):
    """A field whose key is a word of Python's, such as `pass`, has that key as its alias."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, validate_by_name=True, serialize_by_alias=True
    )
