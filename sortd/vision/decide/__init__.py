"""From a piece's scores to its lane."""
