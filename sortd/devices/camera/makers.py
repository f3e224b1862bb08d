"""What differs between cameras and is not in their own descriptions. A new quirk is a new row."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Maker:
    gain_is_factor: bool = False  # unless the description says that it is in dB
    raw_gain_step_db: float = 0.0359  # of `GainRaw`, as on most CCD cameras
    raw_gain_unity: int | None = None  # if `GainRaw` is a factor instead, the value for 1
    balance_unity: int = 1  # the value for 1 of a `BalanceRatio` that is a whole number
    source_needs_trigger_off: bool = False


# By a pattern for "vendor model". The first that matches holds.
MAKERS = {
    r"Basler acA(2000-50|2040-25)g": Maker(raw_gain_unity=32),
    r"Basler acA(640-300|800-200|1300-75|1920-48|2500-20)g": Maker(raw_gain_unity=136),
    r"Basler acA(720-290|1440-73|1920-[45]0|2040-35|2440-20|3088-16|4024-8|4096-11|4112-8)g": Maker(
        raw_gain_step_db=0.1
    ),
    r"Baumer|IDS": Maker(gain_is_factor=True),
    r"Hik": Maker(balance_unity=1024),
    r"FLIR|Point.?Grey": Maker(source_needs_trigger_off=True),
}


def maker_of(vendor: str, model: str) -> Maker:
    found = (maker for name, maker in MAKERS.items() if re.match(name, f"{vendor} {model}", re.I))
    return next(found, Maker())
