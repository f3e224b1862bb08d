"""Learns from photos what in the view is machine, and what is piece."""
