import asyncio
import io
import sys
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.service_rig import OAK, piece, verdict
from benchmarks.waiting import until
from sortd.commissioning.daemon_client import Client
from sortd.ipc.messages import TakePicture
from sortd.ipc.pictures import KeepPictures, Picture, Purpose
from sortd.records.kept_pictures import encode_png

OUTLINE = [(0.25, 0.25), (0.75, 0.25), (0.5, 0.75)]


def pixels(seed=0):
    return np.random.default_rng(seed).integers(0, 250, (48, 64, 3), np.uint8)


def decoded(content):
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)


def test_kept_pictures_are_lossless_and_filed_by_class_and_a_rejected_one_can_be_labelled(rig):
    version = rig.recipe()["version"]
    rig.show(Picture(verdict("dark", version=version), pixels(1), OUTLINE, Purpose.PREVIEW))
    rig.show(Picture(verdict("light", version=version), pixels(2), OUTLINE, Purpose.SAMPLE))
    rig.show(
        Picture(verdict(None, None, "uncertain", version), pixels(3), OUTLINE, Purpose.REJECTED)
    )
    (rejected,) = until(lambda: rig.get("/api/rejected"))
    (sample,) = rig.line.state.glob("pictures/sorted/*/*/*")
    assert sample.parts[-3:-1] == ("oak", "light")
    assert (decoded(sample.read_bytes()) == pixels(2)).all()

    shown = rig.get("/api/pictures")[-1]
    assert (shown["class"], shown["outline"]) == ("dark", [list(point) for point in OUTLINE])
    assert decoded(rig.http.get(f"/api/pictures/{shown['id']}.jpg").content).shape == (48, 64, 3)

    added = rig.post("/api/recipes/oak/photos/dark", kept=rejected["kept"])
    photo = rig.http.get(f"/api/recipes/oak/photos/dark/{added['file']}")
    assert (decoded(photo.content) == pixels(3)).all()
    assert rig.get("/api/rejected") == []


def test_the_live_view_shows_clipping_and_focus(rig):
    rig.scene = np.full((80, 100, 3), 100, np.uint8)
    rig.scene[:, :25] = 255
    focused = rig.post("/api/live")
    assert focused["clipping"] == pytest.approx(0.25)
    assert (decoded(Client(rig.url).snapshot()) == rig.scene).all()
    painted = decoded(rig.http.get("/api/live.jpg").content)
    assert (painted[..., 2] - painted[..., 0].astype(int) > 100).mean() == pytest.approx(
        0.25, abs=0.02
    )
    rig.scene = cv2.GaussianBlur(rig.scene, (0, 0), 3)
    assert rig.post("/api/live")["sharpness"] < focused["sharpness"] / 2
    rig.scene = pixels() // 50
    assert rig.post("/api/live")["sharpness"] == 0


def test_a_capture_gets_the_next_pieces_and_then_stops_asking_for_them(rig):
    def feed():
        until(lambda: any(asked.every for asked in rig.sent(KeepPictures)))
        for seed in range(3):
            rig.show(Picture(verdict(None, None, "no-recipe"), pixels(seed), [], Purpose.CAPTURED))

    feeder = threading.Thread(target=feed)
    feeder.start()
    captured = [decoded(png) for png in Client(rig.url).capture(2)]
    feeder.join()
    assert np.array_equal(captured, [pixels(0), pixels(1)])
    until(lambda: not rig.sent(KeepPictures)[-1].every)


def test_photos_go_up_and_down_and_none_overwrites_another(rig):
    address = "/api/recipes/oak/photos/Ąžuolas šviesus/IMG 1.PNG"
    for seed in (1, 1, 2):
        rig.http.put(address, content=encode_png(pixels(seed))).raise_for_status()
    assert len(rig.get("/api/recipes/oak/photos")["Ąžuolas šviesus"]) == 2
    assert decoded(rig.http.get(address, params={"small": True}).content).shape == (48, 64, 3)
    with zipfile.ZipFile(
        io.BytesIO(rig.http.get("/api/recipes/oak/photos.zip").content)
    ) as archive:
        assert archive.read("Ąžuolas šviesus/IMG 1.PNG") == encode_png(pixels(1))
    assert rig.http.delete(address).status_code == 204
    assert rig.http.get(address).status_code == 404


def test_only_photos_are_taken_and_only_into_the_operators_folder(rig, tmp_path):
    png = encode_png(pixels())
    for address, content in [
        ("oak/photos/light/a.png", b"not a picture"),
        ("oak/photos/light/a.html", png),
        ("oak/photos/%2E%2E/a.png", png),
        ("oak/photos/C:%5Cx/a.png", png),
        ("%2E%2E/photos/light/a.png", png),
    ]:
        assert rig.http.put(f"/api/recipes/{address}", content=content).status_code == 400
    (rig.line.recipes / "far.yaml").write_text(f"{OAK}photos: ../../elsewhere\n")
    answer = rig.http.put("/api/recipes/far/photos/light/a.png", content=png)
    assert "outside the recipes' folder" in answer.json()["error"]
    assert rig.http.get("/api/kept/%2E%2E/records.sqlite").status_code == 404
    assert list(tmp_path.rglob("a.*")) == []


def test_in_a_flood_of_rejections_vision_is_told_to_keep_their_pictures_to_itself(rig, monkeypatch):
    monkeypatch.setattr("sortd.daemon.service.pictures.ration.BURST_S", 0.02)
    version = rig.recipe()["version"]
    large = np.tile(pixels(), (20, 20, 1))
    rig.show(Picture(verdict(None, None, "foreign", version), large, [], Purpose.REJECTED))
    until(lambda: [asked.rejected for asked in rig.sent(KeepPictures)] == [True, False, True])


def test_a_reject_that_comes_only_to_be_kept_is_not_among_the_latest_pieces(rig):
    unsure = verdict(None, None, "uncertain", rig.recipe()["version"])
    rig.show(Picture(verdict("dark"), pixels(1), OUTLINE, Purpose.PREVIEW))
    rig.show(Picture(unsure, pixels(2), OUTLINE, Purpose.REJECTED, typical=False))
    until(lambda: rig.get("/api/rejected"))
    assert [shown["class"] for shown in rig.get("/api/pictures")] == ["dark"]


def test_a_snapshot_of_a_running_line_is_its_next_piece_and_never_fires_the_camera(rig):
    rig.post("/api/start")
    with ThreadPoolExecutor() as pool:
        snapshot = pool.submit(Client(rig.url).snapshot)
        until(lambda: rig.sent(KeepPictures)[-1].every is Purpose.SNAPSHOT)
        rig.show(Picture(verdict(), pixels(1), OUTLINE, Purpose.SNAPSHOT))
    assert (decoded(snapshot.result()) == pixels(1)).all()
    assert rig.sent(TakePicture) == []


def test_classes_are_renamed_merged_and_removed_and_dropped_photos_come_back(rig):
    oak = "/api/recipes/oak"
    for seed, name in enumerate(["moss", "Moss", "bark"]):
        rig.http.put(f"{oak}/photos/{name}/a.png", content=encode_png(pixels(seed)))

    def counts(**query):
        return {name: len(files) for name, files in rig.get(f"{oak}/photos", **query).items()}

    assert counts() == {"bark": 1, "moss": 2}
    rig.http.patch(f"{oak}/classes/bark", json={"name": "MOSS"}).raise_for_status()
    rig.http.patch(f"{oak}/classes/moss", json={"name": "green"}).raise_for_status()
    rig.http.delete(f"{oak}/photos/green/a.png").raise_for_status()
    assert (counts(), counts(dropped=True)) == ({"green": 2}, {"green": 1})
    rig.http.delete(f"{oak}/classes/green").raise_for_status()
    assert counts() == {}
    rig.http.post(f"{oak}/classes/green/undrop").raise_for_status()
    assert (counts(), counts(dropped=True)) == ({"green": 3}, {})
    assert rig.http.delete(f"{oak}/classes/%2E%2E").status_code == 404


def test_two_taps_at_once_put_a_reject_in_one_class(rig):
    unsure = verdict(None, None, "uncertain", rig.recipe()["version"])
    rig.show(Picture(unsure, np.tile(pixels(), (20, 20, 1)), [], Purpose.REJECTED))
    (rejected,) = until(lambda: rig.get("/api/rejected"))

    def label(name):
        return rig.http.post(f"/api/recipes/oak/photos/{name}", json={"kept": rejected["kept"]})

    with ThreadPoolExecutor() as pool:
        assert sorted(each.status_code for each in pool.map(label, ["dark", "light"])) == [200, 404]
    assert len(rig.get("/api/recipes/oak/photos")) == 1


def test_teachings_figures_outlast_a_restart_and_are_marked_once_the_photos_change(
    start, monkeypatch
):
    def teach_at_once(*_, **options):
        return run(sys.executable, "-c", "print('{\"accepted\": 0.9}')", **options)

    run = asyncio.create_subprocess_exec
    monkeypatch.setattr(asyncio, "create_subprocess_exec", teach_at_once)
    rig = start()
    rig.post("/api/recipes/oak/teach")
    until(lambda: rig.get("/api/teaching")["state"] == "done")
    rig.close()
    rig = start()
    job = rig.get("/api/teaching")
    assert (job["outlook"], job["outdated"]) == ({"accepted": 0.9}, False)
    rig.http.put("/api/recipes/oak/photos/dark/a.png", content=encode_png(pixels()))
    assert rig.get("/api/teaching")["outdated"]


def test_a_photo_that_is_slow_to_decode_is_not_taken_for_a_folder_that_hangs(rig, monkeypatch):
    monkeypatch.setattr("sortd.daemon.service.recipes.folder_threads.PATIENCE_S", 2)
    monkeypatch.setattr("sortd.daemon.service.recipes.photos.read_photo", lambda _: time.sleep(2.1))
    answer = rig.http.put("/api/recipes/oak/photos/dark/a.png", content=encode_png(pixels()))
    assert answer.status_code == 200


def test_a_piece_is_opened_with_its_own_picture_and_not_a_neighbours(rig):
    rig.post("/api/batches", name="first")
    in_one_frame = verdict(None, None, "foreign", rig.recipe()["version"], timestamp_ns=2**63 + 5)
    kept, shown, neither = (replace(in_one_frame, centre_px=(x, 20.0)) for x in (10.0, 50.0, 90.0))
    rig.show(Picture(kept, pixels(1), OUTLINE, Purpose.REJECTED, typical=False))
    rig.show(Picture(shown, pixels(2), OUTLINE, Purpose.PREVIEW))
    (latest,) = until(lambda: rig.get("/api/pictures"))
    assert rig.http.get(f"/api/pictures/{latest['id']}/piece").status_code == 404
    rig.send(piece(1, kept), piece(1, shown), piece(1, neither))
    until(lambda: len(rig.get("/api/pieces")) == 3)
    first, second, third = (rig.get(f"/api/pieces/{number}") for number in (1, 2, 3))
    assert (first["recipe"], first["batch_name"], first["reason"]) == ("oak", "first", "foreign")
    assert (decoded(rig.http.get(first["picture"]).content) == pixels(1)).all()
    assert (second["picture"], third["picture"]) == (f"/api/pictures/{latest['id']}.jpg", None)
    assert rig.get(f"/api/pictures/{latest['id']}/piece") == second
    assert rig.http.get(f"/api/pieces/{2**64}").status_code == 404


def test_small_pictures_are_kept_at_a_bounded_rate_too(rig, monkeypatch):
    monkeypatch.setattr("sortd.daemon.service.pictures.ration.BURST_S", 0.001)
    version = rig.recipe()["version"]
    for number in range(30):
        sampled = verdict(version=version, timestamp_ns=number)
        rig.show(Picture(sampled, pixels(), [], Purpose.SAMPLE))
    shares = [0.01, 0, 0.01]
    until(lambda: [asked.sample_share for asked in rig.sent(KeepPictures)][:3] == shares)
