from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.service_rig import OAK, write_line, write_recipe
from benchmarks.waiting import until
from sortd.ipc.messages import Reload
from sortd.ipc.set_ups import SetUp
from sortd.recipes.bundles import Bundle

SWAPPED = OAK.replace("light: lane_1", "light: lane_2").replace("dark: lane_2", "dark: lane_1")


def oak(rig):
    return rig.line.recipes / "oak.yaml"


def sort_for_a_while(rig):
    rig.post("/api/start")
    rig.post("/api/stop")


def test_a_saved_recipe_takes_over_and_the_version_that_ran_is_kept(rig):
    rig.post("/api/start")
    oak(rig).write_text(OAK.replace("5%", "2 %") + "strokes: {lane_1: 1 ms}\n")
    until(lambda: rig.recipe()["max_error"] == 0.02)
    first, second = (set_up.recipe for set_up in rig.sent(SetUp))
    assert first.path.read_text() == OAK
    assert second.strokes_s == {"lane_1": 0.001}
    assert len(until(lambda: rig.get("/api/recipe/versions")[1:])) == 1
    assert len(list(rig.line.state.glob("versions/models/*"))) == 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "empty"),
        (OAK[: OAK.index("  dark")], '"dark" has no lane'),
        (OAK.replace("lane_2", "lane_9"), "oak.yaml:6"),
    ],
)
def test_a_broken_or_half_saved_recipe_leaves_the_old_one_running(rig, text, said):
    before = rig.recipe()
    oak(rig).write_text(text)
    detail = rig.alarm("recipe-invalid")
    assert said in detail
    assert str(oak(rig)) in detail
    assert rig.recipe() == before
    oak(rig).write_text(OAK)
    until(lambda: "recipe-invalid" not in rig.alarms.active)
    assert len(rig.sent(SetUp)) == 1
    assert len(list(rig.line.state.glob("versions/v*"))) == 1


def test_a_recipe_that_vision_cannot_load_is_an_error_and_the_old_one_stays(rig):
    write_recipe(rig.line_path, "ash")
    rig.vision_error = "the camera refuses this exposure"
    answer = rig.http.post("/api/recipe/use", json={"recipe": "ash"})
    assert (answer.status_code, answer.json()["error"]) == (400, rig.vision_error)
    status = rig.get("/api/status")
    assert (status["recipe"]["name"], status["loading"]) == ("oak", None)


def test_a_restart_runs_the_last_version_even_if_its_file_has_been_broken(start):
    rig = start()
    ash = write_recipe(rig.line_path, "ash")
    version = rig.post("/api/recipe/use", recipe="ASH.yaml")["recipe"]["version"]
    rig.close()
    ash.write_text("product: [")
    rig = start()
    assert rig.recipe()["version"] == version
    assert "ash.yaml" in rig.alarm("recipe-invalid")


def test_an_edit_that_would_mix_a_bin_waits_until_the_bin_is_emptied(rig):
    sort_for_a_while(rig)
    oak(rig).write_text(SWAPPED)
    assert "lane_1, lane_2" in rig.alarm("empty-bins")
    status = rig.get("/api/status")
    assert status["pending"]["bins"] == {"lane_1": ["oak: light"], "lane_2": ["oak: dark"]}
    assert status["recipe"]["lanes"]["light"] == "lane_1"
    assert rig.post("/api/recipe/confirm")["recipe"]["lanes"]["light"] == "lane_2"
    until(lambda: not rig.alarms.listed())


def test_another_wood_with_the_same_tones_needs_empty_bins_even_after_a_restart(start):
    rig = start()
    rig.recipe()
    sort_for_a_while(rig)
    rig.close()
    rig = start()
    write_recipe(rig.line_path, "ash", OAK.replace("lane_2", "lane_3"))
    answer = rig.http.post("/api/recipe/use", json={"recipe": "ash"})
    assert (answer.status_code, answer.json()["bins"]) == (409, ["lane_1"])
    assert rig.post("/api/recipe/cancel")["pending"] is None
    assert rig.post("/api/recipe/use", recipe="ash", bins_emptied=True)["recipe"]["name"] == "ash"
    # Nothing has been sorted since, and lane_2 still holds dark oak.
    assert rig.post("/api/recipe/use", recipe="oak")["recipe"]["name"] == "oak"


def test_passes_are_chosen_by_name(rig):
    passes = "product: slab\npasses:\n  first: {light: lane_1, others: default}\n"
    write_recipe(rig.line_path, "two", passes + "  Second: {dark: lane_1, others: default}\n")
    assert rig.post("/api/recipe/use", recipe="two")["recipe"]["pass"] == "first"
    running = rig.post("/api/recipe/use", recipe="two", **{"pass": "second"})["recipe"]
    assert running["lanes"] == {"dark": "lane_1", "light": "default"}
    assert rig.sent(SetUp)[-1].recipe.pass_name == "Second"
    answer = rig.http.post("/api/recipe/use", json={"recipe": "two", "pass": "third"})
    assert 'no pass "third"' in answer.json()["error"]


def test_one_step_back_restores_the_file_and_loses_no_edit(rig):
    first = rig.recipe()["version"]
    rig.http.patch("/api/recipes/oak", json={"max_error": 0.01}).raise_for_status()
    oak(rig).write_text("an afternoon's work, with a mistake")
    assert rig.post("/api/recipe/back")["recipe"]["version"] == first
    assert oak(rig).read_text() == OAK
    (aside,) = rig.line.recipes.glob("replaced/*")
    assert Bundle.unpack(aside, "").recipe == b"an afternoon's work, with a mistake"


def test_editing_keeps_comments_and_a_bad_edit_changes_nothing(rig):
    edit = {"max_error": "2%", "lanes": {"light": "lane_3", "dark": "lane_2"}}
    assert rig.http.patch("/api/recipes/oak", json=edit).json()["lanes"] == edit["lanes"]
    edited = OAK.replace("5%", "2%").replace("lane_1", "lane_3")
    assert oak(rig).read_text() == edited
    assert rig.recipe()["max_error"] == 0.02
    for bad in ({"lanes": {"light": "lane_1"}}, {"max_error": "500%"}, {"max_eror": "1%"}):
        assert rig.http.patch("/api/recipes/oak", json=bad).status_code == 400
    assert rig.http.put("/api/recipes/oak/file", content=b"lanes: 3").status_code == 400
    assert oak(rig).read_text() == edited


def test_the_plc_chooses_by_number_and_an_operator_can_overrule_it(rig):
    write_recipe(rig.line_path, "ash", OAK + "number: 12\n")
    rig.plc_number = 11
    assert "no recipe has that number" in rig.alarm("recipe-invalid")
    rig.plc_number = 12
    until(lambda: rig.recipe()["name"] == "ash")
    assert rig.sent(SetUp)[-1].recipe.number == 12
    rig.post("/api/recipe/use", recipe="oak")
    oak(rig).write_text(OAK.replace("5%", "3%"))
    until(lambda: rig.recipe()["max_error"] == 0.03)
    assert rig.recipe()["name"] == "oak"


def test_a_reload_tries_the_saved_recipe_again(rig):
    rig.vision_error = "not now"
    oak(rig).write_text(OAK.replace("5%", "3%"))
    rig.alarm("recipe-invalid")
    rig.vision_error = None
    rig.send(Reload())
    until(lambda: rig.recipe()["max_error"] == 0.03)


def test_a_recipe_moves_as_one_file_and_another_calibration_says_so(rig, start, tmp_path):
    packed = rig.http.get("/api/recipes/oak/bundle").content
    other_line = write_line(tmp_path / "other")
    other_line.write_text(other_line.read_text().replace("pixel: 0.1", "pixel: 0.2"))
    other = start(other_line)
    assert other.http.put("/api/recipes/oak/bundle", content=packed[:-40]).status_code == 400
    other.http.put("/api/recipes/oak/bundle", content=packed).raise_for_status()
    assert (
        other.post("/api/recipe/use", recipe="oak")["recipe"]["version"] == rig.recipe()["version"]
    )
    assert "mm_per_pixel was 0.1" in other.alarm("recipe-mismatch")
    assert "recipe-mismatch" not in rig.raised


def test_deleting_the_last_setting_is_an_edit_like_any_other(rig):
    oak(rig).write_text(OAK + "number: 12\n")
    until(lambda: rig.recipe()["number"] == 12)
    oak(rig).write_text(OAK)
    until(lambda: rig.recipe()["number"] is None)
    assert "recipe-invalid" not in rig.raised


def test_a_recipe_that_is_overtaken_while_it_waits_for_a_clear_belt_is_answered(rig):
    write_recipe(rig.line_path, "ash", OAK + "strokes: {lane_1: 1 ms}\n")
    write_recipe(rig.line_path, "elm")
    rig.belt_is_clear = False
    with ThreadPoolExecutor() as pool:
        first = pool.submit(rig.http.post, "/api/recipe/use", json={"recipe": "ash"})
        assert until(lambda: rig.get("/api/status")["loading"])["name"] == "ash"
        assert rig.post("/api/recipe/use", recipe="elm")["recipe"]["name"] == "elm"
    assert first.result().status_code == 409
    assert "another recipe was chosen" in first.result().json()["error"]


def test_a_recipe_that_kills_vision_is_given_up_and_the_old_one_runs_again(rig):
    write_recipe(rig.line_path, "ash")
    rig.kills_vision = "ash.yaml"
    answer = rig.http.post("/api/recipe/use", json={"recipe": "ash"})
    assert (answer.status_code, "crashed" in answer.json()["error"]) == (400, True)
    assert "crashed" in rig.alarm("recipe-invalid")
    assert until(lambda: rig.set_ups.in_use).path.name == "oak.yaml"
    assert rig.recipe()["name"] == "oak"


def test_a_damaged_copy_of_a_model_is_made_anew_from_the_intact_recipe(start):
    rig = start()
    version = rig.recipe()["version"]
    rig.close()
    (model,) = rig.line.state.glob("versions/models/*")
    model.write_bytes(bytes(100))
    rig = start()
    assert rig.recipe()["version"] == version
    assert Bundle.read(rig.sent(SetUp)[-1].recipe.path) == Bundle.read(oak(rig))


def test_bins_cannot_be_called_empty_while_the_line_sorts_or_once_it_has_sorted_again(rig):
    def confirm(**body):
        return rig.http.post("/api/recipe/confirm", json=body).status_code

    rig.post("/api/start")
    oak(rig).write_text(SWAPPED)
    assert until(lambda: rig.get("/api/status")["pending"])["question"] is None
    assert confirm() == 409
    question = rig.post("/api/stop")["pending"]["question"]
    sort_for_a_while(rig)  # from another panel
    assert confirm(question=question) == 409
    assert rig.recipe()["lanes"]["light"] == "lane_1"
    assert confirm(question=rig.get("/api/status")["pending"]["question"]) == 200
    assert rig.sent(SetUp)[-1].holds_feeder


def test_a_declined_edit_is_set_aside_and_the_file_is_the_recipe_in_use_again(rig):
    sort_for_a_while(rig)
    oak(rig).write_text(SWAPPED)
    rig.alarm("empty-bins")
    rig.post("/api/recipe/cancel")
    assert oak(rig).read_text() == OAK
    (aside,) = rig.line.recipes.glob("replaced/*")
    assert Bundle.unpack(aside, "").recipe.decode() == SWAPPED


def test_an_upload_that_the_line_refuses_leaves_the_file_as_it_was(rig):
    rig.vision_error = "the camera refuses this exposure"
    answer = rig.http.put("/api/recipes/oak/file", content=OAK.replace("5%", "3%"))
    assert (answer.status_code, oak(rig).read_text()) == (400, OAK)


def test_going_back_names_its_version_and_a_second_tap_does_not_go_forward_again(rig):
    write_recipe(rig.line_path, "ash")
    previous = rig.post("/api/recipe/use", recipe="ash")["previous"]
    assert previous["name"] == "oak"
    taps = [rig.http.post("/api/recipe/back", json={"version": previous["version"]}) for _ in "12"]
    assert [tap.status_code for tap in taps] == [200, 409]
    assert rig.recipe()["name"] == "oak"


def test_a_line_whose_only_recipe_is_broken_is_not_healthy(start, line_path):
    (line_path.parent / "recipes" / "oak.yaml").write_text("product: [")
    assert start().http.get("/health").json() == {"ok": False, "problems": ["recipe-invalid"]}


def test_a_reject_gate_reaches_control_and_gives_two_bins_a_new_meaning(rig):
    sort_for_a_while(rig)
    edit = {"rejects": "lane_2", "lanes": {"light": "default", "dark": "lane_2"}}
    pending = rig.http.patch("/api/recipes/oak", json=edit).json()["pending"]
    assert pending["bins"] == {"default": ["rejects"], "lane_2": ["oak: dark"]}
    assert rig.post("/api/recipe/confirm")["recipe"]["rejects"] == "lane_2"
    assert rig.set_ups.in_use.reject_gate == "lane_2"
    sort_for_a_while(rig)
    pending = rig.http.patch("/api/recipes/oak", json={"rejects": "default"}).json()["pending"]
    assert pending["bins"] == {"default": ["oak: light"], "lane_2": ["oak: dark", "rejects"]}
