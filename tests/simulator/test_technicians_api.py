import asyncio

import httpx
import pytest

from hw_sim.live.line import open_line
from hw_sim.live.scorer import open_scorer
from hw_sim.live.web import serve_page
from hw_sim.scenario import Scenario

SCENARIO = Scenario(product="slab", frame=(160, 120), woods=("oak", "walnut"))


@pytest.fixture
async def line():
    async with open_line(SCENARIO) as line:
        yield line


@pytest.fixture
async def api(line):
    async with (
        open_scorer(line) as scorer,
        serve_page(line, scorer) as url,
        httpx.AsyncClient(base_url=f"{url}/api", trust_env=False, verify=False) as client,
    ):
        yield client


async def state(api):
    return (await api.get("/state")).json()


async def test_jog_moves_a_piece_laid_by_hand_exactly_that_far(api):
    await api.post("/belt", json={"speed_mm_per_s": 0})
    await api.post("/pieces", json={"class": "dark", "length_mm": 150})
    (before,) = (await state(api))["pieces"]
    await api.post("/belt/jog", json={"mm": 12.5})
    (after,) = (await state(api))["pieces"]
    assert after["centre_mm"] - before["centre_mm"] == pytest.approx(12.5)
    assert (after["class"], after["length_mm"]) == ("dark", 150)


async def test_feeder_feeds_what_was_chosen_and_the_bins_can_be_emptied(api, line):
    order = {"family": "walnut", "classes": ["dark"], "pieces": 2}
    assert (await api.post("/feeder", json=order)).is_success
    line.world.feeder.running = True
    while (await state(api))["bins"]["default"] != {"dark": 2}:
        await asyncio.sleep(0.1)
    assert {piece.look.family for piece in line.plant.referee.unsettled} == {"walnut"}
    assert (await api.get("/score")).json()["default_lane"] == 2
    await api.post("/bins/empty")
    assert (await state(api))["bins"]["default"] == {}


async def test_fault_lasts_until_it_is_cleared(api):
    await api.post("/faults/belt-stop", json={"duration_s": 1000})
    assert (await state(api))["belt"]["speed_mm_per_s"] == 0
    await api.delete("/faults/belt-stop")
    assert (await state(api))["belt"]["speed_mm_per_s"] > 0


async def test_held_fault_outlasts_its_time_and_emptying_the_bins_ends_bin_full(api, line):
    for name in ("bin-full", "light-drift", "camera-clock-reset"):
        await api.post(f"/faults/{name}", json={"held": True})
    line.world.advance(line.world.now_s + 10)
    assert [*line.plant.faults.active] == ["bin-full", "light-drift"]
    assert line.world.camera.light["drift"] == 0.8
    await api.post("/bins/empty")
    assert [*line.plant.faults.active] == ["light-drift"]


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("/faults/daemon-kill", {}, "only on a sortd that the simulator started"),
        ("/belt", {"speed_mm_per_s": -1}, "speed_mm_per_s"),
        ("/feeder", {"classes": ["purple"]}, "no such pieces"),
    ],
)
async def test_bad_order_is_refused_with_its_cause(api, path, body, message):
    assert message in (await api.post(path, json=body)).json()["error"]


async def test_another_sites_page_cannot_work_the_line(api, line):
    answer = await api.post("/faults/e-stop", headers={"origin": "http://localhost:1"})
    assert answer.is_client_error
    assert not line.plant.faults.injected
