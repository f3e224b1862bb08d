"""Array types, and the one way that a loop over pixels is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]  # what a model file stores
Colour = tuple[float, float, float]  # blue, green, red

# A plain number in a compiled loop would widen all that it touches, and halve the speed.
f32 = cast(Callable[[Any], float], np.float32)
i32 = cast(Callable[[Any], int], np.int32)
u64 = cast(Callable[[Any], int], np.uint64)  # an index with no sign needs no test for wrapping

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compiles on first use, keeps the result on disk, and lets other threads run meanwhile."""
    return _compiled(function, "never")


def inlined(function: Function) -> Function:
    """For one pixel's work. A loop that has to call it cannot run in vectors."""
    return _compiled(function, "always")


def _compiled(function: Function, inline: str) -> Function:
    # Sums may be reordered, and nothing checks for division by zero: both let loops vectorise.
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
    # A loop that is left as a call is built twice, and the builds round differently. The run
    # that compiles would use one of them, and each run that loads from disk the other.
    options["forceinline"] = True
    try:
        return cast(Function, numba.njit(cache=True, inline=inline, **options)(function))
    except RuntimeError:  # a read-only install with no home folder has nowhere to keep it
        return cast(Function, numba.njit(inline=inline, **options)(function))
