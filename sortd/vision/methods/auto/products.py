"""Matrix products in which each row's rounding is its own.

BLAS rounds a row by how many come with it, and a verdict must not depend on neighbours.
"""

import numpy as np

from sortd.vision.imaging.compiled import Array, compiled, f32, inlined

_VECTOR = 16  # floats
Four = tuple[float, float, float, float]


class Matrix:
    def __init__(self, values: Array) -> None:
        self._shape = values.shape
        self._columns = _padded(np.ascontiguousarray(values.T, np.float32))

    def applied_to(self, rows: Array) -> Array:
        """As `rows @ values`."""
        if rows.shape[1:] != self._shape[:1]:  # compiled loops check no bounds
            raise ValueError("the model's arrays do not fit each other")
        return _dots(_padded(rows), self._columns, len(rows), self._shape[1])


@compiled
def _padded(rows: Array) -> Array:
    """To fours of rows, each of whole vectors that straddle no two lines of the cache."""
    count, length = -(-len(rows) // 4) * 4, -(-rows.shape[1] // _VECTOR) * _VECTOR
    memory = np.zeros(count * length + _VECTOR, np.float32)
    start = (_VECTOR - np.int64(memory.ctypes.data // 4 % _VECTOR)) % _VECTOR
    padded = memory[start : start + count * length].reshape(count, length)
    for row in range(len(rows)):
        for k in range(rows.shape[1]):
            padded[row, k] = rows[row, k]
    return padded


@compiled
def _dots(rows: Array, columns: Array, row_count: int, column_count: int) -> Array:
    """Four rows by four columns at a time, whose sums all stay in registers."""
    products = np.empty((len(rows), len(columns)), np.float32)
    for i in range(0, len(columns), 4):
        for j in range(0, len(rows), 4):
            a = b = c = d = f32(0), f32(0), f32(0), f32(0)
            for k in range(rows.shape[1]):
                four = columns[i, k], columns[i + 1, k], columns[i + 2, k], columns[i + 3, k]
                a, b = _plus(a, rows[j, k], four), _plus(b, rows[j + 1, k], four)
                c, d = _plus(c, rows[j + 2, k], four), _plus(d, rows[j + 3, k], four)
            for n in range(4):
                products[j, i + n], products[j + 1, i + n] = a[n], b[n]
                products[j + 2, i + n], products[j + 3, i + n] = c[n], d[n]
    return np.ascontiguousarray(products[:row_count, :column_count])


@inlined
def _plus(sums: Four, factor: float, four: Four) -> Four:
    return (
        sums[0] + factor * four[0],
        sums[1] + factor * four[1],
        sums[2] + factor * four[2],
        sums[3] + factor * four[3],
    )
