import numpy as np
import pytest

from benchmarks.service_rig import verdict
from benchmarks.waiting import until
from hw_sim.pictures.amber import draw_nugget
from sortd.ipc.pictures import Picture, Purpose

SACK = "/api/recipes/amber/sack"
CLASSES = "clear-gold", "darkish-cherry"


@pytest.fixture(scope="module")
def nuggets():
    rng = np.random.default_rng(0)
    return [draw_nugget(CLASSES[number % 2], rng, (320, 240)).bgr for number in range(12)]


@pytest.fixture
def fed(rig, nuggets):
    rig.post("/api/recipes", name="amber", product="nugget")
    rig.post("/api/gathering", recipe="amber", pieces=len(nuggets))
    for number, pixels in enumerate(nuggets):
        rig.show(Picture(verdict(timestamp_ns=number), pixels, [], Purpose.UNLABELLED))
    until(lambda: not rig.get("/api/gathering")["active"])
    return rig


def class_of(piece):
    return CLASSES[int(piece.removesuffix(".png").split("-")[1]) % 2]


def name(rig, pieces, class_name, drawn=False):
    naming = {"pieces": pieces, "class": class_name, "drawn": drawn}
    return rig.http.post(f"{SACK}/name", json=naming).status_code


def test_only_the_piece_that_was_drawn_can_count_towards_a_proof(fed, start):
    [drawn] = fed.get(f"{SACK}/question", drawn=True)["pieces"]
    for group in fed.get(f"{SACK}/groups"):
        [class_name] = {class_of(piece) for piece in group["pieces"]}
        assert name(fed, group["pieces"], class_name) == 204
    assert fed.get(f"{SACK}/question") is None
    fed.close()

    rig = start()
    question = rig.get(f"{SACK}/question", drawn=True)
    assert (question["pieces"], question["guesses"][0]) == ([drawn], class_of(drawn))
    other = next(piece for piece in group["pieces"] if piece != drawn)
    assert name(rig, [other], class_of(other), drawn=True) == 409
    assert name(rig, [drawn], "lemon", drawn=True) == 204
    assert name(rig, [drawn], "from a stale panel") == 204
    photos = rig.get("/api/recipes/amber/photos")
    assert photos.pop("lemon") == [drawn]
    assert [file.split("/")[0] for own in photos.values() for file in own] == [
        "not-for-testing"
    ] * 11
    assert rig.get(f"{SACK}/question", drawn=True)["pieces"] != [drawn]


def test_names_can_be_taken_back_and_outlast_the_sack(fed):
    first, second = (group["pieces"] for group in fed.get(f"{SACK}/groups"))
    name(fed, first, "gold")
    name(fed, second, None)
    assert (fed.get(SACK)["pieces"], fed.get(f"{SACK}/groups")) == (6, [])
    fed.http.post(f"{SACK}/undo", json={"pieces": first + second}).raise_for_status()
    assert fed.get(SACK) == {"pieces": 12, "named": 0, "confirmed": 0, "classes": {}}
    name(fed, first, "gold")
    name(fed, second, "Gold")
    fed.http.delete(SACK).raise_for_status()
    assert fed.get(SACK) == {"pieces": 0, "named": 0, "confirmed": 0, "classes": {"gold": 12}}
    assert fed.get(f"{SACK}/question", drawn=True) is None


def test_mistaken_requests_are_refused_and_change_nothing(fed):
    piece = fed.get(f"{SACK}/question")["pieces"][0]
    assert name(fed, [piece, "gone.png"], "gold") == name(fed, ["../a.png"], "gold") == 404
    assert name(fed, [piece], "a/b") == 400
    too_many = fed.http.post("/api/gathering", json={"recipe": "amber", "pieces": 3000})
    assert "at most 3,000" in too_many.json()["error"]
    assert fed.get(SACK)["classes"] == {}
