"""`make bench`: the speed tables, one benchmark at a time."""

import subprocess
import sys

for command in (
    "vision",
    "wide_vision",
    "line_machines",
    "line_wide",
    "line_rate --line modbus-tcp",
    "starting",
    "teaching",
):
    name, *options = command.split()
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options], check=True)
