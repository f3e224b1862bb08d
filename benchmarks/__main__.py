"""`make bench`: the speed tables, one benchmark at a time. A missed bound stops none of them."""

import subprocess
import sys

COMMANDS = (
    "vision",
    "wide_vision",
    "line_machines",
    "line_parquet --clean 40 --flawed 12",
    "line_wide",
    "line_rate --line modbus-tcp",
    "starting",
    "teaching",
)

short = [
    command
    for command in COMMANDS
    if subprocess.call([sys.executable, "-m", *f"benchmarks.{command}".split()])
]
sys.exit(f"These fell short: {', '.join(short)}" if short else 0)
