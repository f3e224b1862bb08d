"""Turns what control reports into records."""
