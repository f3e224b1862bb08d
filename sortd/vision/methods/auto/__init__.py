"""sortd's own method."""

NAMES = {"nugget": ("auto",), "slab": ("auto",)}
