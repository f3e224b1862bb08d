"""How `records.disk_limit` is shared out, and how long it lasts."""

from sortd.settings.line import Line

RECORDS_SHARE = 0.5  # kept pictures have the rest
BYTES_A_RECORD = 150  # with its place in the index of times


def records_limit_bytes(line: Line) -> int:
    return int(line.records.disk_limit_bytes * RECORDS_SHARE)


def pictures_limit_bytes(line: Line) -> int:
    return line.records.disk_limit_bytes - records_limit_bytes(line)


def hours_held(line: Line, pieces_per_s: float) -> float:
    """After that, the oldest pieces make room."""
    return records_limit_bytes(line) / BYTES_A_RECORD / pieces_per_s / 3600
