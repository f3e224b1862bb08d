"""The parquet paper's methods: ten colour descriptors, in three colour spaces."""

_SPACES = ("rgb", "hsv", "lab")
_DESCRIPTORS = (
    *("mean", "mean-homogeneity", "mean-std", "mean-moments", "quartiles", "quintiles"),
    *("marginal-8", "marginal-16", "marginal-32", "histogram-3d"),
)
NAMES = {"slab": tuple(f"{space}-{name}" for space in _SPACES for name in _DESCRIPTORS)}
