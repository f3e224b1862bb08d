"""Whole slabs: their edges, their tone from end to end, their defects and their grade."""
