"""What `check` says of the disk limit."""

import math

from sortd.commissioning.findings import Finding, ok, warning
from sortd.records.room import hours_held
from sortd.settings.line import Line

SHIFT_HOURS = 8


def check_records(line: Line, feed_per_s: float) -> Finding:
    hours = hours_held(line, feed_per_s)
    text = (
        f"the disk limit holds about {hours:,.{0 if hours >= 10 else 1}f} hours of pieces "
        f"at {feed_per_s:g} a second"
    )
    if hours >= SHIFT_HOURS:
        return ok("records", text)
    needed_gb = math.ceil(line.records.disk_limit_bytes * SHIFT_HOURS / hours / 1e9)
    remedy = f"to keep a shift of {SHIFT_HOURS} hours, raise records.disk_limit to {needed_gb} GB"
    return warning("records", text, remedy, line.source.place("records", "disk_limit"))
