import pytest

from benchmarks.service_rig import Rig, write_line, write_recipe
from tests.plant.servers import Broker


@pytest.fixture
def broker(program, tmp_path):
    """Not yet started."""
    broker = Broker(program("/usr/sbin/mosquitto"), tmp_path)
    yield broker
    broker.close()


@pytest.fixture
def start(tmp_path):
    """Starts a line's service process, with more settings. The same name gives the same line."""
    rigs = []

    def started(settings="", name="test-line", **options):
        path = write_line(tmp_path / name.encode().hex(), settings)
        path.write_text(path.read_text().replace("test-line", f"'{name}'"))
        write_recipe(path)
        rigs.append(Rig(path, **options))
        return rigs[-1]

    yield started
    for rig in rigs:
        rig.close()
