"""Finds and judges the nuggets that lie all over a wide belt. Start in `reader.py`."""
