import cv2
import numpy as np
import pytest

from hw_sim.errors import BadInput
from hw_sim.live.folder import Folder
from hw_sim.scenario_file import load_scenario
from hw_sim.supply.holdout import split
from hw_sim.supply.photographs import photographed_supply
from hw_sim.world.machines import workshop


def scenario(tmp_path, text, **options):
    path = tmp_path / "shift.yaml"
    path.write_bytes(text.encode())
    return load_scenario(path, **options)


def test_scenario_is_read_as_notepad_saves_it(tmp_path):
    read = scenario(tmp_path, "\ufeffRate_per_s: 20\r\nphotos: beans\r\nseed: 1\r\n", seed=2)
    assert (read.rate_per_s, read.photos, read.seed) == (20, tmp_path / "beans", 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nrate_pers: 5", r'yaml:2: rate_pers: there is no such key\s+Did you mean "rate_'),
        ("seed: 1\nseed: 2", r'yaml:2: "seed" is given twice'),
        ("faults:\n- name: e-stop\n  at_s: soon", r"yaml:3: faults.0.at_s: .* number"),
        ("faults:\n- {name: fire, at_s: 1}", r'yaml:2: .* no fault "fire"'),
        ("camera:\n\tserial: a", r"yaml:2: .*\s+Indent with spaces"),
        ("rate_per_s: nan", "yaml:1: rate_per_s"),
        ("eject: 10", "yaml:1: eject: .* such as 0.1 or 10%"),
        (
            "machine: lathe",
            "yaml:1: machine: .*'workshop', 'cell', 'parquet', 'wide-belt' or 'fastest'",
        ),
        ("belt: {speed: 1 m/s}", r"is a line file, not a scenario\s+Give it with --line"),
        ("- 1", "lines of `key: value`"),
        ("line: &a {x: *a}", "nested"),
        ("#" * 200_000, "over 100 kB"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_scenario_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(BadInput, match=message):
        scenario(tmp_path, text)


def test_bad_option_is_named_as_it_was_typed():
    with pytest.raises(BadInput, match=r"^--rate: "):
        load_scenario(None, rate_per_s=0)


@pytest.fixture
def photos(tmp_path):
    for number in range(24):
        path = tmp_path / "ab"[number % 2] / f"{number}.PNG"
        path.parent.mkdir(exist_ok=True)
        cv2.imwrite(str(path), np.full((64, 64, 3), number, np.uint8))
    (tmp_path / "a" / "Thumbs.db").touch()
    return tmp_path


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("header", ["photo,group\n", "\ufeffBeans\r\nPhoto;Group\r\n"])
def test_no_group_or_copy_is_both_taught_and_fed(photos, seed, header):
    separator = ";" if ";" in header else ","
    rows = [f"{'ab'[n % 2]}\\{n}.png{separator}g{n // 4}\n" for n in range(24)]
    (photos / "groups.csv").write_bytes((header + "".join(rows)).encode())
    (photos / "a" / "copy.png").write_bytes((photos / "a" / "0.PNG").read_bytes())
    taught, fed = (
        {int(photo.path.stem.replace("copy", "0")) // 4 for photo in side}
        for side in split(photos, seed)
    )
    assert taught and fed and not taught & fed


def test_misspelt_row_that_could_leak_a_photo_is_refused(photos):
    (photos / "groups.csv").write_text("photo,group\na/0.PNG,x\na/2.jpg,x\n")
    with pytest.raises(BadInput, match=r'groups.csv:3: there is no photo "a/2.jpg"'):
        split(photos, 0)


async def test_unreadable_photo_is_named(photos):
    broken = split(photos, 0)[1][0].path
    broken.write_bytes(b"not a picture")
    with pytest.raises(BadInput, match=f"{broken.parent.name}/{broken.name}"):
        await photographed_supply(photos, "nugget", workshop(), 0)


async def test_photos_that_show_no_piece_are_refused(photos):
    with pytest.raises(BadInput, match="too few of these photos show a piece"):
        await photographed_supply(photos, "nugget", workshop(), 0)


def test_folder_that_holds_anything_is_left_as_it_is(tmp_path):
    (tmp_path / "line.yaml").write_text("mine")
    assert [Folder.fresh(tmp_path).root.name for _ in range(2)] == ["run-2", "run-3"]
    assert (tmp_path / "line.yaml").read_text() == "mine"
    assert Folder.fresh(tmp_path / "new").root == tmp_path / "new"
