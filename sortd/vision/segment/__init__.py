"""Finds the pieces in a frame, and cuts them out."""
