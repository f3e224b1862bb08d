"""The steps of docs/install.md, from a wheel, under a real systemd."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from benchmarks.waiting import until
from tests.systemd.machine import booted, own_cgroup

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

PROJECT = Path(__file__).parents[2]
UV = PROJECT / ".uv" / "bin" / "uv"
INSTALLER = "/opt/sortd/share/sortd/systemd/install.sh"
AS_SORTD = "runuser -u sortd --"
LINE = "/etc/sortd/line-1/line.yaml"
UNIT = "sortd@line-1"
LOG = "/tmp/sortd.log"

# There is no network in there, so the dependencies are those that this test runs on.
INSTALL_WHEEL = f"""
echo /opt/python/lib > /etc/ld.so.conf.d/0-python.conf && ldconfig
/opt/python/bin/python{sysconfig.get_python_version()} -m venv --without-pip /opt/sortd
/opt/uv/uv pip install --quiet --offline --no-deps --python /opt/sortd /opt/wheel/*.whl
cd /opt/sortd/lib/python*/site-packages && echo /opt/dependencies > dependencies.pth
mkdir /etc/systemd/system/sortd@.service.d
printf '[Service]\\nStandardOutput=append:{LOG}\\n' > /etc/systemd/system/sortd@.service.d/log.conf
"""


@pytest.fixture(scope="module")
def machine(tmp_path_factory, program, missing):
    for name in ("systemctl", "unshare", "nsenter", "ip", "kill"):
        program(name)
    if os.geteuid() != 0 or own_cgroup() is None or not UV.exists():
        missing("a real systemd needs root, cgroup v2 and `make setup`")
    wheel = tmp_path_factory.mktemp("wheel")
    subprocess.run([UV, "build", "--quiet", "--wheel", "--out-dir", wheel, PROJECT], check=True)
    bound = {
        sys.base_prefix: "/opt/python",
        sysconfig.get_path("purelib"): "/opt/dependencies",
        UV.parent: "/opt/uv",
        wheel: "/opt/wheel",
    }
    with booted(tmp_path_factory.mktemp("machine"), bound) as machine:
        machine.run(INSTALL_WHEEL)
        yield machine
        print(machine.attempt(f"cat {LOG}").stdout)


@pytest.fixture
def simulator(machine):
    machine.run("echo '{rate_per_s: 10, product: slab, frame: [320, 240]}' > /tmp/scenario.yaml")
    script = "echo $$; exec /opt/sortd/bin/hw-sim run /tmp/scenario.yaml --json --folder /tmp/demo"
    with machine.start("sh", "-c", script, stdout=subprocess.PIPE) as process:
        pid = int(process.stdout.readline())
        try:
            yield json.loads(process.stdout.readline())
        finally:
            machine.attempt(f"kill {pid}")


def shown(machine, name, unit=UNIT):
    return machine.run(f"systemctl show --value --property={name} {unit}")


def gated(machine, simulator):
    fetch = f"import httpx; print(httpx.get('{simulator['page_url']}/api/state').text)"
    score = json.loads(machine.run(f'/opt/sortd/bin/python -c "{fetch}"'))["score"]
    return score["right_bin"]


def test_service_starts_sorts_reloads_and_is_restarted_after_a_freeze(machine, simulator):
    machine.run(f"{INSTALLER} line-1")
    machine.run(f"""
        {AS_SORTD} cp /tmp/demo/line.yaml {LINE}
        {AS_SORTD} cp -r /tmp/demo/recipes/. /etc/sortd/line-1/recipes
        {AS_SORTD} sortd teach /etc/sortd/line-1/recipes/demo.yaml --line {LINE}
        systemctl enable --now {UNIT}
        {AS_SORTD} sortd start --line {LINE}
    """)
    until(lambda: gated(machine, simulator) >= 10)
    assert shown(machine, "StatusText") == "running"

    control = shown(machine, "MainPID")
    assert machine.run(f"stat -c %U /proc/{control}") == "sortd"
    assert "SCHED_FIFO" in machine.run(f"chrt -p {control}")
    children = machine.run(f"cat /proc/{control}/task/{control}/children").split()
    assert ["SCHED_OTHER" in machine.run(f"chrt -p {pid}") for pid in children] == [True, True]
    second = machine.attempt(f"{AS_SORTD} sortd run {LINE}")
    assert "already running" in second.stderr

    machine.run(f"systemctl reload {UNIT}")
    before = gated(machine, simulator)
    until(lambda: gated(machine, simulator) >= before + 10)
    assert shown(machine, "MainPID") == control

    machine.run(f"kill -STOP {control}")
    until(lambda: shown(machine, "NRestarts") == "1")
    before = gated(machine, simulator)
    until(lambda: gated(machine, simulator) >= before + 10)

    machine.run(f"systemctl stop {UNIT}")
    assert (shown(machine, "Result"), shown(machine, "ExecMainStatus")) == ("success", "0")
    assert '"level": "error"' not in machine.run(f"cat {LOG}")


def test_second_line_has_its_own_files_which_operators_can_edit_and_upgrades_keep(machine):
    machine.run(f"{INSTALLER} line-2 && {AS_SORTD} sortd init /etc/sortd/line-2")
    operator = "setpriv --reuid=4000 --regid=4000 --groups=sortd-operators"
    machine.run(f"""
        cd /var/lib/sortd/line-2/recipes
        {operator} sh -c 'umask 077; echo "# mine" >> first.yaml; mkdir photos/first/dark'
        {AS_SORTD} touch photos/first/dark/new.png
        echo 'mistake: 1' >> /etc/sortd/line-2/line.yaml
        {INSTALLER} line-2
        grep -q '# mine' first.yaml
    """)
    assert machine.attempt(f"{operator} ls /var/lib/sortd/line-2/state").returncode != 0

    assert machine.attempt("systemctl start sortd@line-2").returncode != 0
    assert shown(machine, "ExecMainStatus", "sortd@line-2") == "2"
    assert shown(machine, "ActiveState", "sortd@line-2") == "failed"
