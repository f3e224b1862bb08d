import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from sortd.commissioning.colour import calibrate_colour, fit_colours
from sortd.commissioning.colour_chart import PATCHES
from sortd.model.errors import InputError
from sortd.settings.files import load_line

LAB = np.array(list(PATCHES.values()))
# A made-up camera whose RGB is exactly linear in Lab.
TO_LAB = np.array([[30, 70, 10, -5], [150, -190, 40, 0], [70, 80, -150, 0]])
RGB = np.linalg.solve(TO_LAB[:, :3], (LAB - TO_LAB[:, 3]).T).T


def draw_chart(degrees=0, rgb=RGB):
    """A synthetic chart on a grey belt."""
    picture = np.full((800, 800, 3), 150, np.uint8)
    picture[230:570, 150:650] = 20
    for index, colour in enumerate(rgb):
        top, left = 247 + 80 * (index // 6), 167 + 80 * (index % 6)
        picture[top : top + 66, left : left + 66] = np.rint(colour[::-1] * 255).clip(0, 255)
    turn = cv2.getRotationMatrix2D((400, 400), degrees, 1)
    return cv2.warpAffine(picture, turn, (800, 800), borderMode=cv2.BORDER_REPLICATE)


@pytest.fixture
def saved(tmp_path):
    def save(bgr):
        cv2.imwrite(str(tmp_path / "chart.png"), bgr)
        return tmp_path / "chart.png"

    return save


@pytest.mark.parametrize("degrees", [0, 30, 45, 90, 180, 250])
def test_chart_at_any_angle_gives_the_cameras_own_map(saved, degrees):
    fit = calibrate_colour(saved(draw_chart(degrees)))
    assert np.array(fit.matrix) == pytest.approx(TO_LAB, abs=2)
    assert fit.mean_delta_e < 0.6


def test_each_patch_is_scored_by_a_map_that_never_saw_it():
    rgb = RGB.copy()
    rgb[12, 0] += 0.1
    assert fit_colours(rgb).delta_e["blue"] == pytest.approx(np.linalg.norm(TO_LAB[:, 0] * 0.1))


def covered():
    picture = draw_chart()
    picture[345:360, 330:390] = 240
    return picture


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: draw_chart(rgb=RGB * 1.2), "clipped"),
        (lambda: draw_chart() // 5, "too dark"),
        (lambda: draw_chart()[:, :590], "out of view|no 24-patch"),
        (lambda: cv2.cvtColor(draw_chart(), cv2.COLOR_BGR2GRAY), "24-patch"),
        (lambda: np.full((480, 640, 3), 150, np.uint8), "no 24-patch"),
        (lambda: np.zeros((2, 2, 3), np.uint8), "no 24-patch"),
        (covered, "not one even colour"),
    ],
)
def test_unusable_chart_is_refused(saved, draw, cause):
    with pytest.raises(InputError, match=cause):
        calibrate_colour(saved(draw()))


def test_result_is_stored_in_the_line_file_with_its_comments_and_a_refusal_is_not(saved, tmp_path):
    line = Path(shutil.copy(Path(__file__).parents[2] / "config" / "line.yaml", tmp_path))
    line.write_text(before := "# checked on Monday\n" + line.read_text())

    def run(photo):
        command = [sys.executable, "-m", "sortd", "calibrate", "colour", photo, line, "--json"]
        return subprocess.run(command, capture_output=True, text=True)

    assert run(saved(draw_chart(rgb=RGB * 1.2))).returncode == 2
    assert line.read_text() == before
    matrix = json.loads(run(saved(draw_chart())).stdout)["matrix"]
    assert list(map(list, load_line(line).camera.colour_matrix)) == matrix
    assert line.read_text().startswith("# checked on Monday")


@pytest.mark.slow
def test_every_real_chart_is_read(real_photos):
    photos = list((real_photos / "colour-charts").glob("*/*.jpg"))
    assert len(photos) == 16
    assert max(calibrate_colour(photo).mean_delta_e for photo in photos) < 10
