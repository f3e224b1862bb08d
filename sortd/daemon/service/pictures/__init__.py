"""Vision's pictures: shown on the page, and kept."""
