"""Reads and edits YAML, keeping the line of every key."""
