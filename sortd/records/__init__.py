"""Records and kept pictures on disk."""
