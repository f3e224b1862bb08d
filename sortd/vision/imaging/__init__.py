"""Frames, and the corrections for camera and light."""
