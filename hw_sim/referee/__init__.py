"""Scores the bins and the records against the truth. It uses none of sortd's code."""
