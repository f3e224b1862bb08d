"""Numbers and quantities as people type them.

Text must name its unit. A Python number is taken to be in the unit of the attribute's name.
"""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

from pydantic import AfterValidator, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

from sortd.settings.mistakes import Mistake

_NUMBER_THEN_UNIT = re.compile(r"([-+]?[0-9.,][0-9.,' ]*(?:e[-+]?[0-9]{1,2})?)\s*(.*)")
_LARGEST = 1e15


@dataclass(frozen=True, eq=False)
class Quantity:
    """An annotation that reads `250 mm` as a number."""

    name: str
    example: str
    units: dict[str, str]  # each unit's worth in the attribute's unit; the usual one comes first
    whole: bool = False

    def read(self, typed: object) -> float:
        if isinstance(typed, int | float):
            return typed
        text = unicodedata.normalize("NFKC", str(typed)).strip().lower().replace("−", "-")
        match = _NUMBER_THEN_UNIT.fullmatch(text) if isinstance(typed, str) else None
        if not match:
            raise self._not_one(typed)
        digits, unit = match[1].strip(), match[2].replace(" ", "").replace("μ", "u")
        number = self._number(digits, typed)
        amount = number * self._worth(unit, digits) if number or unit else number
        if abs(amount) > _LARGEST:
            raise Mistake(f'"{typed}" is too large', f"write it like {self.example}")
        if self.whole and amount != int(amount):
            raise self._not_one(typed)
        return int(amount) if self.whole else float(amount)

    def show(self, amount: float) -> str:
        unit, worth = next(iter(self.units.items()))
        return f"{amount / float(worth):g}{'' if unit in ('', '%') else ' '}{unit}"

    def _number(self, digits: str, typed: object) -> Decimal:
        if re.fullmatch(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}", digits) or (
            self.whole and "" in self.units and re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", digits)
        ):
            thousands, fraction = re.sub("[.,]", "", digits), digits.replace(",", ".")
            raise Mistake(
                f'"{typed}" is ambiguous: {thousands} or {float(fraction):g}',
                "write the one you mean, with a decimal point and no thousands separator",
            )
        if re.fullmatch(r"[-+]?[0-9]*,[0-9]+", digits):
            raise Mistake(f'"{typed}" has a decimal comma', f"write {str(typed).replace(',', '.')}")
        try:
            return Decimal(digits)
        except ArithmeticError:
            raise Mistake(
                f'"{typed}" is not a plain number',
                f"use a decimal point and no thousands separator, like {self.example}",
            ) from None

    def _worth(self, unit: str, digits: str) -> Decimal:
        for name, worth in self.units.items():
            if name.lower() == unit:
                return Decimal(worth)
        if "" in self.units:
            raise Mistake(f'this is {self.name}, with no unit such as "{unit}"', f"write {digits}")
        if unit:
            raise Mistake(f'"{unit}" is not a unit of {self.name}', f"use {', '.join(self.units)}")
        if "%" in self.units and 0 < float(digits) <= 1:
            raise Mistake(
                f"{digits} is ambiguous without a % sign",
                f"write {float(digits) * 100:g}% or {digits}%, whichever you mean",
            )
        choices = [f"{digits}{'' if name == '%' else ' '}{name}" for name in self.units]
        raise Mistake(f"{digits} has no unit", f"write {' or '.join(choices[:2])}")

    def _not_one(self, typed: object) -> Mistake:
        shown = f'"{typed}"' if isinstance(typed, str) else "this"
        return Mistake(f"{shown} is not {self.name}", f"write it like {self.example}")

    def __get_pydantic_core_schema__(self, kind: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(self.read, handler(kind))

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        if "" in self.units:
            return handler(schema)
        return {
            "type": "string",
            "pattern": rf"^[-+]?[0-9.]+ ?({'|'.join(self.units)})$",
            "examples": [self.example],
        }


LENGTH = Quantity("a length", "250 mm", {"mm": "1", "cm": "10", "m": "1000", "in": "25.4"})
TIME = Quantity("a time", "2 ms", {"ms": "0.001", "s": "1", "us": "0.000001"})
SPEED = Quantity(
    "a speed",
    "500 mm/s",
    {"mm/s": "1", "m/s": "1000", "cm/s": "10", "m/min": str(Decimal(1000) / 60)},
)
GAIN = Quantity("a gain", "6 dB", {"dB": "1"})
SHARE = Quantity("a share", "5%", {"%": "0.01"})
DISK_SPACE = Quantity(
    "a size", "10 GB", {"GB": "1e9", "MB": "1e6", "TB": "1e12", "kB": "1e3"}, True
)
NUMBER = Quantity("a number", "1.5", {"": "1"})
WHOLE_NUMBER = Quantity("a whole number", "12", {"": "1"}, whole=True)


def within(
    quantity: Quantity, low: float, high: float = _LARGEST, *, above: bool = False
) -> AfterValidator:
    """Limits that are reported in the unit people type. With `above`, `low` itself is refused."""

    def check(amount: float) -> float:
        if low <= amount <= high and not (above and amount == low):
            return amount
        least = f"{'more than' if above else 'at least'} {quantity.show(low)}"
        most = f" and at most {quantity.show(high)}" if high < _LARGEST else ""
        raise Mistake(f"{quantity.show(amount)} is out of range", f"it must be {least}{most}")

    return AfterValidator(check)


Length = Annotated[float, LENGTH, within(LENGTH, 0, 100_000)]
SignedLength = Annotated[float, LENGTH, within(LENGTH, -100_000, 100_000)]
PositiveLength = Annotated[float, LENGTH, within(LENGTH, 0, 100_000, above=True)]
Time = Annotated[float, TIME, within(TIME, 0, 60)]
PositiveTime = Annotated[float, TIME, within(TIME, 0, 60, above=True)]
Speed = Annotated[float, SPEED, within(SPEED, 0, 50_000, above=True)]
Gain = Annotated[float, GAIN, within(GAIN, -20, 60)]
Share = Annotated[float, SHARE, within(SHARE, 0, 1)]
DiskSpace = Annotated[int, DISK_SPACE, within(DISK_SPACE, 0, above=True)]
Number = Annotated[float, NUMBER]
PositiveNumber = Annotated[float, NUMBER, within(NUMBER, 0, above=True)]
Count = Annotated[int, WHOLE_NUMBER, within(WHOLE_NUMBER, 0)]
PositiveCount = Annotated[int, WHOLE_NUMBER, within(WHOLE_NUMBER, 1)]
Word = Annotated[int, WHOLE_NUMBER, within(WHOLE_NUMBER, 0, 0xFFFF)]
