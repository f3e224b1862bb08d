"""The amber paper's method."""
