"""What `check` and `doctor` report: one line for each thing looked at."""

from dataclasses import dataclass
from enum import StrEnum

from sortd.model.errors import SortdError


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAULT = "fault"  # the line cannot work like this


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level
    topic: str
    text: str
    remedy: str = ""
    where: str = ""


def ok(topic: str, text: str) -> Finding:
    return Finding(Level.OK, topic, text)


def warning(topic: str, text: str, remedy: str, where: str = "") -> Finding:
    return Finding(Level.WARNING, topic, text, remedy, where)


def fault(topic: str, text: str, remedy: str, where: str = "") -> Finding:
    return Finding(Level.FAULT, topic, text, remedy, where)


def failure(topic: str, error: SortdError) -> Finding:
    return fault(topic, error.cause, error.remedy, error.where)


def ms(time_s: float) -> str:
    return f"{time_s * 1e3:.{0 if abs(time_s) >= 0.1 else 1 if abs(time_s) >= 1e-3 else 2}f} ms"
