"""What differs between cameras and is not in their own descriptions. A new quirk is a new row."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Maker:
    gain_is_factor: bool = False  # unless the description says that it is in dB
    raw_gain_step_db: float | None = None  # of `GainRaw`
    raw_gain_is_factor: bool = False
    raw_gain_unity: int | None = None  # `GainRaw` is a factor too if this is its least value
    balance_unity: int = 1  # the value for 1 of a `BalanceRatio` that is a whole number
    source_needs_trigger_off: bool = False


# By a pattern for "vendor model". The first that matches holds. Basler's figures are those of its
# manuals for the ace GigE, the pilot and the scout light.
MAKERS = {
    r"Basler acA(2000-50|2040-25)g": Maker(raw_gain_is_factor=True),
    r"Basler (piA|acA(640-(90|100|120)|645-100|750-30|780-75|1300-30|1600-20)g)": Maker(
        raw_gain_step_db=0.0359
    ),
    r"Basler s[cl]A": Maker(raw_gain_step_db=0.0354),
    r"Basler": Maker(raw_gain_unity=136),
    r"Baumer|IDS": Maker(gain_is_factor=True),
    r"Hik": Maker(balance_unity=1024),
    r"FLIR|Point.?Grey": Maker(source_needs_trigger_off=True),
}


def maker_of(vendor: str, model: str) -> Maker:
    found = (maker for name, maker in MAKERS.items() if re.match(name, f"{vendor} {model}", re.I))
    return next(found, Maker())
