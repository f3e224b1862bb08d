import re

import pytest

from firmware.generate import ROOT, generated_files
from firmware.simavr import board


@pytest.mark.parametrize("path", generated_files(), ids=lambda path: path.name)
def test_generated_file_is_current(path):
    assert path.read_text() == generated_files()[path], "run: python -m firmware.generate"


def test_manual_gives_the_pins_that_the_firmware_is_tested_on():
    table = (ROOT / "docs/firmware.md").read_text().partition("### Banks")[0]
    rows = re.findall(r"^\| D(\d+) \| ([\w ]+) \|", table, re.M)
    pins = {name.upper().replace(" ", "_"): int(pin) for pin, name in rows}
    assert len(pins) == 11
    assert pins == {name: getattr(board, name) for name in pins}
