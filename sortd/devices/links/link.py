"""What every link offers: write one block, read one block."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from sortd.model.windows import Window

Written = TypeVar("Written", contravariant=True)
Read = TypeVar("Read", covariant=True)


@dataclass(frozen=True, slots=True)
class Exchange(Generic[Read]):
    block: Read
    # When the controller can have made the block: after the request had crossed the wire, and
    # before the reply began to. The controller's scan is not allowed for.
    made: Window
    round_trip_s: float


class Link(Protocol[Written, Read]):
    """One task owns a link, and never has two exchanges under way."""

    async def exchange(self, block: Written) -> Exchange[Read]:
        """Connects if need be, sets a fresh nonce, and returns the block that echoes it.

        Raises LinkError, and is then fit to be called again.
        """

    async def close(self) -> None: ...
