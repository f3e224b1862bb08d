"""The words that every part shares. Nothing here imports numpy."""
