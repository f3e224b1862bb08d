"""A real systemd, as the first process of new namespaces. Nothing that it does outlives it."""

import contextlib
import subprocess
import uuid
from pathlib import Path

import psutil

from benchmarks.waiting import until

NAMESPACES = ("--pid", "--mount", "--cgroup", "--net", "--uts", "--ipc")
ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8"}


class Machine:
    def __init__(self, first_pid):
        self._enter = ["nsenter", f"--target={first_pid}", *NAMESPACES, "--root", "--wd"]

    def start(self, *command, **options):
        return subprocess.Popen([*self._enter, *command], env=ENVIRONMENT, text=True, **options)

    def attempt(self, script):
        command = [*self._enter, "sh", "-ec", script]
        return subprocess.run(command, env=ENVIRONMENT, text=True, capture_output=True)

    def run(self, script):
        result = self.attempt(script)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.strip()


def own_cgroup():
    """None if there is no unified hierarchy."""
    mounts = [each for each in psutil.disk_partitions(all=True) if each.fstype == "cgroup2"]
    path = Path("/proc/self/cgroup").read_text().partition("0::/")[2].strip()
    return Path(mounts[0].mountpoint, path) if mounts else None


@contextlib.contextmanager
def booted(scratch, bound):
    """`bound` maps folders of this machine to where they appear, read-only, in that one."""
    # systemd rearranges the cgroup that it starts in, so it gets one of its own.
    cgroup = own_cgroup() / f"sortd-test-{uuid.uuid4().hex[:8]}"
    cgroup.mkdir()
    join = ["sh", "-ec", 'echo $$ > "$0/cgroup.procs"; exec "$@"', cgroup]
    unshare = ["unshare", *NAMESPACES, "--kill-child", "--propagation=private"]
    boot = ["sh", Path(__file__).with_name("boot.sh"), scratch]
    boot += [path for pair in bound.items() for path in pair]
    outside = subprocess.Popen([*join, *unshare, *boot], env=ENVIRONMENT, stdin=subprocess.DEVNULL)

    def systemd():
        assert outside.poll() is None, "systemd could not be booted"
        return [each for each in psutil.Process(outside.pid).children() if each.name() == "systemd"]

    try:
        # Only once it is systemd has its root changed, and is it safe to enter.
        machine = Machine(until(systemd)[0].pid)
        until(lambda: machine.attempt("systemctl is-system-running").returncode == 0)
        yield machine
    finally:
        outside.kill()
        outside.wait()
        until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        for folder in [*sorted(cgroup.rglob("*/"), reverse=True), cgroup]:
            if folder.is_dir():
                folder.rmdir()
