import shutil
import zipfile

import pytest
from filelock import FileLock

from benchmarks.service_rig import Rig, piece, verdict, write_line, write_recipe
from benchmarks.waiting import until
from sortd.backup.packing import back_up
from sortd.backup.restoring import restore
from sortd.model.errors import InputError, SortdError
from sortd.settings.files import load_line


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    """Taken while the line runs."""
    folder = tmp_path_factory.mktemp("old")
    line_path = write_line(folder)
    write_recipe(line_path)
    (folder / "recipes" / "photos" / "oak" / "dark").mkdir(parents=True)
    (folder / "recipes" / "photos" / "oak" / "dark" / "ą.png").write_bytes(b"photo")
    rig = Rig(line_path)
    try:
        rig.recipe()
        rig.http.patch("/api/recipes/oak", json={"max_error": "1%"})
        rig.post("/api/start")
        rig.send(*(piece(number, verdict()) for number in range(40)))
        until(lambda: len(rig.get("/api/pieces")) == 40)
        assert back_up(line_path, folder / "backup.zip") == []
    finally:
        rig.close()
    return folder / "backup.zip"


def test_a_restored_line_goes_on_where_it_was_but_does_not_start_itself(backup, tmp_path):
    restore(backup, tmp_path / "new" / "line.yaml")
    assert (tmp_path / "new/recipes/photos/oak/dark/ą.png").read_bytes() == b"photo"
    rig = Rig(tmp_path / "new" / "line.yaml")
    try:
        assert rig.recipe()["max_error"] == 0.01
        status = rig.get("/api/status")
        assert (status["totals"]["sorted"], status["mode"], rig.raised) == (40, "stop", [])
        assert rig.post("/api/recipe/back")["recipe"]["max_error"] == 0.05
    finally:
        rig.close()


def test_a_restore_overwrites_nothing_and_can_be_repeated(backup, tmp_path):
    (tmp_path / "line.yaml").write_text("mine")
    with pytest.raises(InputError, match="different file"):
        restore(backup, tmp_path / "line.yaml")
    assert (tmp_path / "line.yaml").read_text() == "mine"
    assert not (tmp_path / "recipes").exists()
    restore(backup, tmp_path / "other.yaml")
    (tmp_path / "recipes" / "oak.yaml").unlink()
    restore(backup, tmp_path / "other.yaml")
    assert (tmp_path / "recipes" / "oak.yaml").exists()


def test_a_running_line_is_not_restored_over(backup, tmp_path):
    with FileLock(tmp_path / "state" / "lock"), pytest.raises(SortdError, match="running"):
        restore(backup, tmp_path / "line.yaml")


@pytest.mark.parametrize("harm", ["cut short", "a flipped bit", "a path that leads out"])
def test_a_damaged_backup_writes_nothing(backup, tmp_path, harm):
    content = backup.read_bytes()
    damaged = tmp_path / "damaged.zip"
    flipped = content.replace(b"pngphoto", b"pngphotO")
    damaged.write_bytes({"cut short": content[:-50], "a flipped bit": flipped}.get(harm, content))
    if harm == "a path that leads out":
        with zipfile.ZipFile(damaged, "a") as archive:
            archive.writestr("recipes/../../escaped", "")
    with pytest.raises(InputError, match="damaged"):
        restore(damaged, tmp_path / "new" / "line.yaml")
    assert list(tmp_path.iterdir()) == [damaged]


def test_a_password_stays_out_of_the_backup_even_from_the_recipes_folder(tmp_path):
    line_path = write_line(tmp_path / "line", "  password_file: secret\nrecipes: .\n")
    write_recipe(line_path)
    (secret := line_path.parent / "secret").write_text("hush")
    assert back_up(line_path, tmp_path / "backup.zip") == [secret]
    (note,) = restore(tmp_path / "backup.zip", tmp_path / "new" / "line.yaml")
    assert str(tmp_path / "new" / "secret") in note
    assert (tmp_path / "new" / "oak.model.npz").exists()


@pytest.mark.parametrize("outside", ["{}", "../..{}", "state/../../elsewhere"])
def test_a_restore_stays_in_its_folder_wherever_the_old_line_kept_things(tmp_path, outside):
    far = outside.format("/far" if ".." in outside else tmp_path / "far")
    (tmp_path / "old" / "line" / "state").mkdir(parents=True)
    line_path = write_line(tmp_path / "old" / "line", f"recipes: {far}  # the share\n")
    recipe = write_recipe(line_path).resolve()
    back_up(line_path, tmp_path / "backup.zip")
    shutil.rmtree(recipe.parent)
    restored = tmp_path / "new" / "line" / "line.yaml"
    for _ in range(2):
        (note,) = restore(tmp_path / "backup.zip", restored)
    assert list(tmp_path.rglob("oak.yaml")) == [load_line(restored).recipes / "oak.yaml"]
    assert load_line(restored).recipes == restored.with_name("recipes")
    assert "# the share" in restored.read_text()
    assert far in note
