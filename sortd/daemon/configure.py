"""What a child process is told before anything else."""

from dataclasses import dataclass
from pathlib import Path

from sortd.settings.line import Line


@dataclass(frozen=True, slots=True)
class Configure:
    """The first message that a child receives."""

    line: Line
    line_path: Path
    picture_socket: Path  # where the service listens for vision's kept pictures
