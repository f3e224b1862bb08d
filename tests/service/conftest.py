import pytest

from benchmarks.service_rig import Rig, write_line, write_recipe


@pytest.fixture
def line_path(tmp_path):
    path = write_line(tmp_path / "line")
    write_recipe(path)
    return path


@pytest.fixture
def start(line_path):
    """Each call is a new run of the daemon."""
    rigs = []

    def started(path=line_path, **options):
        rigs.append(Rig(path, **options))
        return rigs[-1]

    yield started
    for rig in rigs:
        rig.close()


@pytest.fixture
def rig(start):
    rig = start()
    rig.recipe()
    return rig
