"""A whole line in one file, and back."""
