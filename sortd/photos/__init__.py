"""Photo files on disk."""
