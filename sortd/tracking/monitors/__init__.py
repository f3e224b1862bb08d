"""Watch the optional sensors for slip, and for dead or stuck gates."""
