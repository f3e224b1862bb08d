"""The control process: owns the link, and supervises the other two."""
