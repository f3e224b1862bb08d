"""How pieces become known: the one part of tracking that differs with the kind of line."""
