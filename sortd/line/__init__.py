"""The line's states, stop latch and recipe changes. Pure: events in, outputs out."""
