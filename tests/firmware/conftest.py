from contextlib import closing
from functools import cache
from pathlib import Path

import pytest

from firmware.generate import PLC_FILES
from firmware.simavr.board import MEGA, UNO, Board
from tests.firmware.structured_text import Program


@pytest.fixture(scope="session")
def built(program, missing, tmp_path_factory):
    """The folder that holds the compiled sketches, and what the compiler said of each."""
    program("arduino-builder")
    if not Path("/usr/include/simavr").is_dir():
        missing("libsimavr-dev is not installed")
    folder = tmp_path_factory.mktemp("firmware")
    for build in (UNO, MEGA):
        (folder / f"{build.name}.txt").write_text(build.compile(folder))
    return folder


@pytest.fixture
def board(built):
    with closing(Board(built, UNO)) as board:
        yield board


@pytest.fixture
def mega(built):
    with closing(Board(built, MEGA)) as board:
        yield board


@pytest.fixture(scope="session")
def plc_program():
    """`plc_program(temporary_bits)`"""
    return cache(lambda bits: Program([path.read_text() for path in PLC_FILES], bits))
