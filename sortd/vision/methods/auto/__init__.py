"""sortd's own method."""
