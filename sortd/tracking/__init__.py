"""Where each piece is, and which picture shows it. Pure: the time is always handed in."""
