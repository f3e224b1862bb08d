"""Which files count as photos. `sortd check` asks, and has no time to import their reader."""

SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff"})
MAX_MEGAPIXELS = 64
MAX_MEGABYTES = 400
