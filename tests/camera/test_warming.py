"""Once a recipe has been warmed, no piece waits for the compiler, or is judged otherwise for it."""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import cv2
import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

from sortd.daemon.vision.strip_places import StripRecipe
from sortd.daemon.vision.strips import warm_wide
from sortd.recipes.sorters import load_sorter
from sortd.vision.imaging.frame import Frame
from tests.camera.test_wide_belt import Vision, line_with, taught_on
from tests.vision.wide_belt import WHITE, Laid, draw


def in_a_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(function, *arguments).result()


def compiled_so_far():
    modules = [module for name, module in sys.modules.items() if name.startswith("sortd.")]
    functions = {it for each in modules for it in vars(each).values() if isinstance(it, Dispatcher)}
    return {f"{each.__name__}{signature}" for each in functions for signature in each.signatures}


def messy_belt():
    """Clumps, faint pieces, crumbs, a streak, and a seam across it all."""
    rng = np.random.default_rng(0)
    colours = (50, 150, 200), (40, 75, 120), (170, 175, 185)
    pieces = [
        Laid(*rng.uniform(0, (640, 1280)), colours[n % 3], *rng.uniform((5, 0.4, 0), (30, 1, 180)))
        for n in range(150)
    ]
    bgr = draw(pieces)
    bgr[715:725] = 40
    bgr[800:1100, 300:308] = cv2.subtract(bgr[800:1100, 300:308], (25,) * 4)
    return bgr


def compiled_late(recipe, is_wide):
    sorter, bgr = load_sorter(recipe), messy_belt()
    if is_wide:
        warm_wide(line_with(sensor="line"), StripRecipe(sorter.optics, sorter), Frame(bgr))
    else:
        sorter.warm(Frame(bgr[:160]))
    warmed = compiled_so_far()
    if is_wide:
        seen = Vision(sorter).scan(bgr).detections
    else:
        seen = [it for band in np.split(bgr, 8) for it in sorter.judge_all(Frame(band)).judgements]
    return len(seen), compiled_so_far() - warmed


@pytest.mark.parametrize("is_wide", [True, False], ids=["wide belt", "single file"])
def test_a_messy_belt_needs_nothing_that_warming_did_not(tmp_path, is_wide):
    taught_on(WHITE, tmp_path)
    pieces, late = in_a_new_process(compiled_late, tmp_path / "r.yaml", is_wide)
    assert pieces > 50
    assert late == set()


def confidences(recipe):
    seen = Vision(load_sorter(recipe)).scan(messy_belt()).detections
    return [each.verdict.confidence for each in seen]


@pytest.mark.slow
def test_the_run_that_compiles_judges_exactly_as_later_runs_do(tmp_path, monkeypatch):
    taught_on(WHITE, tmp_path)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "compiled"))
    first, later = (in_a_new_process(confidences, tmp_path / "r.yaml") for _ in range(2))
    assert len(set(first)) > 20
    assert first == later
