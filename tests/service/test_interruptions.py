import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks.waiting import until
from sortd.ipc.messages import TakePicture


def errors_in(caplog):
    return [record.getMessage() for record in caplog.records if record.levelname == "ERROR"]


def test_a_request_that_waits_while_the_daemon_stops_is_told_so(rig, caplog):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(rig.http.get, "/api/snapshot")
        until(lambda: rig.sent(TakePicture))
        rig.stop_service()
    assert errors_in(caplog) == []
    assert waiting.result().json()["error"] == "sortd is shutting down"


def test_an_upload_that_is_broken_off_changes_nothing_and_logs_no_traceback(rig, caplog):
    before = (rig.line.recipes / "oak.yaml").read_text()
    with socket.create_connection(("127.0.0.1", rig.line.http.port)) as browser:
        browser.sendall(
            b"PUT /api/recipes/oak/file HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n"
            b"product: slab"
        )
    until(lambda: [change for change in rig.get("/api/changes") if "PUT" in change["what"]])
    assert errors_in(caplog) == []
    assert (rig.line.recipes / "oak.yaml").read_text() == before


ON_A_FULL_DISK = """
import subprocess, sys
from contextlib import closing
from pathlib import Path
from benchmarks.service_rig import Rig, piece, verdict, write_line, write_recipe
from benchmarks.waiting import until

disk = Path(sys.argv[1])
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "small", disk], check=True)
write_recipe(line_path := write_line(disk / "line"))
for _ in range(3):
    with closing(Rig(line_path)) as rig:
        print("running", rig.recipe()["name"], rig.post("/api/start")["mode"])
    with open(disk / "filler", "ab") as filler:
        subprocess.run(["cat", "/dev/zero"], stdout=filler)
"""


def test_the_service_starts_with_its_last_recipe_on_a_disk_with_no_room_at_all(
    tmp_path, program, missing, pytestconfig
):
    with_own_mounts = [program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*with_own_mounts, "true"], check=False).returncode:
        missing("user namespaces are not allowed")
    said = subprocess.check_output(
        [*with_own_mounts, sys.executable, "-c", ON_A_FULL_DISK, tmp_path],
        cwd=pytestconfig.rootpath,
        text=True,
        timeout=120,
    )
    assert said.count("running oak sort") == 3
