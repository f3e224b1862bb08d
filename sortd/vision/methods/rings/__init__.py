"""The amber paper's method."""

NAMES = {"nugget": ("rings",)}
