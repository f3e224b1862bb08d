"""Array types, and the one way that a loop over pixels is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]  # what a model file stores
Colour = tuple[float, float, float]  # blue, green, red

# A plain number in a compiled loop would widen all that it touches, and halve the speed.
f32 = cast(Callable[[Any], float], np.float32)

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compiles on first use, keeps the result on disk, and lets other threads run meanwhile."""
    # Sums may be reordered, and nothing checks for division by zero: both let loops vectorise.
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # a read-only install with no home folder has nowhere to keep it
        return cast(Function, numba.njit(**options)(function))


def _prefetch(_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        start = context.make_array(array)(context, builder, arguments[0]).data
        byte, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(builder.gep(start, [arguments[1]]), byte)
        kind = ir.FunctionType(ir.VoidType(), [byte, number, number, number])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        builder.call(hint, [address, number(0), number(3), number(1)])  # to read, keep near, data

    return numba.void(array, index), generate


# In a compiled loop: starts `array[index]` on its way to the cache. Any index is harmless.
prefetch = cast(Callable[[Array, int], None], intrinsic(_prefetch))
