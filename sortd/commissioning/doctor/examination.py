"""Everything that is wrong with a line, its PC and its devices, in one report."""

from collections.abc import Iterator

from sortd.commissioning.access import daemon_or_devices
from sortd.commissioning.budget import budget_of
from sortd.commissioning.doctor.pc import examine_permissions
from sortd.commissioning.findings import Finding, Level, failure
from sortd.commissioning.line_check import check_line
from sortd.model.errors import SortdError
from sortd.settings.line import Line


def examine(line: Line, watch_s: float) -> Iterator[Finding]:
    budget = budget_of(line)
    yield from (each for each in check_line(line, budget) if each.level is not Level.OK)
    with daemon_or_devices(line) as daemon:
        if daemon:
            from sortd.commissioning.doctor.daemon import examine_daemon

            try:
                yield from examine_daemon(line, budget, daemon, watch_s)
            except SortdError as error:
                yield failure("daemon", error)
        else:
            # Only this way loads the camera's libraries.
            from sortd.commissioning.doctor.devices import DeviceExam

            yield from examine_permissions(line)
            yield from DeviceExam(line, budget, watch_s).findings()
